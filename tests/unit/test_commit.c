/* Stops every kind of commit at each call that changes or syncs a file. The output is then the old one or
 * the new one, and the next run leaves nothing of the stopped one behind. */
#include <errno.h>
#include <ftw.h>

#include "io/publish/fs.h"
#include "runner/runner.h"
#include "tests/unit/support.h"

#define OLD_ROWS "frame({'p': [1, 1, 2, 3], 'n': [1, 2, 3, 4]})"
#define ONE_PARTITION "frame({'p': [1], 'n': [2]})"
#define TWO_PARTITIONS "frame({'p': [1, 4], 'n': [7, 3]})"

typedef struct {
    const char *path, *plan;
    int mode;
    bool partitioned, is_first;
    int64_t keep_last;
} scenario;

typedef struct {
    atomic_int calls;
    int failing; /* The number of the call that fails; -1 for none. */
    bool dies;   /* All later ones fail too, so nothing is cleaned up. */
} fault;

static int inject(void *user, const sw_seam_call *call)
{
    fault *plan = user;
    if (call->kind == SW_CALL_ALLOC || call->kind == SW_CALL_OPEN || call->kind == SW_CALL_READ)
        return 0;
    const int number = plan->calls++;
    return plan->failing >= 0 && (number == plan->failing || (plan->dies && number > plan->failing)) ? EIO
                                                                                                     : 0;
}

static sw_status run(const char *plan, sw_job_output output, fault *faults)
{
    sw_ctx *ctx = new_test_ctx((sw_settings){.threads = 1, .user = faults});
    ctx->settings.intercept = faults ? inject : NULL;
    sw_report report;
    const sw_status status = sw_run(ctx, &(sw_job){.plan_text = plan, .output = output}, NULL, NULL, &report);
    if (!faults)
        assert_ok(ctx, status);
    assert_int_not_equal(status, SW_BUG);
    sw_ctx_free(ctx);
    return status;
}

static sw_job_output output_of(const scenario *test, int mode)
{
    static const char *const partition[] = {"p"}, *const key[] = {"n"};
    return (sw_job_output){.path = test->path,
                           .mode = mode,
                           .partition_by = {partition, test->partitioned},
                           .key = {key, mode == SW_MODE_MERGE},
                           .keep_last = {test->keep_last && mode == test->mode, test->keep_last}};
}

typedef struct {
    sw_sink sink;
    uint64_t sum;
} digest;

static sw_status add_rows(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    (void)lane, (void)morsel;
    for (size_t row = 0; row < batch->rows; row++)
        ((digest *)sink)->sum +=
            sw_hash_word((uint64_t)(batch->columns[0].ints[row] * 100 + batch->columns[1].ints[row]));
    return SW_OK;
}

static sw_sink *open_digest(void *user, sw_ctx *ctx, const sw_schema *schema)
{
    (void)ctx, (void)schema;
    return user;
}

/* A hash of the output's rows; 0 if there is no output. */
static uint64_t contents(const scenario *test)
{
    static const sw_sink_class ops = {.push = add_rows};
    digest rows = {{&ops, 0}, 0};
    if (sw_path_kind_of(test->path) == SW_PATH_ABSENT)
        return 0;
    sw_ctx *ctx = new_test_ctx((sw_settings){.threads = 1});
    const sw_job job = {.plan_text = sw_format(ctx->heap, "scan('%s').select(['p', 'n'])", test->path)};
    sw_report report;
    assert_ok(ctx, sw_run(ctx, &job, NULL, &(sw_receiver){open_digest, &rows}, &report));
    sw_ctx_free(ctx);
    return rows.sum;
}

static int entry_count;

static int count_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)path, (void)status, (void)kind, (void)place;
    entry_count++;
    return 0;
}

/* Runs a job that takes the lock and then fails, and counts the files and directories after it. */
static int entries_after_next_run(const scenario *test)
{
    assert_int_equal(run("scan('absent.csv')", output_of(test, test->mode), &(fault){.failing = -1}),
                     SW_NO_INPUT);
    entry_count = 0;
    assert_int_equal(nftw(".", count_entry, 8, FTW_PHYS), 0);
    return entry_count;
}

static void start_over(const scenario *test)
{
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    sw_remove_tree(ctx, test->path);
    sw_ctx_free(ctx);
    if (!test->is_first)
        run(OLD_ROWS, output_of(test, SW_MODE_REPLACE), NULL);
}

static void sweep(void **state)
{
    const scenario *test = *state;
    const sw_job_output output = output_of(test, test->mode);
    start_over(test);
    const uint64_t old = contents(test);
    const int old_entries = entries_after_next_run(test);
    fault none = {.failing = -1};
    assert_int_equal(run(test->plan, output, &none), SW_OK);
    const uint64_t new = contents(test);
    const int new_entries = entries_after_next_run(test);
    assert_true(new != old &&none.calls > 0);

    bool is_new = true;
    for (int turn = 0; turn < 2 * none.calls; turn++) {
        if (is_new)
            start_over(test);
        const sw_status status = run(test->plan, output, &(fault){.failing = turn / 2, .dies = turn % 2});
        const int entries = entries_after_next_run(test);
        const uint64_t found = contents(test);
        is_new = found == new;
        assert_true(is_new || (found == old && status != SW_OK));
        assert_int_equal(entries, is_new ? new_entries : old_entries);
    }
    start_over(&(scenario){test->path, .is_first = true});
}

int main(void)
{
    static scenario scenarios[] = {
        {"first.csv", ONE_PARTITION, SW_MODE_REPLACE, .is_first = true},
        {"replace.csv", ONE_PARTITION, SW_MODE_REPLACE, .partitioned = false},
        {"first.swt", ONE_PARTITION, SW_MODE_APPEND, .is_first = true},
        {"replace.swt", ONE_PARTITION, SW_MODE_REPLACE, .partitioned = false},
        {"partitions.swt", TWO_PARTITIONS, SW_MODE_REPLACE_PARTITIONS, .partitioned = true},
        {"keep_last.swt", ONE_PARTITION, SW_MODE_APPEND, .keep_last = 3},
        {"merge.swt", TWO_PARTITIONS, SW_MODE_MERGE, .partitioned = true},
        {"first.parquet", ONE_PARTITION, SW_MODE_REPLACE, .partitioned = true, .is_first = true},
        {"replace.parquet", ONE_PARTITION, SW_MODE_REPLACE, .partitioned = true},
        {"partition.parquet", ONE_PARTITION, SW_MODE_REPLACE_PARTITIONS, .partitioned = true},
        {"partitions.parquet", TWO_PARTITIONS, SW_MODE_REPLACE_PARTITIONS, .partitioned = true},
    };
    struct CMUnitTest tests[SW_COUNT(scenarios)];
    for (size_t i = 0; i < SW_COUNT(scenarios); i++)
        tests[i] = (struct CMUnitTest){
            .name = scenarios[i].path, .test_func = sweep, .initial_state = &scenarios[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
