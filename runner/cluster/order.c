/* A record is a series of texts, each with a mark before it and a NUL after it. One function for each kind
 * both writes and reads it, so the two cannot drift apart. */
#include "runner/cluster/order.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "core/version.h"
#include "io/publish/fs.h"
#include "spill/shuffle.h"

typedef struct {
    sw_ctx *ctx;
    const char *path;
    sw_buffer bytes;
    bool is_read;
    size_t at;
} record;

/* Failures stay in the context. After one, a text reads as empty. */
static const char *pass_text(record *self, const char *text)
{
    if (!self->is_read) {
        const bool added =
            sw_buffer_printf(&self->bytes, "%c%s", text ? '=' : '-', text ? text : "") == SW_OK;
        return added && sw_buffer_append(&self->bytes, "", 1) == SW_OK ? text : "";
    }
    if (self->at >= self->bytes.size)
        sw_fail(self->ctx, SW_IO, "%s is cut short; run the job again", self->path);
    if (self->ctx->status != SW_OK)
        return "";
    const char *found = self->bytes.data + self->at;
    self->at += strlen(found) + 1;
    return *found == '=' ? found + 1 : NULL;
}

static int64_t pass_number(record *self, int64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    const char *text = pass_text(self, digits);
    return text ? strtoll(text, NULL, 10) : 0;
}

/* Gives an array that may be written to. */
static void *pass_array(record *self, const void *items, int *count, size_t item_size)
{
    *count = (int)pass_number(self, *count);
    const size_t size = (size_t)*count * item_size;
    void *array =
        self->is_read || !size ? sw_new(self->bytes.heap, size) : sw_copy(self->bytes.heap, items, size);
    *count = array ? *count : 0;
    return array;
}

static const char *const *pass_names(record *self, const char *const *given, int *count)
{
    const char **names = pass_array(self, given, count, sizeof *names);
    for (int i = 0; i < *count; i++)
        names[i] = pass_text(self, names[i]);
    return names;
}

static void pass_params(record *self, sw_params *params)
{
    sw_param *items = pass_array(self, params->items, &params->count, sizeof *items);
    params->items = items;
    for (int i = 0; i < params->count; i++) {
        items[i].name = pass_text(self, items[i].name);
        items[i].value = pass_text(self, items[i].value);
    }
}

static void pass_settings(record *self, sw_settings *settings)
{
    settings->spill_dirs = pass_names(self, settings->spill_dirs, &settings->spill_dir_count);
    settings->spill_max_bytes = (uint64_t)pass_number(self, (int64_t)settings->spill_max_bytes);
    settings->spill_compression = (sw_spill_compression)pass_number(self, settings->spill_compression);
    settings->force_spill = pass_number(self, settings->force_spill);
    settings->no_uring = pass_number(self, settings->no_uring);
    settings->no_optimizer = pass_number(self, settings->no_optimizer);
}

static void pass_job(record *self, sw_job *job)
{
    sw_job_output *output = &job->output;
    sw_job_checks *checks = &job->checks;
    pass_params(self, &job->params);
    output->path = pass_text(self, output->path);
    output->format = pass_text(self, output->format);
    output->mode = (typeof(output->mode))pass_number(self, output->mode);
    output->partition_by.items = pass_names(self, output->partition_by.items, &output->partition_by.count);
    checks->not_null.items = pass_names(self, checks->not_null.items, &checks->not_null.count);
    checks->require.text = pass_text(self, checks->require.text);
    checks->require.file = pass_text(self, checks->require.file);
    checks->require.line = (int)pass_number(self, checks->require.line);
}

static void pass_order(record *self, sw_order *order)
{
    const char *version = pass_text(self, SW_VERSION);
    if (!version || strcmp(version, SW_VERSION) != 0)
        sw_fail(self->ctx, SW_PLAN,
                "it has Spillway " SW_VERSION ", and the caller has %s; install one version",
                version ? version : "another");
    order->wire = pass_text(self, order->wire);
    pass_params(self, &order->path_map);
    pass_settings(self, &order->settings);
    sw_ordered_file *files = pass_array(self, order->files, &order->file_count, sizeof *files);
    order->files = files;
    for (int i = 0; i < order->file_count; i++) {
        files[i].path = pass_text(self, files[i].path);
        files[i].size = pass_number(self, files[i].size);
        files[i].modified_ns = pass_number(self, files[i].modified_ns);
    }
    order->is_whole = pass_number(self, order->is_whole);
    order->cut.slots = (int)pass_number(self, order->cut.slots);
    order->cut.most_buckets = (int)pass_number(self, order->cut.most_buckets);
    order->cut.grouped_by = pass_names(self, order->cut.grouped_by, &order->cut.grouped_count);
    order->signature = pass_number(self, order->signature);
    order->stage = (int)pass_number(self, order->stage);
    pass_job(self, &order->job);
    order->parts = pass_text(self, order->parts);
    order->makes_pieces = pass_number(self, order->makes_pieces);
}

static record start_writing(sw_ctx *ctx, const char *path)
{
    return (record){ctx, path, {.heap = sw_heap_new(ctx->run)}, false, 0};
}

