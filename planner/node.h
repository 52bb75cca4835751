/* The typed plan: a graph of nodes, each of which becomes one operator. A node names the columns of its
 * inputs, never numbers them, so rewrites may drop columns and move filters without touching the rest. */
#pragma once

#include "exec/operators.h"

typedef struct sw_node sw_node;

typedef struct {
    const sw_named_expr *items;
    int count;
} sw_named_exprs;

typedef struct {
    const char *name;
    bool descending;
} sw_order_key;

typedef struct {
    const sw_order_key *items;
    int count;
} sw_order_keys;

/* What is known of the order of a node's rows. */
typedef struct {
    sw_order_keys sorted_by;
    bool unspecified;
    bool from_sort;                     /* The plan asked for it. */
    const struct sw_term *discarded_by; /* The call that lost an order which the plan asked for. */
} sw_row_order;

/* A column of a pair of rows, from either side or, as in sw_join_column, from both. NULL is none. */
typedef struct {
    const char *left, *right;
} sw_pair_column;

typedef struct {
    sw_join_kind kind;
    sw_names left_keys, right_keys; /* For an as-of join, the last pair is the one in order. */
    const sw_schema *pair_schema;   /* All that the output and `where` may use. */
    const sw_pair_column *pair_columns;
    const sw_expr *where;
    sw_asof_strategy strategy;
    int64_t tolerance;
} sw_join_plan;

/* The names of each sw_join_kind and sw_asof_strategy, and then NULL. */
extern const char *const sw_join_kinds[], *const sw_asof_strategies[];

typedef enum {
    SW_NODE_SCAN,
    SW_NODE_VALUES,
    SW_NODE_EXTERNAL, /* A caller's source or step. */
    SW_NODE_STORED,   /* Rows that were made while binding. */
    SW_NODE_FILTER,
    SW_NODE_PROJECT,
    SW_NODE_SLICE,
    SW_NODE_CONCAT,
    SW_NODE_ZIP,
    SW_NODE_EXPLODE,
    SW_NODE_UNPIVOT,
    SW_NODE_PIVOT,
    SW_NODE_SORT, /* From here on, an operator takes in all of an input. */
    SW_NODE_AGGREGATE,
    SW_NODE_UNIQUE,
    SW_NODE_WINDOW,
    SW_NODE_JOIN,
    SW_NODE_ASOF,
    SW_NODE_PASS, /* What a rewrite leaves of a node that it removes. */
} sw_node_kind;

struct sw_node {
    sw_node_kind kind;
    const sw_schema *schema; /* What it gives. Its operator may make more columns, which are dropped. */
    sw_node **inputs;
    int input_count;
    sw_row_order order;
    bool frozen; /* The script uses it more than once. */

    /* Set by sw_graph_of. */
    int index, readers;

    int parts; /* On a cluster, how many tasks share its rows; otherwise 0. */

    union {
        struct {
            sw_source *source;
            const sw_expr *predicate;
            const sw_node *top_k; /* The sort whose cutoff it follows, on `cutoff_column`. */
            const char *cutoff_column;
            int part; /* Of `parts`. */
        } scan;
        struct {
            const sw_schema *schema;
            const sw_table *table;
        } values;
        const struct sw_external *external;
        struct {
            struct sw_partitioner *spool;
            sw_node *made_by;
        } stored;
        const sw_expr *predicate;
        struct {
            const sw_expr **exprs; /* For each column; NULL passes the input's column of that name. */
            int capacity;
        } project;
        struct {
            int64_t offset, length;
        } slice;
        sw_names exploded;
        struct {
            sw_names index, on;
            const sw_schema *schema; /* The index, the label, the value. */
            const sw_table *labels;  /* One column, with a row for each of `on`. */
        } unpivot;
        struct {
            const sw_schema *schema; /* The index, then a column for each label. */
            const sw_table *labels;
        } pivot;
        struct {
            sw_order_keys keys;
            int64_t limit; /* -1 for all rows. */
        } sort;
        struct {
            sw_named_exprs keys, calls;
        } aggregate;
        struct {
            sw_names keys;
            bool keep_last;
        } unique;
        struct {
            sw_names partition_by;
            sw_order_keys order_by;
            sw_named_exprs calls;
            int places; /* Its reader keeps only so many rows of each partition; 0 for all. */
        } window;
        sw_join_plan join;
    };
};

