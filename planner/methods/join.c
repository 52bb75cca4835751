/* Joins. Keys of unequal types are cast into hidden columns, so the columns that users see keep theirs. */
#include "core/calendar.h"
#include "planner/methods/methods.h"

enum { LEFT, RIGHT, SIDES };

typedef struct {
    const sw_call *call;
    sw_binder *binder;
    sw_join_plan plan;
    const sw_schema *schemas[SIDES]; /* Without hidden columns. */
    sw_node *inputs[SIDES];
    int key_count;
    const sw_field **fields[SIDES]; /* The keys as they were named. */
    const sw_expr **keys[SIDES];    /* And as they are compared. */
    sw_schema *pair_schema;
    sw_pair_column *pair_columns;
} joining;

static sw_status start(joining *j, const sw_call *call, sw_join_kind kind, int most_keys)
{
    *j = (joining){.call = call, .binder = call->binder, .plan = {.kind = kind, .tolerance = -1}};
    for (int side = LEFT; side < SIDES; side++) {
        j->inputs[side] = sw_frame_of(j->binder, call->args[side]);
        j->fields[side] = SW_NEW(call->heap, const sw_field *, most_keys);
        j->keys[side] = SW_NEW(call->heap, const sw_expr *, most_keys);
        SW_NEED(j->binder->ctx, j->inputs[side] && j->fields[side] && j->keys[side]);
        j->schemas[side] = j->inputs[side]->schema;
    }
    return SW_OK;
}

/* A pair of names, or one name that both sides have. */
static sw_status add_key(joining *j, const sw_term *term)
{
    const bool is_pair = sw_term_is_sequence(term);
    if (is_pair && term->count != 2)
        return SW_MISTAKE(j->binder, term, "a key of %s is a pair of names, like (\"left\", \"right\")",
                          j->call->name);
    const sw_field *fields[SIDES];
    for (int side = LEFT; side < SIDES; side++) {
        fields[side] = sw_field_of(j->binder, is_pair ? term->items[side] : term, j->schemas[side]);
        SW_NEED(j->binder->ctx, fields[side]);
    }
    sw_type common;
    if (!sw_common_type(fields[LEFT]->type, fields[RIGHT]->type, &common))
        return SW_MISTAKE(j->binder, term, "cannot join \"%s\" (%s) with \"%s\" (%s); cast one of them first",
                          SW_SHOWN(fields[LEFT]->name), sw_type_name(fields[LEFT]->type).text,
                          SW_SHOWN(fields[RIGHT]->name), sw_type_name(fields[RIGHT]->type).text);
    for (int side = LEFT; side < SIDES; side++) {
        j->fields[side][j->key_count] = fields[side];
        j->keys[side][j->key_count] =
            sw_expr_cast(j->call->heap, sw_expr_field(j->call->heap, fields[side]), common);
        SW_NEED(j->binder->ctx, j->keys[side][j->key_count]);
    }
    j->key_count++;
    return SW_OK;
}

/* A tuple of two names is one pair, and a list of two names is two keys. */
static sw_terms key_terms(const sw_call *call, const char *parameter)
{
    const sw_term *term = sw_arg(call, parameter);
    const bool is_pair =
        term->kind == SW_TERM_TUPLE && term->count == 2 && !sw_term_is_sequence(term->items[0]);
    return is_pair ? sw_arg_alone(call, parameter) : sw_arg_items(call, parameter);
}

static sw_status add_keys(joining *j, sw_terms terms)
{
    for (int i = 0; i < terms.count; i++)
        SW_TRY(add_key(j, terms.items[i]));
    return SW_OK;
}

/* A header that differs only in case takes the plan's spelling, unless the other side has exactly that
 * name. Then it gets its own back. */
