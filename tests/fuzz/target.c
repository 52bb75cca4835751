/* The fuzz targets: each runs a whole job on one input, in the working directory. SPILLWAY_FUZZ picks one.
 * Any refusal is fine. A crash, a hang or a report of a bug is a finding. */
#include "tests/fuzz/target.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/runner.h"

/* Linked in place of sw_checksum_holds, so that changed bytes reach the decoders. */
bool checksum_always_holds(uint64_t found, uint64_t stored) __asm__("__wrap_sw_checksum_holds");

bool checksum_always_holds(uint64_t found, uint64_t stored)
{
    (void)found, (void)stored;
    return true;
}

/* A made-up plan may name any path. */
static int stay_in_this_folder(void *user, const sw_seam_call *call)
{
    (void)user;
    const char *path = call->path;
    if (!path || strcmp(path, "/dev/null") == 0)
        return 0;
    const bool is_zone = call->kind == SW_CALL_OPEN && strncmp(path, "/usr/share/zoneinfo/", 20) == 0;
    return strstr(path, "..") || (path[0] == '/' && !is_zone) ? EACCES : 0;
}

static sw_ctx *new_ctx(size_t input_size)
{
    static const char *const here[] = {"."};
    return sw_ctx_new(&(sw_settings){.memory = SW_MEMORY_MIN,
                                     .threads = 1,
                                     .timeout_seconds = 1,
                                     .spill_dirs = here,
                                     .spill_dir_count = 1,
                                     .spill_max_bytes = 64 * SW_MIB,
                                     .force_spill = input_size % 8 == 0,
                                     .no_uring = true,
                                     .intercept = stay_in_this_folder});
}

static bool judge(sw_ctx *ctx, sw_status status)
{
    if (status == SW_BUG || (status != SW_OK && (status < SW_USAGE || !ctx->message[0]))) {
        fprintf(stderr, "status %d: %s\n", status, ctx->message);
        abort();
    }
    sw_ctx_free(ctx);
    return status == SW_OK;
}

/* Printing the result reads every byte of every value. */
static bool run(sw_str plan, size_t input_size)
{
    sw_ctx *ctx = new_ctx(input_size);
    const sw_job job = {.output = {.path = "/dev/null", .format = input_size % 2 ? "csv" : "jsonl"}};
    const sw_script *script = sw_script_read(ctx->heap, plan, "fuzz.plan", NULL);
    sw_report report;
    return judge(ctx, script ? sw_run(ctx, &job, script, NULL, &report)
                             : sw_final_status(ctx, sw_ctx_status(ctx)));
}

static void explain_and_compile(sw_str plan)
{
    sw_ctx *ctx = new_ctx(1);
    sw_buffer out = {.heap = ctx->heap};
    const sw_script *script = sw_script_read(ctx->heap, plan, "fuzz.plan", NULL);
    sw_status status = script ? sw_explain(ctx, &(sw_job){0}, script, false, &out) : sw_ctx_status(ctx);
    if (status == SW_OK)
        status = sw_compile(ctx, &(sw_job){0}, script, NULL, &out);
    judge(ctx, sw_final_status(ctx, status));
}

static void save(const char *path, const uint8_t *bytes, size_t size)
{
    unlink(path);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
}

/* The input is the manifest's size in two bytes, the manifest, and the only data file. */
static void save_table(const uint8_t *bytes, size_t size)
{
    const size_t start = SW_MIN(size, 2);
    const size_t manifest = size < 2 ? 0 : SW_MIN((size_t)(bytes[0] | bytes[1] << 8), size - 2);
    mkdir("input.swt", 0700);
    mkdir("input.swt/data", 0700);
    save("input.swt/readers", bytes, 0);
    save("input.swt/manifest", bytes + start, manifest);
    save("input.swt/data/00000000.swb", bytes + start + manifest, size - start - manifest);
}

/* Most seeds have the columns `n` and `s`. The later plans use statistics and read only some rows. */
static void scan(const char *path, const char *options, size_t size)
{
    static const char *const uses[] = {"", ".filter((col('n') > 2) & col('s').is_not_null())",
                                       ".top_k(2, 's')"};
    for (size_t i = 0; i < SW_COUNT(uses); i++) {
        char plan[200];
        const int length = snprintf(plan, sizeof plan, "scan('%s'%s)%s", path, options, uses[i]);
        if (!run((sw_str){plan, (size_t)length}, size))
            return;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *target = getenv("SPILLWAY_FUZZ");
    if (!target)
        abort();
    if (strcmp(target, "plan") == 0 || strcmp(target, "wire") == 0) {
        const sw_str plan = {(const char *)bytes, size};
        if (run(plan, size))
            explain_and_compile(plan);
    } else if (strcmp(target, "swt") == 0) {
        save_table(bytes, size);
        scan("input.swt", "", size);
    } else {
        char path[32];
        snprintf(path, sizeof path, "input.%s", target);
        save(path, bytes, size);
        const bool rejects = strcmp(target, "parquet") != 0 && size % 16 == 5;
        scan(path, rejects ? ", rejects='rejects.csv'" : "", size);
    }
    return 0;
}
