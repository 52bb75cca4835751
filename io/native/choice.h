/* Chooses, from a sample of rows, which columns get a dictionary and which get zstd. */
#pragma once

#include "core/codec/zstd.h"
#include "core/vector.h"

enum {
    SW_NATIVE_ZSTD_LEVEL = 1,
    SW_NATIVE_ENTRIES_MAX = 24 * 1024, /* A dictionary that outgrows this takes no more pages. */
};

typedef struct {
    bool dictionary, zstd;
    bool outgrew; /* Kept from choice to choice: a dictionary did, so only a small one is tried again. */
} sw_column_choice;

/* `group_rows` is about how many rows will share a dictionary. */
SW_MUST_CHECK sw_status sw_choose_encodings(sw_heap *heap, ZSTD_CCtx *compressor, const sw_batch *sample,
                                            size_t group_rows, sw_column_choice *choices);
