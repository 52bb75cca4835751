#include "io/format.h"

#include <strings.h>

static const struct {
    const char *ending;
    const sw_file_format *format;
    bool is_text;
} ENDINGS[] = {
    {".csv", &sw_csv_format, true},          {".tsv", &sw_tsv_format, true},
    {".jsonl", &sw_jsonl_format, true},      {".ndjson", &sw_jsonl_format, true},
    {".parquet", &sw_parquet_format, false}, {".pq", &sw_parquet_format, false},
    {".swt", &sw_native_format, false},
};

const sw_file_format *sw_format_named(const char *name)
{
    for (size_t i = 0; i < SW_COUNT(ENDINGS); i++)
        if (strcasecmp(name, ENDINGS[i].format->name) == 0 || strcasecmp(name, ENDINGS[i].ending + 1) == 0)
            return ENDINGS[i].format;
    return NULL;
}

static bool strip_ending(sw_str *name, const char *ending)
{
    const size_t size = strlen(ending);
    if (name->size < size || strncasecmp(name->data + name->size - size, ending, size) != 0)
        return false;
    name->size -= size;
    return true;
}

const sw_file_format *sw_format_of_path(const char *path, sw_text_compression *compression)
{
    sw_str name = sw_str_of(path);
    while (strip_ending(&name, "/")) {
    }
    sw_text_compression found = SW_UNCOMPRESSED;
    if (strip_ending(&name, ".gz"))
        found = SW_GZIP;
    else if (strip_ending(&name, ".zst") || strip_ending(&name, ".zstd"))
        found = SW_ZSTD;
    if (compression)
        *compression = found;
    for (size_t i = 0; i < SW_COUNT(ENDINGS); i++)
        if ((ENDINGS[i].is_text || found == SW_UNCOMPRESSED) && strip_ending(&name, ENDINGS[i].ending))
            return ENDINGS[i].format;
    return NULL;
}
