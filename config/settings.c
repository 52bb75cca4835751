#include "config/settings.h"

#include <strings.h>

#include "config/job.h"

#define INTO(of, field) .kind = SW_SETTING_##of, .offset = offsetof(sw_job, field)

const sw_setting sw_setting_table[] = {
    {"job", "plan", NULL, "FILE", "the plan, as text or in the wire form", INTO(PATH, plan_path)},
    {"job", "timeout", "timeout", "DURATION", "give up after this long, such as 90s or 2h",
     INTO(DURATION, resources.timeout_seconds)},
    {"job", "lock", "lock", "wait|skip|fail", "what to do while another run writes the output",
     INTO(CHOICE, lock)},
    {"job", "summary", "summary", "FILE", "write a JSON summary, also after a failure", INTO(PATH, summary)},
    {"job", "depfile", "depfile", "FILE", "write the inputs as a rule for Make", INTO(PATH, depfile)},

    {"output", "path", "output", "PATH", "a .swt, .parquet, .csv, .tsv or .jsonl; - is standard output",
     INTO(PATH, output.path), .letter = 'o'},
    {"output", "format", "format", "NAME", "csv, tsv, jsonl, parquet or native, if the name does not say",
     INTO(FORMAT, output.format)},
    {"output", "mode", "mode", "replace|replace_partitions|append|merge",
     "how the result meets what is stored", INTO(CHOICE, output.mode), .first_choice = SW_MODE_REPLACE},
    {"output", "partition_by", "partition-by", "COLUMNS", "split the output by these columns",
     INTO(NAMES, output.partition_by)},
    {"output", "key", "key", "COLUMNS", "merge keeps one row for each key", INTO(NAMES, output.key)},
    {"output", "order_by", "order-by", "COLUMN", "merge keeps the row where this is greatest, not the last",
     INTO(TEXT, output.order_by)},
    {"output", "delete_when", "delete-when", "CONDITION", "merge removes a key whose winning row meets this",
     INTO(CONDITION, output.delete_when)},
    {"output", "keep_last", "keep-last", "N", "append keeps only the last N rows",
     INTO(AMOUNT, output.keep_last)},
    {"output", "schema_change", "schema-change", "fail|extend",
     "extend lets columns appear, go missing or widen", INTO(CHOICE, output.extend_schema)},

    {"resources", "memory", "memory", "SIZE", "the limit for the whole process, such as 512MiB",
     INTO(SIZE, resources.memory), .environment = "SPILLWAY_MEMORY", .least = SW_MEMORY_MIN},
    {"resources", "threads", "threads", "N", "the most threads to work with", INTO(AMOUNT, resources.threads),
     .environment = "SPILLWAY_THREADS", .least = 1},

    {"spill", "dir", "spill-dir", "DIRECTORIES", "where to spill; a list stripes over disks",
     INTO(PATHS, resources.spill_dirs), .environment = "SPILLWAY_SPILL_DIR"},
    {"spill", "max_bytes", "spill-max", "SIZE", "the most spilled data on disk at one time",
     INTO(SIZE, resources.spill_max_bytes), .least = 1},
    {"spill", "compression", "spill-compression", "auto|none|zstd", "whether to compress what is spilled",
     INTO(CHOICE, resources.spill_compression)},

    {"checks", "min_rows", "min-rows", "N", "publish only a result with at least N rows",
     INTO(AMOUNT, checks.min_rows)},
    {"checks", "not_null", "not-null", "COLUMNS", "publish only if these hold no null",
     INTO(NAMES, checks.not_null)},
    {"checks", "unique", "unique", "COLUMNS", "publish only if no two rows agree on all of these",
     INTO(NAMES, checks.unique)},
    {"checks", "require", "require", "CONDITION", "publish only if this is true of every row",
     INTO(CONDITION, checks.require)},

    {"cluster", "scheduler", "scheduler", "ADDRESS", "run on the workers of this Dask scheduler",
     INTO(TEXT, cluster.scheduler)},
    {"cluster", "shuffle_dir", "shuffle-dir", "DIRECTORY", "shared by all hosts; the default is the output's",
     INTO(PATH, cluster.shuffle_dir)},
    {"cluster", "path_map", "path-map", "HERE=THERE", "directories that the workers know by other names",
     INTO(NAMES, cluster.path_map)},
};

const int sw_setting_count = SW_COUNT(sw_setting_table);

const sw_setting *sw_setting_named(const char *section, const char *key)
{
    for (int i = 0; i < sw_setting_count; i++) {
        const sw_setting *setting = &sw_setting_table[i];
        if (strcasecmp(setting->section, section) == 0 && strcasecmp(setting->key, key) == 0)
            return setting;
    }
    return NULL;
}
