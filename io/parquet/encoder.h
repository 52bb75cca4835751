#pragma once

#include "io/format.h"

sw_encoder *sw_pq_new_encoder(sw_heap *heap, const sw_write_options *options);