static sw_status restore_headers(joining *j, int side)
{
    const sw_word_map *headers = &j->binder->headers;
    const sw_schema *own = j->schemas[side];
    sw_named_expr *columns = headers->count ? SW_NEW(j->call->heap, sw_named_expr, own->count) : NULL;
    bool renames = false;
    for (int i = 0; columns && i < own->count; i++) {
        const char *name = own->fields[i].name, *header = sw_word_map_get(headers, (uintptr_t)name);
        const sw_field *rival = header ? sw_field_named(j->schemas[!side], name) : NULL;
        columns[i].name = name;
        if (rival && !sw_word_map_get(headers, (uintptr_t)rival->name) && sw_schema_find(own, header) < 0) {
            columns[i] = (sw_named_expr){header, sw_expr_field(j->call->heap, &own->fields[i])};
            renames = true;
        }
    }
    if (!renames)
        return j->binder->ctx->status;
    j->inputs[side] = sw_node_project(j->call->heap, j->inputs[side], (sw_named_exprs){columns, own->count});
    SW_NEED(j->binder->ctx, j->inputs[side]);
    j->schemas[side] = j->inputs[side]->schema;
    for (int key = 0; key < j->key_count; key++)
        j->fields[side][key] = &j->schemas[side]->fields[j->fields[side][key] - own->fields];
    return SW_OK;
}

/* The first key that a column is; or -1. */
static int key_of(const joining *j, int side, int column)
{
    for (int key = 0; key < j->key_count; key++)
        if (j->fields[side][key] == &j->schemas[side]->fields[column])
            return key;
    return -1;
}

static sw_status add_left_columns(joining *j)
{
    const bool may_lack_left = j->plan.kind == SW_JOIN_RIGHT || j->plan.kind == SW_JOIN_FULL;
    for (int i = 0; i < j->schemas[LEFT]->count; i++) {
        const sw_field *field = &j->schemas[LEFT]->fields[i];
        const int key = may_lack_left ? key_of(j, LEFT, i) : -1;
        j->pair_columns[i] =
            key < 0 ? (sw_pair_column){field->name, NULL}
                    : (sw_pair_column){j->plan.left_keys.items[key], j->plan.right_keys.items[key]};
        SW_TRY(sw_add_output(j->pair_schema, field->name, key < 0 ? field->type : j->keys[LEFT][key]->type));
    }
    return SW_OK;
}

/* Adds the right side's keys, or its other columns. A name that stays taken is a mistake only if shown. */
static sw_status add_right_columns(joining *j, bool keys, bool shown)
{
    const char *suffix = sw_get_text(j->call, "suffix");
    SW_NEED(j->binder->ctx, suffix);
    for (int i = 0; i < j->schemas[RIGHT]->count; i++) {
        const sw_field *field = &j->schemas[RIGHT]->fields[i];
        if ((key_of(j, RIGHT, i) >= 0) != keys)
            continue;
        const bool clashes = sw_schema_find(j->schemas[LEFT], field->name) >= 0;
        const char *name = clashes ? sw_format(j->call->heap, "%s%s", field->name, suffix) : field->name;
        SW_NEED(j->binder->ctx, name);
        const bool is_taken = sw_schema_find(j->pair_schema, name) >= 0;
        if (is_taken && shown)
            return SW_MISTAKE(j->binder, j->call->term,
                              "%s would give two columns named \"%s\"; rename one, or pass another suffix=",
                              j->call->name, SW_SHOWN(name));
        if (is_taken)
            continue;
        j->pair_columns[j->pair_schema->count] = (sw_pair_column){NULL, field->name};
        SW_TRY((shown ? sw_add_output : sw_schema_add)(j->pair_schema, name, field->type));
    }
    return SW_OK;
}

/* Fills in the columns of a pair of rows. The first *shown of them are the result's. */
static sw_status lay_out_pair(joining *j, int *shown)
{
    SW_TRY(sw_key_columns(j->binder, &j->inputs[LEFT], (sw_exprs){j->keys[LEFT], j->key_count},
                          &j->plan.left_keys));
    SW_TRY(sw_key_columns(j->binder, &j->inputs[RIGHT], (sw_exprs){j->keys[RIGHT], j->key_count},
                          &j->plan.right_keys));
    const int most = j->schemas[LEFT]->count + j->schemas[RIGHT]->count;
    j->plan.pair_schema = j->pair_schema = sw_schema_new(j->call->heap);
    j->plan.pair_columns = j->pair_columns = SW_NEW(j->call->heap, sw_pair_column, most);
    SW_NEED(j->binder->ctx, j->pair_schema && j->pair_columns);
    const bool shows_right = j->plan.kind != SW_JOIN_SEMI && j->plan.kind != SW_JOIN_ANTI;
    SW_TRY(add_left_columns(j));
    SW_TRY(add_right_columns(j, false, shows_right));
    *shown = shows_right ? j->pair_schema->count : j->schemas[LEFT]->count;
    return add_right_columns(j, true, false);
}

