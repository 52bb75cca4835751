/* A file's schema as a tree of values, and the columns that Spillway makes of it. */
#pragma once

#include "io/parquet/convert.h"
#include "io/parquet/metadata.h"

typedef enum { PQ_VALUE, PQ_STRUCT, PQ_LIST, PQ_MAP } pq_shape;

typedef struct pq_node {
    const char *name;
    pq_shape shape;
    /* The definition level from which it is not null. A list or map has items from the next one. */
    int definition;
    /* The repetition level of a value, or the one that starts the next item of a list or map. */
    int repetition;
    struct pq_node *children, *next; /* A list has one child; a map has its key and its value. */
    int first_leaf, leaf_count;
    pq_value_type value;
    bool is_ordered; /* Its annotation is known, and so is the order of its bounds. */
} pq_node;

typedef struct {
    sw_heap *heap;
    uint64_t fingerprint[2];
    sw_schema *schema; /* Of `columns`. */
    const pq_node **columns, **leaves;
    int leaf_count;
    bool has_repetition;
} pq_layout;

/* Makes *layout that of this file. The one that it had is kept if their schemas have the same bytes,
 * and freed otherwise. */
SW_MUST_CHECK sw_status sw_pq_load_layout(sw_heap *parent, pq_window *window, const pq_footer *footer,
                                          pq_layout **layout);

static inline bool sw_pq_is_plain_list(const pq_node *node)
{
    return node->shape == PQ_LIST && node->children->shape == PQ_VALUE;
}

/* Fails unless the group has a chunk of the right kind for each leaf. */
SW_MUST_CHECK sw_status sw_pq_check_group(const pq_layout *layout, const pq_group *group, const sw_file *file,
                                          pq_group_place place);
