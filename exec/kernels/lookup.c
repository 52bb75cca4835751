/* is_in and recode: each row's value is looked up among literals, in a hash table made once. */
#include "exec/kernels/lookup.h"

#include <math.h>

#include "core/hash.h"
#include "exec/kernels/bind.h"

/* Comparing with this many ints in vectors is faster than hashing. */
enum { FEW_KEYS = 8 };

typedef struct {
    sw_storage storage;
    sw_value *keys; /* From 1. */
    uint32_t count;
    uint32_t *slots; /* A key's number, or 0. */
    size_t mask;
    uint32_t null_key; /* Of recode, as are the rest. */
    sw_column results; /* By key number. */
} key_set;

/* Equal values then have equal bits. */
SW_INLINE sw_value key_at(sw_storage storage, const sw_vector *vector, size_t row)
{
    switch (storage) {
    case SW_BOOLS: return (sw_value){.i = vector->bools[row]};
    case SW_INTS: return (sw_value){.i = vector->ints[row]};
    case SW_FLOATS: return (sw_value){.f = isnan(vector->floats[row]) ? NAN : vector->floats[row] + 0.0};
    case SW_WIDES: return (sw_value){.w = vector->wides[row]};
    default: return (sw_value){.s = vector->strs[row]};
    }
}

/* The key's slot, or the empty one where it belongs. */
SW_INLINE uint32_t *find_slot(const key_set *set, sw_storage storage, sw_value key)
{
    const uint64_t hash = storage == SW_STRS ? sw_hash_str(key.s, 0) : sw_hash_word((uint64_t)key.i);
    for (size_t at = hash & set->mask;; at = (at + 1) & set->mask) {
        const sw_value *held = &set->keys[set->slots[at]];
        if (!set->slots[at] || (storage == SW_STRS    ? sw_str_equal_padded(held->s, key.s)
                                : storage == SW_WIDES ? held->w == key.w
                                                      : held->i == key.i))
            return &set->slots[at];
    }
}

SW_INLINE void find_keys_of(const key_set set, sw_storage storage, const sw_vector values, size_t rows,
                            uint32_t *restrict found)
{
    for (size_t i = 0; i < rows; i++)
        found[i] = *find_slot(&set, storage, key_at(storage, &values, i));
}

SW_VECTORIZED static void find_few_ints(const key_set *set, const int64_t *values, size_t rows,
                                        uint32_t *restrict found)
{
    memset(found, 0, rows * sizeof *found);
    for (uint32_t number = 1; number <= set->count; number++) {
        const int64_t key = set->keys[number].i;
        for (size_t i = 0; number != set->null_key && i < rows; i++)
            found[i] = values[i] == key ? number : found[i];
    }
}

/* Each row's key number, in scratch space; NULL on failure. */
static uint32_t *find_keys(sw_run *run)
{
    const key_set *set = run->data;
    uint32_t *found = sw_buffer_scratch(run->scratch, run->rows * sizeof *found);
    if (!found)
        return NULL;
    if (set->storage == SW_INTS && set->count <= FEW_KEYS)
        find_few_ints(set, run->in[0].ints, run->rows, found);
    else if (set->storage == SW_INTS)
        find_keys_of(*set, SW_INTS, run->in[0], run->rows, found);
    else if (set->storage == SW_STRS)
        find_keys_of(*set, SW_STRS, run->in[0], run->rows, found);
    else
        find_keys_of(*set, set->storage, run->in[0], run->rows, found);
    return found;
}

static key_set *new_key_set(sw_heap *heap, sw_type type, int most_keys)
{
    key_set *set = SW_NEW(heap, key_set, 1);
    if (!set)
        return NULL;
    set->storage = sw_storage_of(type);
    /* A sparse table makes most misses one predictable branch. */
    set->mask = ((size_t)1 << sw_bit_width((uint64_t)most_keys * (most_keys < 1024 ? 8 : 2))) - 1;
    set->keys = SW_NEW(heap, sw_value, most_keys + 1);
    set->slots = SW_NEW(heap, uint32_t, set->mask + 1);
    return set->keys && set->slots ? set : NULL;
}

