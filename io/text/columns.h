/* The columns of a scan of text files, with what their values have shown so far. */
#pragma once

#include "io/text/evidence.h"

/* A value and where it stands, for a message. */
typedef struct {
    const char *place; /* FILE:LINE, or NULL if there is no such value. */
    const char *text;
} sw_witness;

typedef struct {
    sw_evidence values, items; /* Items are those of its lists. */
    const sw_type *given;
    sw_reading reading, item_reading;
    const char *plan_name; /* If the plan spells it another way. */
    sw_witness doubtful;   /* The first value that has two readings. */
    sw_witness stray;      /* The one that made text of its numbers or dates. */

    /* For JSON. */
    int parent;              /* -1 at the top. */
    int children, most_keys; /* Over all of its objects, and in one. */
    bool keeps_objects;      /* As JSON text. */
    bool is_hidden;          /* It is not in the schema: it has held only objects, or is a key of a map. */
} sw_text_column;

/* A stream reads one that no longer changes: a survey works on a copy. */
typedef struct {
    sw_heap *heap;
    const sw_source *source;
    bool has_header; /* Otherwise any row may bring a new column. */
    sw_text_rules rules;
    sw_schema *names; /* As the files spell them. Its types are not used. */
    sw_text_column *at;
    int capacity;
    bool is_complete;       /* Every row has been seen. */
    const char *first_flaw; /* Of JSON, with its place. */
    int *published;         /* For each column of the source's schema, its number here. */
} sw_text_columns;

sw_text_columns *sw_text_columns_new(const sw_source *source, bool has_header); /* NULL on failure. */
sw_text_columns *sw_text_columns_copy(const sw_text_columns *from);

/* Copies the name. Returns its number, or -1 on failure. */
int sw_text_columns_add(sw_text_columns *columns, const char *name, int parent, const char *path);

/* Gives the types of schema= to the columns whose names are only like those in it. */
void sw_text_columns_match_given(sw_text_columns *columns);

/* Brings a column's readings up to date with its evidence. */
void sw_text_column_decide(const sw_text_rules *rules, sw_text_column *column);
/* The same for all, since one column's decimal commas bear on the others. */
void sw_text_columns_decide(sw_text_columns *columns);

/* Makes the schema that the plan sees. With `no_nulls`, a column that has had no value is text. */
SW_MUST_CHECK sw_status sw_text_columns_publish(sw_text_columns *columns, bool no_nulls, sw_schema **schema);

/* Fails with the option that would settle it, if the column has two readings. Remarks on one that is
 * text where the user may expect another type. */
SW_MUST_CHECK sw_status sw_text_column_check(sw_ctx *ctx, const sw_text_column *column, const char *name);

/* Why a column that nearly has another type is text; otherwise NULL. */
const char *sw_text_column_why_text(sw_heap *heap, const sw_text_column *column, const char *name);