static sw_status finish_writing(record *self)
{
    sw_heap *heap = self->bytes.heap;
    SW_TRY(sw_check(self->ctx));
    const char *attempt = sw_attempt_path(heap, self->path);
    sw_file *file = attempt ? sw_file_open(heap, attempt, O_WRONLY | O_CREAT | O_EXCL) : NULL;
    SW_NEED(self->ctx, file);
    SW_TRY(sw_file_write(file, self->bytes.data, self->bytes.size));
    sw_file_close(file);
    SW_TRY(sw_attempt_publish(self->ctx, attempt, self->path));
    sw_heap_free(heap);
    return SW_OK;
}

static sw_status start_reading(sw_heap *heap, const char *path, record *self)
{
    *self = (record){sw_heap_ctx(heap), path, {.heap = heap}, true, 0};
    SW_NEED(self->ctx, path);
    return sw_file_slurp(path, SIZE_MAX / 2, SW_IO, &self->bytes);
}

sw_status sw_order_write(sw_ctx *ctx, const sw_order *order, const char *path)
{
    record self = start_writing(ctx, path);
    SW_NEED(ctx, self.bytes.heap);
    sw_order copy = *order;
    pass_order(&self, &copy);
    return finish_writing(&self);
}

sw_status sw_order_read(sw_heap *heap, const char *path, sw_order *order)
{
    record self;
    SW_TRY(start_reading(heap, path, &self));
    pass_order(&self, order);
    return sw_check(self.ctx);
}

int64_t sw_cut_signature(const sw_plan *plan, const sw_stages *stages)
{
    uint64_t hash = 0;
    const sw_source *source = NULL;
    for (int i = 0; (source = sw_plan_source(plan, i)); i++) {
        for (int column = 0; source->schema && column < source->schema->count; column++) {
            const sw_field *field = &source->schema->fields[column];
            const sw_type_text type = sw_type_name(field->type);
            hash = XXH3_64bits_withSeed(field->name, strlen(field->name), hash);
            hash = XXH3_64bits_withSeed(type.text, strlen(type.text), hash);
        }
    }
    for (int stage = 0; stage < sw_stages_count(stages); stage++)
        hash = XXH3_64bits_withSeed(&(int){sw_stages_parts(stages, stage)}, sizeof(int), hash);
    return (int64_t)hash;
}

static void pass_tally(record *self, sw_pending *tally)
{
    tally->rows = (uint64_t)pass_number(self, (int64_t)tally->rows);
    tally->bytes = (uint64_t)pass_number(self, (int64_t)tally->bytes);
}

sw_status sw_tally_write(sw_ctx *ctx, const char *directory, sw_pending tally)
{
    record self = start_writing(ctx, sw_path_join(ctx->run, directory, ".tally"));
    SW_NEED(ctx, self.bytes.heap);
    pass_tally(&self, &tally);
    return finish_writing(&self);
}

sw_status sw_tally_read(sw_heap *heap, const char *directory, sw_pending *tally)
{
    record self;
    *tally = (sw_pending){0};
    SW_TRY(start_reading(heap, sw_path_join(heap, directory, ".tally"), &self));
    pass_tally(&self, tally);
    sw_buffer_release(&self.bytes);
    return sw_check(self.ctx);
}

static sw_status pass_result(record *self, const sw_schema *given, sw_schema *made, sw_plan_result *result)
{
    int count = given ? given->count : 0;
    sw_field *fields = pass_array(self, given ? given->fields : NULL, &count, sizeof *fields);
    for (sw_field *field = fields; field < fields + count; field++) {
        const sw_type_text spelled = given ? sw_type_name(field->type) : (sw_type_text){""};
        const char *name = pass_text(self, field->name), *type = pass_text(self, spelled.text);
        bool known = false;
        if (!made)
            continue;
        SW_TRY(sw_type_parse(made->heap, type, &field->type, &known));
        SW_ASSERT(self->ctx, known);
        SW_TRY(sw_schema_add(made, name, field->type));
    }
    result->ordered = pass_number(self, result->ordered);
    sw_sort_key *keys = pass_array(self, result->sorted_by, &result->sorted_by_count, sizeof *keys);
    result->sorted_by = keys;
    for (int i = 0; i < result->sorted_by_count; i++) {
        keys[i].column = (int)pass_number(self, keys[i].column);
        keys[i].descending = pass_number(self, keys[i].descending);
    }
    return sw_check(self->ctx);
}

sw_status sw_result_write(sw_ctx *ctx, const char *directory, const sw_plan_result *result)
{
    record self = start_writing(ctx, sw_path_join(ctx->run, directory, "result"));
    SW_NEED(ctx, self.bytes.heap);
    sw_plan_result copy = *result;
    SW_TRY(pass_result(&self, result->stream->schema, NULL, &copy));
    return finish_writing(&self);
}

sw_status sw_result_read(sw_heap *heap, const char *directory, const sw_schema **schema,
                         sw_plan_result *result)
{
    record self;
    sw_schema *made = sw_schema_new(heap);
    SW_NEED(sw_heap_ctx(heap), *schema = made);
    *result = (sw_plan_result){0};
    SW_TRY(start_reading(heap, sw_path_join(heap, directory, "result"), &self));
    return pass_result(&self, NULL, made, result);
}