/* The literal as a value of the operand's type, if that has one equal to it. */
static sw_status to_operand_type(sw_heap *heap, const sw_expr *call, const sw_expr *literal, sw_value *key,
                                 bool *exists)
{
    const sw_type type = call->args[0]->type;
    sw_type common;
    SW_TRY(sw_bind_adapt(heap, &literal, type));
    if (!sw_common_type(type, literal->type, &common))
        return sw_bind_clash(heap, call, call->args[0], literal);
    *exists = false;
    if (type.kind == SW_NULL)
        return SW_OK;
    sw_cast cast;
    const bool is_decimal_beside_float = literal->type.kind == SW_DECIMAL && type.kind == SW_FLOAT;
    SW_TRY(sw_cast_prepare(heap, literal->type, type,
                           is_decimal_beside_float ? SW_CAST_ROUNDING : SW_CAST_EXACT, &cast));
    *exists = sw_cast_value(&cast, literal->value, key);
    return SW_OK;
}

/* Gives its number: that of an equal key if there is one, and 0 if no row can have it. */
static sw_status add_key(sw_heap *heap, const sw_expr *call, key_set *set, const sw_expr *literal,
                         uint32_t *number)
{
    sw_value key = {0};
    bool exists = false;
    *number = 0;
    SW_TRY(to_operand_type(heap, call, literal, &key, &exists));
    if (!exists)
        return SW_OK;
    key = key_at(set->storage, &(sw_vector){.values = &key.w}, 0);
    uint32_t *slot = find_slot(set, set->storage, key);
    if (!*slot)
        set->keys[ *slot = ++set->count] = key;
    *number = *slot;
    return SW_OK;
}

static bool is_literal_list(const sw_expr *expr)
{
    for (int i = 0; i < expr->arg_count; i++)
        if (expr->args[i]->kind != SW_EXPR_LITERAL)
            return false;
    return expr->kind == SW_EXPR_ITEMS;
}

/* ---- is_in ---- */

SW_VECTORIZED static void mark_found(const uint32_t *found, size_t rows, uint8_t *restrict out)
{
    for (size_t i = 0; i < rows; i++)
        out[i] = found[i] != 0;
}

static sw_status run_is_in(sw_run *run)
{
    const uint32_t *found = find_keys(run);
    SW_NEED(sw_heap_ctx(run->heap), found);
    mark_found(found, run->rows, run->out->bools);
    return SW_OK;
}

static sw_status bind_is_in(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_is_in};
    const sw_expr *items = call->args[1];
    if (!is_literal_list(items))
        return sw_bind_mismatch(heap, call, 1,
                                "a list of literals (for the values of a column, use semi_join)");
    key_set *set = new_key_set(heap, call->args[0]->type, items->arg_count);
    SW_NEED(sw_heap_ctx(heap), set);
    uint32_t number;
    for (int i = 0; i < items->arg_count; i++)
        if (!sw_is_none(items->args[i]))
            SW_TRY(add_key(heap, call, set, items->args[i], &number));
    return SW_BIND(heap, call, &kernel, set, SW_TYPE(SW_BOOL), call->args[0]->type);
}

bool sw_is_in_overlaps(const sw_expr *call, const sw_value *min, const sw_value *max)
{
    const key_set *set = ((const sw_binding *)call->binding)->data;
    for (uint32_t number = 1; number <= set->count; number++)
        if ((!min || sw_value_compare(set->storage, *min, set->keys[number]) <= 0) &&
            (!max || sw_value_compare(set->storage, set->keys[number], *max) <= 0))
            return true;
    return false;
}

/* ---- recode ---- */

static sw_status run_recode(sw_run *run)
{
    const key_set *set = run->data;
    const sw_vector *values = &run->in[0], *otherwise = &run->in[1];
    uint32_t *found = find_keys(run);
    SW_NEED(sw_heap_ctx(run->heap), found);
    for (size_t i = 0; values->valid && i < run->rows; i++)
        found[i] = values->valid[i] ? found[i] : set->null_key;
    const size_t width = sw_storage_width(otherwise->storage);
    sw_gather_values(set->results.values, width, found, run->rows, run->out->values);
    run->out->has_nulls = set->results.has_nulls || otherwise->valid;
    for (size_t i = 0; run->out->has_nulls && i < run->rows; i++)
        run->out->valid[i] =
            found[i] ? !set->results.has_nulls || set->results.valid[found[i]] : sw_is_valid(otherwise, i);
    for (size_t i = 0; i < run->rows; i++) {
        if (found[i])
            continue;
        if (width == 16)
            run->out->wides[i] = otherwise->wides[i];
        else if (width == 8)
            run->out->ints[i] = otherwise->ints[i];
        else
            run->out->bools[i] = otherwise->bools[i];
    }
    return SW_OK;
}