static sw_node *finish(joining *j, sw_node_kind kind)
{
    int shown = 0;
    if (restore_headers(j, LEFT) != SW_OK || restore_headers(j, RIGHT) != SW_OK ||
        lay_out_pair(j, &shown) != SW_OK)
        return NULL;
    if (sw_has_arg(j->call, "where")) {
        sw_scope scope = sw_scalar_scope(j->binder, j->pair_schema);
        if (!(j->plan.where = sw_bind_predicate(&scope, sw_arg(j->call, "where"))))
            return NULL;
    }
    sw_heap *heap = j->call->heap;
    sw_node *node =
        sw_node_new(heap, kind, sw_schema_pick(heap, j->pair_schema, NULL, shown), j->inputs, SIDES);
    if (node)
        node->join = j->plan;
    return node;
}

static sw_node *join_frames(const sw_call *call, sw_join_kind kind, sw_terms keys)
{
    joining j;
    if (start(&j, call, kind, keys.count) != SW_OK || add_keys(&j, keys) != SW_OK)
        return NULL;
    sw_node *node = finish(&j, SW_NODE_JOIN);
    if (!node)
        return NULL;
    node->order = sw_discard_order(j.inputs[LEFT]->order, call->term);
    if (!node->order.discarded_by && kind != SW_JOIN_SEMI && kind != SW_JOIN_ANTI)
        node->order = sw_discard_order(j.inputs[RIGHT]->order, call->term);
    return node;
}

static sw_node *bind_keyed_join(const sw_call *call)
{
    sw_join_kind kind = SW_JOIN_INNER;
    while (kind < SW_JOIN_ANTI && strncmp(sw_join_kinds[kind], call->name, strlen(sw_join_kinds[kind])) != 0)
        kind++;
    const sw_terms keys = key_terms(call, "on");
    if (!keys.count && !sw_has_arg(call, "where"))
        return SW_REFUSE(call->binder, call->term,
                         "%s needs a pair of keys, or where=; for every pair use cross_join", call->name);
    return join_frames(call, kind, keys);
}

static sw_node *bind_cross_join(const sw_call *call)
{
    return join_frames(call, SW_JOIN_INNER, (sw_terms){0});
}

/* The length of a duration or of its text; 0 if it is neither, or has no fixed length. */
static sw_wide nanos_of(const sw_expr *value)
{
    sw_interval span;
    if (value->value.is_null)
        return 0;
    if (value->type.kind == SW_DURATION)
        return (sw_wide)value->value.i * (SW_SECOND_NANOS / sw_units_per_second(value->type.unit));
    if (value->type.kind != SW_STR || !sw_interval_parse(value->value.s, &span) || span.months)
        return 0;
    return (sw_wide)span.days * SW_DAY_SECONDS * SW_SECOND_NANOS + span.nanos;
}

static sw_status get_tolerance(const sw_call *call, sw_type key, int64_t *tolerance)
{
    if (key.kind == SW_INT)
        return sw_get_int(call, "tolerance", 1, tolerance);
    const sw_term *term = sw_arg(call, "tolerance");
    if (key.kind < SW_DATE || key.kind > SW_DURATION)
        return SW_MISTAKE(call->binder, term, "a tolerance needs an int or a temporal key, not %s",
                          sw_type_name(key).text);
    const sw_expr *value = sw_bind_constant(call->binder, term);
    SW_NEED(call->binder->ctx, value);
    const sw_wide nanos = nanos_of(value);
    if (nanos <= 0)
        return SW_MISTAKE(call->binder, term,
                          "the tolerance for a %s key must be a positive, fixed duration, like \"5s\"",
                          sw_type_name(key).text);
    /* Rounding down to the key's unit changes no match. */
    const int64_t unit = key.kind == SW_DATE ? SW_DAY_SECONDS * SW_SECOND_NANOS
                                             : SW_SECOND_NANOS / sw_units_per_second(key.unit);
    *tolerance = (int64_t)SW_MIN(nanos / unit, INT64_MAX);
    return SW_OK;
}