/* All constructors give NULL, with the error recorded, if they fail or if an argument is NULL. They
 * borrow their arrays. */

/* Its order is that of its first input. */
sw_node *sw_node_new(sw_heap *heap, sw_node_kind kind, const sw_schema *schema, sw_node *const *inputs,
                     int count);

sw_node *sw_node_values(sw_heap *heap, const sw_schema *schema, const sw_table *table);
sw_node *sw_node_filter(sw_heap *heap, sw_node *input, const sw_expr *predicate);
sw_node *sw_node_slice(sw_heap *heap, sw_node *input, int64_t offset, int64_t length);
sw_node *sw_node_sort(sw_heap *heap, sw_node *input, sw_order_keys keys);
sw_node *sw_node_aggregate(sw_heap *heap, sw_node *input, sw_named_exprs keys, sw_named_exprs calls);
sw_node *sw_node_concat(sw_heap *heap, sw_node *const *inputs, int count); /* Of equal schemas. */

/* Exactly these columns. A NULL expression passes the input's column of that name. */
sw_node *sw_node_project(sw_heap *heap, sw_node *input, sw_named_exprs columns);
/* The columns that `schema` names. It gives `input` itself if that has just those. */
sw_node *sw_node_pick(sw_heap *heap, sw_node *input, const sw_schema *schema);
/* Adds or replaces columns. The second form changes a projection that nothing reads yet. */
sw_node *sw_node_with_columns(sw_heap *heap, sw_node *input, sw_named_exprs columns);
SW_MUST_CHECK sw_status sw_project_set_columns(sw_heap *heap, sw_node *project, sw_named_exprs columns);

/* For a new projection that only picks and renames: takes over the work of one below it that has no other
 * reader, and frees that. A chain of them then takes one schema. */
sw_node *sw_project_absorb_input(sw_heap *heap, sw_node *project);

/* The input's column that a projection gives unchanged as `name`; or NULL. */
const char *sw_project_origin(const sw_node *project, const char *name);

/* Adds a column to a schema under construction, and refuses a repeated name. */
SW_MUST_CHECK sw_status sw_add_output(sw_schema *schema, const char *name, sw_type type);
SW_MUST_CHECK sw_status sw_add_outputs(sw_schema *schema, sw_named_exprs columns);
bool sw_same_names(const sw_schema *a, const sw_schema *b);
const sw_field *sw_field_named(const sw_schema *schema, const char *name); /* NULL if absent. */
sw_schema *sw_schema_copy(sw_heap *heap, const sw_schema *schema);
SW_MUST_CHECK sw_status sw_names_of(sw_heap *heap, const sw_schema *schema, sw_names *names);
sw_table *sw_one_column_table(sw_heap *heap, sw_type type);

/* Whether a leaf gives the same rows, and does nothing else, when it is read again. */
bool sw_node_is_repeatable(const sw_node *leaf);

/* The nodes under a root, each after its inputs, and the root last. */
typedef struct {
    sw_node **nodes;
    int count;
} sw_graph;

/* Also unlinks SW_NODE_PASS, and sets each node's `index` and `readers`. Free `nodes` with sw_free. */
SW_MUST_CHECK sw_status sw_graph_of(sw_heap *heap, sw_node *root, sw_graph *graph);

/* A copy that shares all that rewrites leave alone. */
sw_node *sw_node_copy(sw_heap *heap, const sw_node *node);
