#include "exec/kernels/concat.h"

#include "exec/kernels/bind.h"

static sw_status join(sw_run *run)
{
    const sw_str separator = *(const sw_str *)run->data;
    const sw_vector *first = run->in, *end = first + run->in_count;
    for (size_t i = 0; i < run->rows; i++) {
        run->out->strs[i] = SW_EMPTY_STR;
        if (!sw_run_wants(run, i))
            continue;
        size_t size = separator.size * (size_t)(run->in_count - 1);
        for (const sw_vector *part = first; part < end; part++)
            size += part->strs[i].size;
        char *to = sw_run_text(run, i, size);
        if (!to)
            return run->status;
        for (const sw_vector *part = first; part < end; part++) {
            if (separator.size && part > first)
                to = sw_copy_padded(to, separator);
            to = sw_copy_padded(to, part->strs[i]);
        }
    }
    return SW_OK;
}

sw_status sw_bind_joined(sw_heap *heap, sw_expr *call, int count, sw_str separator)
{
    static const sw_kernel kernel = {join, .builds_text = true};
    const sw_str *kept = sw_bind_keep(heap, &separator, sizeof separator);
    SW_NEED(sw_heap_ctx(heap), kept);
    return sw_bind_alike(heap, call, &kernel, kept, SW_TYPE(SW_STR), SW_TYPE(SW_STR), count);
}

static sw_status bind_concat(sw_heap *heap, sw_expr *call)
{
    /* Without this, concat_str(a, "-") would quietly take "-" for the separator. */
    if (call->arg_count == 2 && call->args[0]->kind != SW_EXPR_ITEMS)
        return sw_bind_mismatch(heap, call, 0,
                                "a list, as in concat_str([col(\"a\"), col(\"b\")], separator=\"-\")");
    sw_value separator;
    SW_TRY(sw_bind_option(heap, call, call->arg_count - 1, "separator", SW_STR, &separator));
    SW_TRY(sw_bind_flatten(heap, call));
    if (call->arg_count < 2)
        return sw_fail(sw_heap_ctx(heap), SW_PLAN, "concat_str needs at least one value");
    return sw_bind_joined(heap, call, call->arg_count - 1, separator.s);
}

const sw_function sw_concat_functions[] = {
    {{"concat_str", "parts, separator=\"\"",
      "A list of values of any type, joined as text; null if any is null.",
      SW_EXAMPLE("7", "concat_str([col(\"x\"), \"b\"], separator=\"-\")"), "x\n7-b\n"},
     .bind = bind_concat},
    {.doc.name = NULL},
};
