/* Functions on lists. */
#include "core/list.h"
#include "exec/kernels/bind.h"

static sw_status expect_list(sw_heap *heap, const sw_expr *call)
{
    return call->args[0]->type.kind == SW_LIST ? SW_OK : sw_bind_mismatch(heap, call, 0, "a list");
}

static sw_status run_len(sw_run *run)
{
    for (size_t i = 0; i < run->rows; i++)
        run->out->ints[i] = (int64_t)sw_list_length(run->in[0].strs[i]);
    return SW_OK;
}

static sw_status bind_len(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_len};
    SW_TRY(expect_list(heap, call));
    return SW_BIND(heap, call, &kernel, NULL, SW_INT64, call->args[0]->type);
}

static sw_value item_at(sw_str list, sw_storage storage, int64_t index)
{
    const int64_t length = (int64_t)sw_list_length(list);
    sw_value item = {.is_null = true};
    if (index < -length || index >= length)
        return item;
    sw_list_reader reader = sw_list_read(list, storage);
    for (int64_t left = index < 0 ? index + length : index; left >= 0; left--)
        sw_list_next(&reader, &item);
    return item;
}

static sw_status run_get(sw_run *run)
{
    sw_column_admit_nulls(run->out, run->rows);
    for (size_t i = 0; i < run->rows; i++) {
        const sw_str list = sw_run_wants(run, i) ? run->in[0].strs[i] : SW_EMPTY_STR;
        sw_column_set(run->out, i, 1, item_at(list, run->out->storage, run->in[1].ints[i]));
    }
    return SW_OK;
}

static sw_status bind_get(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_get};
    SW_TRY(expect_list(heap, call));
    SW_TRY(sw_bind_expect(heap, call, 1, SW_INT));
    return SW_BIND(heap, call, &kernel, NULL, *call->args[0]->type.item, call->args[0]->type, SW_INT64);
}

const sw_function sw_list_functions[] = {
    {{"list_len", "x", "The number of items in a list.",
      SW_EXAMPLE("\"a-b\"", "col(\"x\").str_split(\"-\").list_len()"), "x\n2\n"},
     .bind = bind_len},
    {{"list_get", "x, index",
      "The item at an index from 0, or from the end if negative; null if there is none.",
      SW_EXAMPLE("\"a-b\"", "col(\"x\").str_split(\"-\").list_get(-1)"), "x\nb\n"},
     .bind = bind_get},
    {.doc.name = NULL},
};