static bool recode_needs(const sw_run *run, int operand, size_t row)
{
    return operand == 0 || !((const uint32_t *)run->scratch->data)[row];
}

/* `choices` has each new value and then the default. With no default, x stays if it is of their kind. */
static sw_status find_recoded_type(sw_heap *heap, sw_expr *call, const sw_expr **choices, int count,
                                   sw_type *type)
{
    sw_type unused;
    for (int i = 0; i < count; i++)
        choices[i] = call->args[1]->args[2 * i + 1];
    choices[count] = call->args[2];
    SW_TRY(sw_bind_unify(heap, call, choices, count + 1, type));
    if (sw_is_none(call->args[2]) && sw_common_type(*type, call->args[0]->type, &unused)) {
        choices[count] = call->args[0];
        SW_TRY(sw_bind_unify(heap, call, choices, count + 1, type));
    }
    call->args[2] = choices[count];
    return SW_OK;
}

static sw_status add_recoding(sw_heap *heap, const sw_expr *call, key_set *set, const sw_expr *key,
                              const sw_expr *result)
{
    SW_NEED(sw_heap_ctx(heap), result);
    if (result->kind != SW_EXPR_LITERAL)
        return sw_fail(sw_heap_ctx(heap), SW_PLAN, "recode: a new value does not fit in %s",
                       sw_type_name(result->type).text);
    uint32_t number;
    if (sw_is_none(key))
        number = set->null_key = set->null_key ? set->null_key : ++set->count;
    else
        SW_TRY(add_key(heap, call, set, key, &number));
    if (result->value.is_null)
        sw_column_admit_nulls(&set->results, set->results.capacity);
    sw_column_set(&set->results, number, 1, result->value);
    return SW_OK;
}

static sw_status bind_recode(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_recode, recode_needs, .sees_nulls = true};
    const sw_expr *pairs = call->args[1];
    if (!is_literal_list(pairs) || pairs->arg_count % 2)
        return sw_bind_mismatch(heap, call, 1, "a dict of literals, such as {\"a\": 1, \"b\": 2}");
    const int count = pairs->arg_count / 2;
    const sw_expr **choices = SW_NEW(heap, const sw_expr *, count + 1);
    key_set *set = new_key_set(heap, call->args[0]->type, count);
    SW_NEED(sw_heap_ctx(heap), choices && set);
    sw_type type;
    SW_TRY(find_recoded_type(heap, call, choices, count, &type));
    sw_column_init(&set->results, heap, sw_storage_of(type));
    SW_TRY(sw_column_start(&set->results, (size_t)count + 1));
    for (int i = 0; i < count; i++)
        SW_TRY(add_recoding(heap, call, set, pairs->args[2 * i], sw_expr_cast(heap, choices[i], type)));
    SW_TRY(SW_BIND(heap, call, &kernel, set, type, call->args[0]->type));
    return sw_bind_operand(heap, call, 2, type);
}

const sw_function sw_lookup_functions[] = {
    {{"is_in", "x, values", "Whether x is one of a list of literals; null if x is.",
      SW_EXAMPLE("\"a\", \"b\"", "col(\"x\").is_in([\"b\", \"c\"])"), "x\nfalse\ntrue\n"},
     .bind = bind_is_in},
    {{"recode", "x, mapping, default=None",
      "Replaces values by a dict. Others become `default`; without one they stay, or are null if the type "
      "changes.",
      SW_EXAMPLE("\"NO\", \"SE\"", "col(\"x\").recode({\"NO\": \"Norway\"})"), "x\nNorway\nSE\n"},
     .bind = bind_recode},
    {.doc.name = NULL},
};
