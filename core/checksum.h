/* The checksum of spill pages and of native tables: XXH3, whose values are fixed and equal on all CPUs. */
#pragma once

#include "core/base.h"

uint64_t sw_checksum(const void *bytes, size_t size);
