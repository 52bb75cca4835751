/* The vector forms of core/bitpack.c, for values of `width` 4 or 8 bytes. They give false, and do nothing,
 * on a CPU or for a size that they do not serve. */
#pragma once

#include "core/base.h"

#ifdef __x86_64__
bool sw_pack_vbmi(const void *values, size_t width, size_t count, int64_t base, int bits, char *out);
bool sw_unpack_vbmi(const char *in, size_t count, int64_t base, int bits, size_t width, void *values);
#else
#define sw_pack_vbmi(...) false
#define sw_unpack_vbmi(...) false
#endif
