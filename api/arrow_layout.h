/* How Arrow lays out the columns of a frame, in both directions. */
#pragma once

#include "core/type.h"
#include "include/spillway.h"

typedef enum {
    SW_ARROW_NULLS,
    SW_ARROW_BITS,
    SW_ARROW_SIGNED,
    SW_ARROW_UNSIGNED,
    SW_ARROW_FLOATS,
    SW_ARROW_MILLIS_DATE,
    SW_ARROW_TEXT,
    SW_ARROW_VIEWS,
    SW_ARROW_FIXED_TEXT,
    SW_ARROW_LIST,
    SW_ARROW_FIXED_LIST,
    SW_ARROW_DICTIONARY,
} sw_arrow_shape;

typedef struct sw_arrow_layout {
    sw_type type;
    sw_arrow_shape shape;
    size_t width;                        /* Bytes of a value, offset or code; items of a fixed list. */
    bool unsigned_codes;                 /* Of a dictionary. */
    const struct sw_arrow_layout *inner; /* A list's items, or a dictionary's values. */
} sw_arrow_layout;

/* The columns of a stream from outside. Structs are flattened. */
typedef struct {
    sw_schema *schema;
    struct sw_arrow_column {
        sw_arrow_layout layout;
        const int *path; /* The child to take at each level, from the batch down. */
        int depth;
    } * columns;
} sw_arrow_columns;

/* SW_USAGE for a type that Spillway does not have. The result borrows nothing. */
SW_MUST_CHECK sw_status sw_arrow_columns_of(sw_heap *heap, const struct ArrowSchema *schema,
                                            sw_arrow_columns *columns);

/* The layout in which a type goes out, without `inner`. */
sw_arrow_layout sw_arrow_layout_for(sw_type type);

/* Describes batches of such columns. It lives in the heap, and has no `release`. NULL on failure. */
const struct ArrowSchema *sw_arrow_schema_for(sw_heap *heap, const sw_schema *schema);
