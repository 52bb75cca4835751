#include "core/params.h"

#include "core/calendar.h"
#include "core/text.h"
#include "core/time_format.h"

static const char NAME_BYTES[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
static const int64_t DAY_NANOS = SW_DAY_SECONDS * SW_SECOND_NANOS;

const char *sw_param_value(sw_params params, const char *name)
{
    for (int i = params.count - 1; i >= 0; i--)
        if (strcmp(params.items[i].name, name) == 0)
            return params.items[i].value;
    return NULL;
}

sw_status sw_fail_unset_param(sw_ctx *ctx, sw_params params, const char *name)
{
    sw_suggestion near = {.wanted = name};
    for (int i = 0; i < params.count; i++)
        sw_suggest(&near, params.items[i].name);
    const sw_excerpt_text shown = sw_excerpt(sw_str_of(name));
    if (near.best)
        return sw_fail(ctx, SW_PLAN,
                       "the parameter \"%s\" is not set; did you mean \"%s\"? Or pass -p %s=VALUE",
                       shown.text, near.best, shown.text);
    return sw_fail(ctx, SW_PLAN, "the parameter \"%s\" is not set; pass -p %s=VALUE, or set it in [params]",
                   shown.text, shown.text);
}

/* A date or a timestamp, on the clock that it was written in. */
typedef struct {
    sw_moment moment;
    bool has_time, has_offset;
} point;

static bool read_point(const char *text, point *at)
{
    static const char *const FORMATS[] = {"%F",    "%FT%T%.f",    "%F %T%.f",   "%FT%R",
                                          "%F %R", "%FT%T%.f%:z", "%F %T%.f%:z"};
    for (size_t i = 0; i < SW_COUNT(FORMATS); i++) {
        if (sw_time_format_read(FORMATS[i], sw_str_of(text), &at->moment)) {
            const sw_time_format_traits traits = sw_time_format_check(FORMATS[i], true);
            at->has_time = traits.has_time;
            at->has_offset = traits.has_offset;
            return true;
        }
    }
    return false;
}

/* Applies each signed interval of a text like "+1mo-1d" in turn. */
static bool shift_point(sw_str shifts, point *at)
{
    for (size_t start = 0, end = 0; start < shifts.size; start = end) {
        for (end = start + 1; end < shifts.size && !strchr("+-", shifts.data[end]);)
            end++;
        sw_interval step;
        if (!strchr("+-", shifts.data[start]) ||
            !sw_interval_parse((sw_str){shifts.data + start, end - start}, &step))
            return false;
        const int64_t nanos = at->moment.nanos + sw_floor_mod(step.nanos, DAY_NANOS);
        at->moment.days = sw_add_months(at->moment.days, step.months) + step.days +
                          sw_floor_div(step.nanos, DAY_NANOS) + nanos / DAY_NANOS;
        at->moment.nanos = nanos % DAY_NANOS;
        at->has_time |= step.nanos != 0;
        const int64_t year = sw_civil_from_days(at->moment.days).year;
        if (year < 1 || year > 9999)
            return false;
    }
    return true;
}

/* `edit` is what follows the name: shifts, then a colon and a format. */
static sw_status append_edited(sw_ctx *ctx, const char *name, const char *value, const char *edit,
                               sw_buffer *out)
{
    const sw_str shifts = {edit, strcspn(edit, ":")};
    point at;
    if (!read_point(value, &at))
        return sw_fail(ctx, SW_PLAN, "${%s%s} needs a date like 2026-01-02 or a timestamp, but %s is \"%s\"",
                       name, sw_excerpt(sw_str_of(edit)).text, name, sw_excerpt(sw_str_of(value)).text);
    if (!shift_point(shifts, &at))
        return sw_fail(ctx, SW_PLAN, "cannot shift %s by \"%s\"; write it like ${%s-7d} or ${%s+1mo}", name,
                       sw_excerpt(shifts).text, name, name);
    const char *format = at.has_offset ? "%FT%T%.f%:z" : at.has_time ? "%FT%T%.f" : "%F";
    if (edit[shifts.size])
        format = edit + shifts.size + 1;
    const sw_time_format_traits traits = sw_time_format_check(format, false);
    if (traits.unknown || !*format)
        return sw_fail(ctx, SW_PLAN, "cannot format %s as \"%s\"; write it like ${%s:%%Y/%%m/%%d}", name,
                       sw_excerpt(sw_str_of(format)).text, name);
    SW_TRY(sw_buffer_reserve(out, traits.most_bytes));
    out->size = (size_t)(sw_time_format_write(format, at.moment, out->data + out->size) - out->data);
    return SW_OK;
}

/* Appends the value of the ${...} at *text, and moves past it. */
static sw_status append_param(const char **text, sw_params params, sw_buffer *out)
{
    sw_ctx *ctx = sw_heap_ctx(out->heap);
    const char *start = *text + 2, *end = strchr(start, '}');
    const size_t name_size = strspn(start, NAME_BYTES);
    if (!end || !name_size)
        return sw_fail(ctx, SW_PLAN, "\"%s\" is no parameter; write ${name}, or $${ for a plain ${",
                       sw_excerpt(sw_str_of(*text)).text);
    *text = end + 1;
    const char *name = sw_copy_text(out->heap, start, name_size);
    const char *edit = sw_copy_text(out->heap, start + name_size, (size_t)(end - start) - name_size);
    SW_NEED(ctx, name && edit);
    const char *value = sw_param_value(params, name);
    if (!value)
        return sw_fail_unset_param(ctx, params, name);
    return *edit ? append_edited(ctx, name, value, edit, out) : sw_buffer_append(out, value, strlen(value));
}

static sw_status append_filled(const char *text, sw_params params, sw_buffer *out)
{
    for (const char *mark; (mark = strstr(text, "${"));) {
        const bool escaped = mark > text && mark[-1] == '$';
        SW_TRY(sw_buffer_append(out, text, (size_t)(mark - text)));
        text = mark;
        if (escaped)
            text++;
        else
            SW_TRY(append_param(&text, params, out));
    }
    return sw_buffer_append(out, text, strlen(text));
}

const char *sw_substitute(sw_heap *heap, const char *text, sw_params params)
{
    if (!text || !strstr(text, "${"))
        return text;
    sw_buffer out = {.heap = heap};
    const char *filled =
        append_filled(text, params, &out) == SW_OK ? sw_copy_text(heap, out.data, out.size) : NULL;
    sw_buffer_release(&out);
    return filled;
}

/* Moves *text past the next parameter's name. */
static bool next_name(const char **text, sw_str *name)
{
    for (const char *mark; (mark = strstr(*text, "${"));) {
        const bool escaped = mark > *text && mark[-1] == '$';
        *name = (sw_str){mark + 2, strspn(mark + 2, NAME_BYTES)};
        *text = name->data + name->size;
        if (!escaped)
            return true;
    }
    return false;
}

bool sw_text_uses_param(const char *text, const char *name)
{
    for (sw_str used; next_name(&text, &used);)
        if (sw_str_equal(used, sw_str_of(name)))
            return true;
    return false;
}

bool sw_text_lacks_param(const char *text, sw_params params)
{
    for (sw_str used; next_name(&text, &used);) {
        bool is_set = !used.size;
        for (int i = 0; i < params.count; i++)
            is_set |= sw_str_equal(used, sw_str_of(params.items[i].name));
        if (!is_set)
            return true;
    }
    return false;
}
