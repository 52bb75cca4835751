/* A join as its parts see it: two sides that each carry their keys first, and then only what is used. */
#pragma once

#include "exec/operators.h"

enum { SW_LEFT, SW_RIGHT };

/* Which rows of a side come out alone, with nulls for the other side. */
typedef enum { SW_LONE_NONE, SW_LONE_UNMATCHED, SW_LONE_MATCHED } sw_lone_rows;

typedef struct {
    const sw_schema *schema;
    int (*from)[2]; /* For each column, its place in each side, or -1. */
} sw_join_layout;

typedef struct {
    const sw_schema *sides[2];
    int key_count;
    bool nulls_match, gives_pairs;
    sw_lone_rows lone[2];
    sw_join_layout output, tested; /* `tested` has the columns of `where`. */
    const sw_expr *where;
} sw_hash_join;

/* Replaces the inputs by the sides. The plan lives as long as ctx->run. NULL on failure. */
const sw_hash_join *sw_hash_join_new(sw_stream *inputs[2], const sw_join_spec *spec);

/* Marks with 0 the rows that have a null key, and so can match nothing. False if there is none. */
bool sw_join_null_keys(const sw_hash_join *plan, const sw_batch *rows, uint8_t *can_match);
