#include "runner/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/text.h"
#include "io/publish/draft.h"

/* getrusage would also count what the parent held before it called exec. */
size_t sw_peak_resident_bytes(void)
{
    static const char field[] = "VmHWM:";
    FILE *file = fopen("/proc/self/status", "re");
    if (!file)
        return 0;
    size_t kib = 0;
    for (char line[256]; !kib && fgets(line, sizeof line, file);)
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtoull(line + strlen(field), NULL, 10);
    fclose(file);
    return kib * SW_KIB;
}

static const char *status_word(sw_status status, sw_outcome outcome)
{
    if (status != SW_OK)
        return status == SW_CANCELLED ? "cancelled" : "failed";
    return outcome == SW_SKIPPED_LOCKED ? "locked" : outcome == SW_SKIPPED_UNCHANGED ? "unchanged" : "ok";
}

static sw_status append_error(sw_buffer *json, sw_status status, const char *message)
{
    /* A message may quote a file's name or be cut short, and so need not be valid UTF-8. */
    char *text = sw_format(json->heap, "%s", message);
    SW_NEED(sw_heap_ctx(json->heap), text);
    const size_t size = strlen(text);
    for (size_t at = 0; (at += sw_utf8_valid_size((sw_str){text + at, size - at})) < size;)
        text[at] = '?';
    if (status != SW_CANCELLED)
        SW_TRY(sw_buffer_printf(json, ",\n  \"exit_code\": %d", status));
    SW_TRY(sw_buffer_printf(json, ",\n  \"error\": "));
    return sw_print_json_string((sw_str){text, size}, json);
}

static sw_status publish(sw_ctx *ctx, const char *path, sw_status status, const char *message,
                         const sw_report *report)
{
    sw_buffer json = {.heap = ctx->heap};
    const uint64_t micros = (uint64_t)(report->seconds * 1e6);
    SW_TRY(sw_buffer_printf(&json,
                            "{\n  \"status\": \"%s\",\n  \"rows\": %" PRIu64 ",\n  \"bytes\": %" PRIu64
                            ",\n  \"seconds\": %" PRIu64 ".%06" PRIu64
                            ",\n  \"peak_memory_bytes\": %zu,\n  \"spilled_bytes\": %" PRIu64,
                            status_word(status, report->outcome), report->rows, report->bytes,
                            micros / 1000000, micros % 1000000, sw_peak_resident_bytes(),
                            report->spilled_bytes));
    if (status != SW_OK)
        SW_TRY(append_error(&json, status, message));
    SW_TRY(sw_buffer_printf(&json, "\n}\n"));
    return sw_publish_bytes(ctx, path, json.data, json.size);
}

sw_status sw_write_summary(sw_ctx *ctx, const char *path, sw_status status, const sw_report *report)
{
    /* The run's own context may be cancelled, out of time or out of memory. */
    sw_settings settings = ctx->settings;
    settings.memory = SW_MEMORY_MIN;
    settings.timeout_seconds = 0;
    sw_ctx *fresh = sw_ctx_new(&settings);
    if (!fresh || publish(fresh, path, status, ctx->message, report) != SW_OK) {
        const char *reason = fresh ? fresh->message : "out of memory";
        if (status == SW_OK)
            status = sw_fail(ctx, SW_IO, "the job has finished, but its summary was not written: %s", reason);
        else
            sw_note(ctx, "the summary was not written: %s", reason);
    }
    sw_ctx_free(fresh);
    return status;
}
