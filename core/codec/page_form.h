/* The first byte of a page. */
#pragma once

#include "core/codec/page.h"

enum {
    SW_PAGE_HAS_NULLS = 1, /* A mask of the valid rows follows. If there are none, nothing else does. */
    SW_PAGE_LEAVES_OUT_NULLS = 2, /* Only valid rows have a value. */
    SW_PAGE_IS_CODED = 4,         /* The values are ints, which number entries of the dictionary. */
    SW_PAGE_HAS_RUNS = 8,         /* A mask of the strings that differ from the one before, and only those. */
    SW_PAGE_FORMS = 16,
};
