/* Checks that an output's settings fit together. */
#include "io/publish/fs.h"
#include "runner/output/output.h"

static const char *const MODE_NAMES[] = {"", "replace", "replace_partitions", "append", "merge"};

static sw_status choose_format(sw_ctx *ctx, sw_output_options *options, bool in_place)
{
    const char *name = sw_path_trim(ctx->run, options->path);
    SW_NEED(ctx, name);
    if (!options->format)
        options->format = sw_format_of_path(name, NULL);
    if (!options->format && in_place)
        options->format = &sw_csv_format;
    if (options->format)
        return SW_OK;
    return sw_fail(
        ctx, SW_PLAN,
        "cannot tell the format of the output %s from its name; end it in .swt, .parquet, .csv, .tsv "
        "or .jsonl, or give --format",
        options->path);
}

static sw_status choose_mode(sw_ctx *ctx, sw_output_options *options)
{
    if (options->mode != SW_MODE_DEFAULT)
        return SW_OK;
    options->mode = SW_MODE_REPLACE;
    for (int key = 0; options->owned && key < options->partition_count; key++)
        if (options->owned[key])
            options->mode = SW_MODE_REPLACE_PARTITIONS;
    if (!options->partition_count || options->mode == SW_MODE_REPLACE_PARTITIONS)
        return SW_OK;
    return sw_fail(
        ctx, SW_PLAN,
        "partition_by needs a mode, so that one late row cannot wipe out its partition; set mode to "
        "replace, replace_partitions, append or merge, or give a parameter named %s to own one "
        "partition",
        options->partition_by[0]);
}

static sw_status refuse_repeats(sw_ctx *ctx, const char *setting, const char *const *names, int count)
{
    for (int i = 0; i < count; i++)
        for (int before = 0; before < i; before++)
            if (strcmp(names[before], names[i]) == 0)
                return sw_fail(ctx, SW_PLAN, "%s names the column \"%s\" twice", setting, names[i]);
    return SW_OK;
}

static sw_status check_mode_settings(sw_ctx *ctx, const sw_output_options *options)
{
    const char *for_merge = options->key_count         ? "key"
                            : options->order_by        ? "order_by"
                            : options->has_delete_when ? "delete_when"
                                                       : NULL;
    const char *mode = MODE_NAMES[options->mode];
    if (for_merge && options->mode != SW_MODE_MERGE)
        return sw_fail(ctx, SW_PLAN, "%s is a setting of mode = merge, and the mode is %s", for_merge, mode);
    if (options->has_keep_last && options->mode != SW_MODE_APPEND)
        return sw_fail(ctx, SW_PLAN, "keep_last is a setting of mode = append, and the mode is %s", mode);
    if (options->has_keep_last && options->keep_last < 0)
        return sw_fail(ctx, SW_PLAN, "keep_last must be 0 or more");
    if (options->mode == SW_MODE_MERGE && !options->key_count)
        return sw_fail(ctx, SW_PLAN, "mode = merge needs a key: the columns that tell one row from another");
    if (options->mode == SW_MODE_REPLACE_PARTITIONS && !options->partition_count)
        return sw_fail(ctx, SW_PLAN, "mode = replace_partitions needs partition_by");
    if (options->partition_count > SW_PARTITION_COLUMNS_MAX)
        return sw_fail(ctx, SW_PLAN, "partition_by takes at most %d columns", SW_PARTITION_COLUMNS_MAX);
    SW_TRY(refuse_repeats(ctx, "partition_by", options->partition_by, options->partition_count));
    return refuse_repeats(ctx, "key", options->key, options->key_count);
}

sw_status sw_output_check_options(sw_ctx *ctx, sw_output_options *options)
{
    const char *path = options->path;
    if (!*path)
        return sw_fail(ctx, SW_PLAN, "the path of the output is empty");
    const size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+");
    if (scheme && strncmp(path + scheme, "://", 3) == 0)
        return sw_fail(ctx, SW_PLAN,
                       "%s is a URL, and Spillway writes only local files; copy the output afterwards", path);
    const bool is_stdout = strcmp(path, "-") == 0;
    const bool in_place = is_stdout || sw_path_kind_of(path) == SW_PATH_SPECIAL;
    SW_TRY(choose_format(ctx, options, in_place));
    SW_TRY(choose_mode(ctx, options));
    SW_TRY(check_mode_settings(ctx, options));
    const bool is_native = options->format == &sw_native_format;
    if (in_place && (is_native || options->partition_count))
        return sw_fail(ctx, SW_PLAN, "%s is a directory, and cannot be written to %s; give the output a path",
                       is_native ? "a native table" : "a partitioned output",
                       is_stdout ? "standard output" : path);
    if (!is_native && (options->mode == SW_MODE_APPEND || options->mode == SW_MODE_MERGE))
        return sw_fail(
            ctx, SW_PLAN, "mode = %s needs a native table, and %s is %s; end the output's name in .swt",
            MODE_NAMES[options->mode], is_stdout ? "standard output" : path, options->format->name);
    return SW_OK;
}
