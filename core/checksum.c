#include "core/checksum.h"

#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* Picks the widest vectors at run time. */
#else
#include <xxhash.h>
#endif

uint64_t sw_checksum(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

bool sw_checksum_holds(uint64_t found, uint64_t stored)
{
    return found == stored;
}
