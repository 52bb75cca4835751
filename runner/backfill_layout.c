#include "runner/backfill_layout.h"

#include <stdlib.h>
#include <xxhash.h>

#include "runner/fingerprint.h"
#include "runner/step.h"

/* What one value writes to. */
typedef struct {
    uint64_t path, partition; /* Hashes. */
    int index;
    bool replaces; /* All that is there, in that partition if it owns one. */
} claim;

sw_status sw_backfill_job(sw_heap *heap, const sw_backfill_options *options, int index, sw_job *job)
{
    const sw_param value = {options->values.name, sw_backfill_value(&options->values, heap, index)};
    SW_NEED(sw_heap_ctx(heap), value.value);
    SW_TRY(sw_config_resolve(options->config, heap, &value, job));
    if (!job->output.path)
        return sw_fail(sw_heap_ctx(heap), SW_PLAN,
                       "a backfill needs an output; give -o PATH, or `path` under [output]");
    return SW_OK;
}

static sw_status make_claim(sw_heap *heap, const sw_job *job, claim *made)
{
    sw_output_options output;
    SW_TRY(sw_output_options_of(heap, job, &output));
    made->path = XXH3_64bits(output.path, strlen(output.path));
    made->replaces = output.mode == SW_MODE_REPLACE;
    for (int i = 0; output.mode == SW_MODE_REPLACE_PARTITIONS && i < output.partition_count; i++) {
        const char *owned = sw_param_value(job->params, output.partition_by[i]);
        if (owned)
            made->partition = XXH3_64bits_withSeed(owned, strlen(owned), made->partition);
        made->replaces |= owned != NULL;
    }
    return SW_OK;
}

static int by_place(const void *left, const void *right)
{
    const claim *a = left, *b = right;
    if (a->path != b->path)
        return a->path < b->path ? -1 : 1;
    if (a->partition != b->partition)
        return a->partition < b->partition ? -1 : 1;
    return a->index - b->index;
}

static sw_status refuse_clash(sw_heap *heap, const sw_backfill_options *options, int first, int second)
{
    sw_job job;
    const char *name = options->values.name;
    const char *earlier = sw_backfill_value(&options->values, heap, first);
    SW_NEED(sw_heap_ctx(heap), earlier);
    SW_TRY(sw_backfill_job(heap, options, second, &job));
    return sw_fail(
        sw_heap_ctx(heap), SW_PLAN,
        "%s=%s and %s=%s would replace each other in %s; partition by %s, put ${%s} in the path, or use "
        "the mode append or merge",
        name, earlier, name, sw_param_value(job.params, name), job.output.path, name, name);
}

static bool same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static size_t common_size(const char *a, const char *b)
{
    size_t size = 0;
    while (a[size] && a[size] == b[size])
        size++;
    return size;
}

sw_status sw_backfill_lay_out(sw_heap *heap, const sw_backfill_options *options, sw_backfill_layout *layout)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    const int count = options->values.count;
    *layout = (sw_backfill_layout){.shares_output = true, .shares_summary = true, .shares_depfile = true};
    const sw_job *first = &layout->first;
    SW_TRY(sw_backfill_job(heap, options, 0, &layout->first));
    claim *claims = sw_alloc(heap, (size_t)count * sizeof *claims);
    SW_NEED(ctx, claims);

    size_t prefix_size = strlen(first->output.path);
    const uint64_t first_output = sw_hash_output_settings(&first->output);
    for (int i = 0; i < count; i++) {
        sw_job job;
        sw_heap *scratch = sw_heap_new(heap);
        SW_NEED(ctx, scratch);
        claims[i] = (claim){.index = i};
        SW_TRY(sw_check(ctx));
        SW_TRY(sw_backfill_job(scratch, options, i, &job));
        SW_TRY(make_claim(scratch, &job, &claims[i]));
        layout->shares_output &= sw_hash_output_settings(&job.output) == first_output;
        layout->shares_summary &= same_text(job.summary, first->summary);
        layout->shares_depfile &= same_text(job.depfile, first->depfile);
        prefix_size = SW_MIN(prefix_size, common_size(job.output.path, first->output.path));
        sw_heap_free(scratch);
    }

    qsort(claims, (size_t)count, sizeof *claims, by_place);
    for (const claim *later = claims + 1; later < claims + count; later++) {
        const claim *earlier = later - 1;
        layout->outputs_overlap |= earlier->path == later->path && !layout->shares_output;
        if (earlier->path == later->path && earlier->partition == later->partition && later->replaces)
            return refuse_clash(heap, options, earlier->index, later->index);
    }
    sw_free(claims);

    const char *prefix = sw_copy_text(heap, first->output.path, prefix_size);
    layout->output_prefix = prefix ? sw_real_path(heap, prefix) : NULL;
    SW_NEED(ctx, layout->output_prefix);
    return SW_OK;
}
