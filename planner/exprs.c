#include "planner/exprs.h"

#include "core/word_map.h"

typedef struct {
    sw_word_map seen;
    sw_buffer columns;
    int call_count;
    bool can_fail;
} survey;

static sw_status survey_expr(survey *found, const sw_expr *expr)
{
    if (expr->kind == SW_EXPR_COLUMN)
        return sw_buffer_append(&found->columns, &expr, sizeof expr);
    if (expr->kind == SW_EXPR_LITERAL || sw_word_map_get(&found->seen, (uintptr_t)expr))
        return SW_OK;
    found->call_count++;
    found->can_fail |= expr->can_fail;
    for (int i = 0; i < expr->arg_count; i++)
        SW_TRY(survey_expr(found, expr->args[i]));
    return sw_word_map_put(&found->seen, (uintptr_t)expr, expr);
}

sw_status sw_expr_summarize(sw_heap *heap, const sw_expr *expr, sw_expr_summary *summary)
{
    SW_NEED(sw_heap_ctx(heap), expr);
    survey found = {.seen.heap = heap, .columns.heap = heap};
    SW_TRY(survey_expr(&found, expr));
    sw_word_map_release(&found.seen);
    const sw_exprs columns = {(const sw_expr *const *)found.columns.data,
                              (int)(found.columns.size / sizeof expr)};
    *summary = (sw_expr_summary){columns, found.call_count, found.can_fail};
    return SW_OK;
}

sw_status sw_expr_mark_columns(sw_heap *heap, const sw_expr *expr, const sw_schema *schema, uint8_t *marks)
{
    sw_expr_summary summary = {0};
    if (expr)
        SW_TRY(sw_expr_summarize(heap, expr, &summary));
    for (int i = 0; i < summary.columns.count; i++) {
        const int column = sw_schema_find(schema, summary.columns.items[i]->column);
        SW_ASSERT(sw_heap_ctx(heap), column >= 0);
        marks[column] = 1;
    }
    sw_free((void *)summary.columns.items);
    return SW_OK;
}

typedef struct {
    sw_heap *heap;
    sw_column_replacer *replace;
    const void *arg;
    sw_word_map done;
} replacement;

static const sw_expr *replace_in(replacement *r, const sw_expr *expr)
{
    if (expr->kind == SW_EXPR_COLUMN)
        return r->replace(r->heap, r->arg, expr);
    const sw_expr *known = expr->arg_count ? sw_word_map_get(&r->done, (uintptr_t)expr) : expr;
    if (known)
        return known;
    const sw_expr **args = SW_NEW(r->heap, const sw_expr *, expr->arg_count);
    for (int i = 0; i < expr->arg_count; i++)
        if (!args || !(args[i] = replace_in(r, expr->args[i])))
            return NULL;
    const sw_expr *copy = sw_expr_with_args(r->heap, expr, args);
    return copy && sw_word_map_put(&r->done, (uintptr_t)expr, copy) == SW_OK ? copy : NULL;
}

const sw_expr *sw_expr_replace(sw_heap *heap, const sw_expr *expr, sw_column_replacer *replace,
                               const void *arg)
{
    replacement r = {heap, replace, arg, {.heap = heap}};
    const sw_expr *replaced = replace_in(&r, expr);
    sw_word_map_release(&r.done);
    return replaced;
}

typedef struct {
    const char *(*rename)(const void *arg, const char *name);
    const void *arg;
} renaming;

static const sw_expr *renamed_column(sw_heap *heap, const void *arg, const sw_expr *column)
{
    const renaming *r = arg;
    const char *name = r->rename(r->arg, column->column);
    return strcmp(name, column->column) == 0 ? column : sw_expr_column(heap, name, column->type);
}

const sw_expr *sw_expr_rename(sw_heap *heap, const sw_expr *expr,
                              const char *(*rename)(const void *arg, const char *name), const void *arg)
{
    return sw_expr_replace(heap, expr, renamed_column, &(renaming){rename, arg});
}

const sw_expr *sw_expr_join(sw_heap *heap, const char *function, sw_exprs conditions)
{
    if (conditions.count <= 1)
        return conditions.count ? conditions.items[0] : sw_expr_bool(heap, strcmp(function, "and_") == 0);
    const int half = conditions.count / 2;
    const sw_expr *first = sw_expr_join(heap, function, (sw_exprs){conditions.items, half});
    const sw_expr *second =
        sw_expr_join(heap, function, (sw_exprs){conditions.items + half, conditions.count - half});
    return SW_CALL(heap, function, first, second);
}

const sw_expr *sw_expr_bool(sw_heap *heap, bool value)
{
    return sw_expr_literal(heap, SW_TYPE(SW_BOOL), (sw_value){.i = value});
}

const sw_expr *sw_expr_text(sw_heap *heap, const char *text)
{
    return text ? sw_expr_literal(heap, SW_TYPE(SW_STR), (sw_value){.s = sw_str_of(text)}) : NULL;
}

const sw_expr *sw_expr_field(sw_heap *heap, const sw_field *field)
{
    return field ? sw_expr_column(heap, field->name, field->type) : NULL;
}
