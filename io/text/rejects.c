#include "io/text/rejects.h"

#include "io/publish/draft.h"
#include "io/text/encoder.h"

enum { DEFAULT_LEAST = 100, DEFAULT_ONE_IN = 100 };

static void forget_draft(void *source)
{
    ((sw_source *)source)->rejects_draft = NULL;
}

sw_status sw_rejects_start(sw_rejects *rejects, sw_source *source)
{
    static const char header[] = "file,line,reason,row\n";
    *rejects =
        (sw_rejects){.source = source, .draft = sw_draft_new(source->ctx->run, source->options.rejects)};
    SW_NEED(source->ctx, rejects->draft);
    source->rejects_draft = rejects->draft;
    SW_TRY(sw_heap_defer(rejects->draft->heap, forget_draft, source));
    return sw_file_write(rejects->draft->file, header, strlen(header));
}

sw_status sw_reject(sw_reject_list *list, const char *path, int64_t line, const char *reason, sw_str row)
{
    sw_buffer *text = &list->text;
    if (!list->first)
        SW_NEED(sw_heap_ctx(text->heap),
                list->first = sw_format(text->heap, "%s:%lld: %s", path, (long long)line, reason));
    list->count++;
    SW_TRY(sw_csv_append_field(sw_str_of(path), text));
    SW_TRY(sw_buffer_printf(text, ",%lld,", (long long)line));
    SW_TRY(sw_csv_append_field(sw_str_of(reason), text));
    SW_TRY(sw_buffer_append(text, ",", 1));
    SW_TRY(sw_csv_append_field(row, text));
    return sw_buffer_append(text, "\n", 1);
}

static sw_status check_count(const sw_rejects *rejects, int64_t most)
{
    if (rejects->count <= most)
        return SW_OK;
    return sw_fail(rejects->source->ctx, SW_DATA,
                   "%s\nMore than %lld rows cannot be read, of which that is the first; mend the input, or "
                   "raise max_rejects",
                   rejects->first, (long long)most);
}

sw_status sw_rejects_write(sw_rejects *rejects, sw_reject_list *list)
{
    const sw_scan_options *options = &rejects->source->options;
    if (!rejects->first)
        rejects->first = list->first;
    rejects->count += list->count;
    SW_TRY(check_count(rejects, options->has_max_rejects ? options->max_rejects : INT64_MAX));
    SW_TRY(sw_file_write(rejects->draft->file, list->text.data, list->text.size));
    list->count = 0;
    list->text.size = 0;
    return SW_OK;
}

sw_status sw_rejects_finish(const sw_rejects *rejects, int64_t good_rows)
{
    const sw_source *source = rejects->source;
    if (!source->options.has_max_rejects)
        SW_TRY(check_count(rejects, SW_MAX(DEFAULT_LEAST, (good_rows + rejects->count) / DEFAULT_ONE_IN)));
    if (rejects->count)
        sw_note(source->ctx, "%lld %s not be read; see %s", (long long)rejects->count,
                rejects->count == 1 ? "row could" : "rows could", source->options.rejects);
    return SW_OK;
}
