/* The checksum of spill pages and of native tables: XXH3, whose values are fixed and equal on all CPUs. */
#pragma once

#include "core/base.h"

uint64_t sw_checksum(const void *bytes, size_t size);

/* Every input's checksums are compared here. The fuzzer is linked with one that always agrees. */
bool sw_checksum_holds(uint64_t found, uint64_t stored);
