#pragma once

#define SW_VERSION "0.1.1"
