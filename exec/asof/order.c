/* Verifies that a side of an as-of join is ascending. */
#include "core/text.h"
#include "exec/asof/match.h"

sw_status sw_asof_order_init(sw_asof_order *order, sw_heap *heap, const char *side, const sw_schema *schema,
                             int by_count, int on)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    const sw_schema *key = sw_schema_pick(heap, schema, &on, 1);
    SW_NEED(ctx, key);
    *order = (sw_asof_order){.ctx = ctx,
                             .side = side,
                             .field = schema->fields[on],
                             .groups = sw_runs_new(heap, schema, by_count),
                             .previous = sw_runs_new(heap, key, 1)};
    SW_NEED(ctx, order->groups && order->previous);
    return SW_OK;
}

SW_VECTORIZED static bool ints_rise(const int64_t *ints, const uint8_t *starts, size_t rows)
{
    uint8_t falls = 0;
    for (size_t i = 1; i < rows; i++)
        falls |= (ints[i] < ints[i - 1]) & !starts[i];
    return !falls;
}

static sw_value key_before(const sw_asof_order *order, const sw_vector *key, size_t row)
{
    return row ? sw_vector_get(key, row - 1) : sw_vector_get(order->previous->last->vectors, 0);
}

sw_status sw_asof_find_fall(sw_asof_order *order, const sw_batch *rows, int on, size_t *fall)
{
    const sw_vector *key = &rows->columns[on];
    if (key->valid && memchr(key->valid, 0, rows->rows))
        return sw_fail(
            order->ctx, SW_DATA,
            "join_asof needs keys that are sorted and not null, but \"%s\" on the %s side has a null; "
            "use drop_nulls first",
            order->field.name, order->side);
    sw_runs_mark(order->groups, rows);
    const uint8_t *starts = order->groups->starts;
    const size_t unknown =
        key->storage == SW_INTS && ints_rise(key->ints, starts, rows->rows) ? 1 : rows->rows;
    for (*fall = 0; *fall < unknown; ++*fall)
        if (!starts[*fall] &&
            sw_value_compare(key->storage, sw_vector_get(key, *fall), key_before(order, key, *fall)) < 0)
            return SW_OK;
    *fall = rows->rows;
    return SW_OK;
}

sw_status sw_asof_order_advance(sw_asof_order *order, const sw_batch *rows, int on, size_t count)
{
    if (!count)
        return SW_OK;
    SW_TRY(sw_runs_remember(order->groups, rows, count - 1));
    return sw_runs_remember(order->previous, &(sw_batch){&rows->columns[on], 1, count}, count - 1);
}

sw_status sw_asof_require_order(sw_asof_order *order, const sw_batch *rows, int on)
{
    size_t fall = 0;
    SW_TRY(sw_asof_find_fall(order, rows, on, &fall));
    if (fall == rows->rows)
        return SW_OK;
    const sw_vector *key = &rows->columns[on];
    const char *value = sw_value_text(order->ctx->run, order->field.type, sw_vector_get(key, fall));
    const char *before = sw_value_text(order->ctx->run, order->field.type, key_before(order, key, fall));
    SW_NEED(order->ctx, value && before);
    return sw_fail(
        order->ctx, SW_DATA,
        "join_asof needs its %s side ascending on \"%s\"%s, but %s comes after %s; sort it first with "
        ".sort(\"%s\")",
        order->side, order->field.name, order->groups->last->column_count ? " within each `by` group" : "",
        sw_excerpt(sw_str_of(value)).text, sw_excerpt(sw_str_of(before)).text, order->field.name);
}
