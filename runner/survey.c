#include "runner/survey.h"

#include <stdlib.h>

#include "exec/operators.h"
#include "runner/runner.h"

/* Inferred types are only certain once every value has been read. */
static sw_status count_rows(void *arg)
{
    sw_survey *survey = arg;
    sw_source *source = survey->source;
    SW_TRY(sw_source_describe(source));
    if (source->row_count_exact && !source->types_inferred) {
        survey->rows = (uint64_t)source->row_count;
        return SW_OK;
    }

    const int column_count = source->types_inferred ? source->schema->count : 0;
    int *columns = SW_NEW(source->ctx->run, int, column_count);
    SW_NEED(source->ctx, columns);
    for (int i = 0; i < column_count; i++)
        columns[i] = i;
    int64_t rows;
    const sw_scan_spec spec = {.columns = columns, .column_count = column_count};
    SW_TRY(sw_count_rows(source->ctx, sw_scan(source, &spec), &rows));
    survey->rows = (uint64_t)rows;
    return SW_OK;
}

static int by_partition(const void *left, const void *right, void *keys)
{
    const sw_value *a = *(const sw_value *const *)left, *b = *(const sw_value *const *)right;
    const sw_schema *schema = keys;
    int order = 0;
    for (int i = 0; !order && i < schema->count; i++)
        order = sw_value_compare(sw_storage_of(schema->fields[i].type), a[i], b[i]);
    return order;
}

static sw_status count_partitions(sw_survey *survey)
{
    const sw_source *source = survey->source;
    sw_schema *keys = source->partition_schema;
    if (!keys || !keys->count)
        return SW_OK;
    const sw_value **values = SW_NEW(source->heap, const sw_value *, source->file_count);
    SW_NEED(source->ctx, values);
    for (int i = 0; i < source->file_count; i++)
        values[i] = source->files[i].partition;
    qsort_r(values, (size_t)source->file_count, sizeof *values, by_partition, keys);
    for (int i = 0; i < source->file_count; i++)
        survey->partitions += i == 0 || by_partition(&values[i - 1], &values[i], keys) != 0;
    return SW_OK;
}

sw_status sw_survey_input(sw_ctx *ctx, const sw_scan_options *options, sw_survey *survey)
{
    *survey = (sw_survey){.source = sw_source_list(ctx->heap, options)};
    SW_NEED(ctx, survey->source);
    SW_TRY(sw_retry(ctx, count_rows, survey));
    for (int i = 0; i < survey->source->file_count; i++)
        survey->bytes += survey->source->files[i].size;
    return count_partitions(survey);
}
