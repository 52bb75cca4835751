/* The commands that look at stored data: inspect and verify. */
#include <inttypes.h>

#include "cmd/command.h"
#include "cmd/console.h"
#include "cmd/progress.h"
#include "core/text.h"
#include "runner/output/output.h"
#include "runner/survey.h"

static void print_names(const sw_schema *schema)
{
    for (int i = 0; i < schema->count; i++) {
        fputs(i ? ", " : "", stdout);
        put_name(stdout, schema->fields[i].name);
    }
}

static void print_columns(const sw_schema *schema)
{
    int widest = 0;
    for (int i = 0; i < schema->count; i++) {
        const int width = put_name(NULL, schema->fields[i].name);
        widest = SW_MAX(widest, SW_MIN(width, 40));
    }
    printf("columns     %s\n", count_text((uint64_t)schema->count).text);
    for (int i = 0; i < schema->count; i++) {
        fputs("  ", stdout);
        const int width = put_name(stdout, schema->fields[i].name);
        printf("%*s", 2 + SW_MAX(widest - width, 0), "");
        put_name(stdout, sw_type_name(schema->fields[i].type).text);
        putchar('\n');
    }
}

static void print_survey(const sw_survey *survey)
{
    const sw_source *source = survey->source;
    printf("format      %s\n", source->format->name);
    printf("rows        %s\n", count_text(survey->rows).text);
    printf("size        %s in %s file%s\n", size_text(survey->bytes).text,
           count_text((uint64_t)source->file_count).text, plural((uint64_t)source->file_count));
    if (survey->partitions) {
        printf("partitions  %s, by ", count_text(survey->partitions).text);
        print_names(source->partition_schema);
        putchar('\n');
    }
    for (int i = 0; i < source->sorted_by_count; i++) {
        fputs(i ? ", " : "sorted by   ", stdout);
        put_name(stdout, source->file_schema->fields[source->sorted_by[i].column].name);
        printf("%s%s", source->sorted_by[i].descending ? " descending" : "",
               i + 1 == source->sorted_by_count ? "\n" : "");
    }
    print_columns(source->schema);
}

static sw_status append_string(sw_buffer *json, const char *before, const char *text)
{
    SW_TRY(sw_buffer_printf(json, "%s", before));
    return sw_print_json_string(sw_str_of(text), json);
}

static sw_status append_survey(const sw_survey *survey, sw_buffer *json)
{
    const sw_source *source = survey->source;
    SW_TRY(sw_buffer_printf(json,
                            "{\n  \"format\": \"%s\",\n  \"rows\": %" PRIu64 ",\n  \"bytes\": %" PRIu64
                            ",\n  \"files\": %d,\n  \"partitions\": %" PRIu64 ",\n  \"partition_by\": [",
                            source->format->name, survey->rows, survey->bytes, source->file_count,
                            survey->partitions));
    for (int i = 0; source->partition_schema && i < source->partition_schema->count; i++)
        SW_TRY(append_string(json, i ? ", " : "", source->partition_schema->fields[i].name));

    SW_TRY(sw_buffer_printf(json, "],\n  \"sorted_by\": ["));
    for (int i = 0; i < source->sorted_by_count; i++) {
        const sw_sort_key key = source->sorted_by[i];
        SW_TRY(append_string(
            json, i ? ", {\"name\": " : "{\"name\": ", source->file_schema->fields[key.column].name));
        SW_TRY(sw_buffer_printf(json, ", \"descending\": %s}", key.descending ? "true" : "false"));
    }

    SW_TRY(sw_buffer_printf(json, "],\n  \"schema\": ["));
    for (int i = 0; i < source->schema->count; i++) {
        const sw_field *field = &source->schema->fields[i];
        SW_TRY(append_string(json, i ? ",\n    {\"name\": " : "\n    {\"name\": ", field->name));
        SW_TRY(append_string(json, ", \"type\": ", sw_type_name(field->type).text));
        SW_TRY(sw_buffer_printf(json, "}"));
    }
    return sw_buffer_printf(json, "\n  ]\n}\n");
}

sw_status inspect_command(sw_ctx *ctx, const invocation *call)
{
    const char *format = call->flags[FLAG_INPUT_FORMAT];
    const sw_scan_options options = {
        .paths = &call->operand, .path_count = 1, .format = format ? sw_format_named(format) : NULL};
    if (format && !options.format)
        return sw_fail(ctx, SW_USAGE, "--format: \"%s\" is not one of csv|tsv|jsonl|parquet|native", format);

    sw_survey survey;
    progress bar;
    progress_start(&bar, ctx, false);
    const sw_status status = sw_survey_input(ctx, &options, &survey);
    progress_stop(&bar);
    /* Whoever has to deal with a bad row still needs the columns. */
    if (status == SW_DATA && !call->flags[FLAG_JSON] && survey.source && survey.source->schema)
        print_columns(survey.source->schema);
    SW_TRY(status);
    if (!call->flags[FLAG_JSON]) {
        print_survey(&survey);
        return SW_OK;
    }
    sw_buffer json = {.heap = ctx->heap};
    SW_TRY(append_survey(&survey, &json));
    put_text(stdout, (sw_str){json.data, json.size});
    return SW_OK;
}

sw_status verify_command(sw_ctx *ctx, const invocation *call)
{
    sw_table_totals totals = {0};
    progress bar;
    progress_start(&bar, ctx, false);
    const sw_status status = sw_table_verify(ctx, call->operand, &totals);
    progress_stop(&bar);
    if (status == SW_OK && !call->flags[FLAG_QUIET]) {
        put_name(stdout, call->operand);
        printf(": ok; %s row%s, %s in %s file%s\n", count_text(totals.rows).text, plural(totals.rows),
               size_text(totals.bytes).text, count_text(totals.files).text, plural(totals.files));
    }
    return status;
}
