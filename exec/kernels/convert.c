/* The cast function, on core/cast.h. */
#include "core/text.h"
#include "exec/kernels/bind.h"

/* Printing a list, or widening its items, makes it at most about this many times larger. */
enum { LIST_GROWTH = 16 };

static const char *misfit_reason(const sw_cast *cast)
{
    if (cast->method == SW_CAST_PARSE)
        return "the text is not a value of that type, or does not fit in it; strict=False makes such values "
               "null";
    if (cast->method == SW_CAST_BYTES && cast->to.kind == SW_STR)
        return "the bytes are not UTF-8; strict=False makes such values null";
    if (cast->method == SW_CAST_ITEMS)
        return "an item does not convert; strict=False makes such lists null";
    return "overflow: the value does not fit in that type; strict=False makes such values null";
}

static sw_status run_cast(sw_run *run, bool strict)
{
    const sw_cast *cast = run->data;
    sw_vector from = run->in[0], result;
    if (cast->from.kind == SW_LIST && cast->method != SW_CAST_SAME &&
        sw_vector_text_bytes(&from, run->rows) > run->text_limit / LIST_GROWTH)
        return SW_TOO_MUCH_TEXT;
    /* The cast writes the result's validity anew. */
    if (run->out->has_nulls) {
        uint8_t *wanted = sw_buffer_scratch(run->scratch, run->rows);
        SW_NEED(sw_heap_ctx(run->heap), wanted);
        from.valid = memcpy(wanted, run->out->valid, run->rows);
    }
    uint32_t misfit;
    SW_TRY(sw_cast_vector(cast, &from, run->rows, run->out, &result, &misfit));
    if (result.values != run->out->values)
        memcpy(run->out->values, result.values, run->rows * sw_storage_width(result.storage));
    if (result.valid != run->out->valid) {
        run->out->has_nulls = false;
        sw_run_keep_valid(run, result.valid);
    }
    for (size_t i = misfit; strict && i < run->rows; i++) {
        if (sw_is_valid(&from, i) && !run->out->valid[i]) {
            run->out->valid[i] = 1;
            sw_run_reject(run, i, misfit_reason(cast));
        }
    }
    return run->out->text.bytes > run->text_limit ? SW_TOO_MUCH_TEXT : SW_OK;
}

static sw_status run_strict(sw_run *run)
{
    return run_cast(run, true);
}

static sw_status run_lenient(sw_run *run)
{
    return run_cast(run, false);
}

static sw_status bind_cast_to(sw_heap *heap, sw_expr *call, sw_type type, bool strict)
{
    static const sw_kernel kernels[2][2] = {{{.run = run_lenient}, {run_lenient, .builds_text = true}},
                                            {{.run = run_strict}, {run_strict, .builds_text = true}}};
    sw_cast *cast = SW_NEW(heap, sw_cast, 1);
    SW_NEED(sw_heap_ctx(heap), cast);
    SW_TRY(sw_cast_prepare(heap, call->args[0]->type, type, SW_CAST_ROUNDING, cast));
    const bool builds_text = cast->method == SW_CAST_PRINT || cast->method == SW_CAST_ITEMS ||
                             (cast->method == SW_CAST_PARSE && cast->to.is_uuid);
    SW_TRY(SW_BIND(heap, call, &kernels[strict][builds_text], cast, type, cast->from));
    call->can_fail = strict && sw_cast_can_fail(call->args[0], cast);
    return SW_OK;
}

static sw_status bind_cast(sw_heap *heap, sw_expr *call)
{
    sw_value name, strict;
    SW_TRY(sw_bind_option(heap, call, 1, "type", SW_STR, &name));
    SW_TRY(sw_bind_option(heap, call, 2, "strict", SW_BOOL, &strict));
    sw_type type;
    bool known;
    SW_TRY(sw_type_parse(heap, name.s.data, &type, &known));
    if (!known)
        return sw_fail(sw_heap_ctx(heap), SW_PLAN,
                       "cast: unknown type \"%s\"; the types are bool, int, float, decimal(p,s) with p up to "
                       "%d, str, binary, date, "
                       "time, timestamp, duration and list(type)",
                       sw_excerpt(name.s).text, SW_DECIMAL_DIGITS);
    const sw_zone *unused;
    SW_TRY(sw_zone_load(heap, type.zone, &unused));
    /* An int counts nanoseconds, unless the name says another unit. */
    if (call->args[0]->type.kind == SW_INT && sw_is_temporal(type) && type.kind != SW_DATE &&
        !strchr(name.s.data, '('))
        type.unit = SW_NANOS;
    return bind_cast_to(heap, call, type, strict.i);
}

const sw_function sw_cast_functions[] = {
    {{"cast", "x, type, strict=True",
      "The value as another type. One that does not fit is an error, or null with strict=False.",
      SW_EXAMPLE("\"12\", \"n/a\"", "col(\"x\").cast(\"int\", strict=False).fill_null(-1)"), "x\n12\n-1\n"},
     .bind = bind_cast},
    {.doc.name = NULL},
};

const sw_expr *sw_expr_cast(sw_heap *heap, const sw_expr *value, sw_type type)
{
    if (!value || sw_type_equal(value->type, type))
        return value;
    const sw_type_text name = sw_type_name(type);
    const bool needs_unit =
        value->type.kind == SW_INT && sw_is_temporal(type) && type.kind != SW_DATE && !strchr(name.text, '(');
    const char *text = sw_format(heap, "%s%s", name.text, needs_unit ? "(us)" : "");
    sw_expr *call = text ? SW_NEW(heap, sw_expr, 1) : NULL;
    const sw_expr **args = call ? SW_NEW(heap, const sw_expr *, 3) : NULL;
    if (!args)
        return NULL;
    args[0] = sw_expr_fold(heap, value);
    args[1] = sw_expr_literal(heap, SW_TYPE(SW_STR), (sw_value){.s = sw_str_of(text)});
    args[2] = sw_expr_literal(heap, SW_TYPE(SW_BOOL), (sw_value){.i = true});
    *call = (sw_expr){.kind = SW_EXPR_CALL, .function = sw_cast_functions, .args = args, .arg_count = 3};
    return args[0] && args[1] && args[2] && bind_cast_to(heap, call, type, true) == SW_OK
               ? sw_expr_fold(heap, call)
               : NULL;
}