static sw_status prepare_asof(joining *j, const sw_call *call)
{
    const sw_terms by = key_terms(call, "by");
    const sw_term *on = sw_arg(call, "on");
    int strategy = 0;
    SW_TRY(start(j, call, SW_JOIN_LEFT, by.count + 1));
    SW_TRY(add_keys(j, by));
    SW_TRY(add_key(j, on->kind == SW_TERM_LIST && on->count == 1 ? on->items[0] : on));
    SW_TRY(sw_get_choice(call, "strategy", sw_asof_strategies, &strategy));
    j->plan.strategy = (sw_asof_strategy)strategy;
    const sw_type key = j->keys[LEFT][j->key_count - 1]->type;
    if (key.kind == SW_BOOL || key.kind == SW_LIST)
        return SW_MISTAKE(j->binder, on, "join_asof needs a number, a time or a string as its key, not %s",
                          sw_type_name(key).text);
    if (strategy == SW_ASOF_NEAREST && sw_storage_of(key) == SW_STRS)
        return SW_MISTAKE(
            j->binder, sw_arg(call, "strategy"),
            "\"nearest\" needs a distance, which a %s key lacks; use \"backward\" or \"forward\"",
            sw_type_name(key).text);
    return sw_has_arg(call, "tolerance") && key.kind != SW_NULL ? get_tolerance(call, key, &j->plan.tolerance)
                                                                : SW_OK;
}

static sw_node *bind_join_asof(const sw_call *call)
{
    joining j;
    return prepare_asof(&j, call) == SW_OK ? finish(&j, SW_NODE_ASOF) : NULL;
}

#define KEYED "frame, other, on, where=None, suffix=\"_right\""
#define L "frame({\"k\": [1, 2], \"a\": [\"x\", \"y\"]})"
#define R "frame({\"k\": [2, 3], \"b\": [20, 30]})"
#define ON_K ", [(\"k\", \"k\")]).sort(\"k\")"

const sw_method sw_join_methods[] = {
    {{"inner_join", KEYED,
      "The pairs of rows with equal keys, in no set order: the left columns, then the right ones without "
      "their keys. "
      "`on` lists (left, right) pairs, or names that both have. Null keys never match. `where` tests each "
      "pair.",
      L ".inner_join(" R ON_K, "k,a,b\n2,y,20\n"},
     .frame = bind_keyed_join},
    {{"left_join", KEYED, "As `inner_join`, and also each left row without a match.", L ".left_join(" R ON_K,
      "k,a,b\n1,x,\n2,y,20\n"},
     .frame = bind_keyed_join},
    {{"right_join", KEYED,
      "As `inner_join`, and also each right row without a match, which shows its own key.",
      L ".right_join(" R ON_K, "k,a,b\n2,y,20\n3,,30\n"},
     .frame = bind_keyed_join},
    {{"full_join", KEYED, "As `inner_join`, and also each row of either side without a match.",
      L ".full_join(" R ON_K, "k,a,b\n1,x,\n2,y,20\n3,,30\n"},
     .frame = bind_keyed_join},
    {{"semi_join", KEYED, "The left rows that have a match.", L ".semi_join(" R ON_K, "k,a\n2,y\n"},
     .frame = bind_keyed_join},
    {{"anti_join", KEYED, "The left rows that have no match.", L ".anti_join(" R ON_K, "k,a\n1,x\n"},
     .frame = bind_keyed_join},
    {{"cross_join", "frame, other, suffix=\"_right\"", "Every pair of rows.",
      L ".cross_join(frame({\"rate\": [0.5]})).sort(\"k\")", "k,a,rate\n1,x,0.5\n2,y,0.5\n"},
     .frame = bind_cross_join},
    {{"join_asof", "frame, other, on, by=None, strategy=\"backward\", tolerance=None, suffix=\"_right\"",
      "Gives each left row, in order, the last right row at or before it in its `by` group; \"forward\" the "
      "first at or "
      "after it; \"nearest\" the closer. Both sides must ascend on the key, over all rows or within each "
      "group.",
      "frame({\"t\": [10, 15]}).join_asof(frame({\"t\": [12, 18], \"v\": [\"p\", \"q\"]}), (\"t\", \"t\"))",
      "t,v\n10,\n15,p\n"},
     .frame = bind_join_asof},
    {.doc.name = NULL},
};
