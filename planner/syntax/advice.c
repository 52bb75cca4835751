#include "planner/syntax/advice.h"

typedef struct {
    const char *words; /* With spaces between them. A keyword may be narrowed to `function.keyword`. */
    const char *advice;
} entry;

static const entry WORDS[] = {
    {"and", "write (a) & (b)"},
    {"or", "write (a) | (b)"},
    {"not", "write ~(a)"},
    {"in", "write a.is_in([1, 2])"},
    {"is", "write a.is_null()"},
    {"if", "write if_else(test, a, b)"},
    {"true", "write True"},
    {"false", "write False"},
    {"null", "write None"},
    {"import", "a plan needs none"},
    {"lambda", "use expressions"},
    {"SELECT", "a plan is not SQL"},
    {"=", "compare with =="},
    {"[", "pick columns with .select(\"name\"), and rows with .filter(...)"},
    {"pl pd", "functions need no prefix, and a type is a string, as in col(\"a\").cast(\"float\")"},
    {"Int32 Int64 Float32 Float64 String Utf8 Boolean Date Datetime",
     "a type is a string, such as \"int\", \"float\", \"str\", \"date\" or \"timestamp\""},
    {NULL, NULL},
};

static const entry FUNCTIONS[] = {
    {"where", "did you mean `filter`?"},
    {"order_by", "did you mean `sort`?"},
    {"distinct drop_duplicates", "did you mean `unique`?"},
    {"avg", "did you mean `mean`?"},
    {"melt", "did you mean `unpivot`?"},
    {"read_csv", "did you mean `scan_csv`?"},
    {"read_parquet", "did you mean `scan_parquet`?"},
    {"scan_ndjson read_ndjson", "did you mean `scan_jsonl`?"},
    {"DataFrame LazyFrame", "did you mean `frame`?"},
    {"lag", "did you mean `shift`?"},
    {"exclude", "did you mean `drop`?"},
    {"to_uppercase str_to_uppercase upper", "did you mean `str_upper`?"},
    {"to_lowercase str_to_lowercase lower", "did you mean `str_lower`?"},
    {"replace replace_strict", "use `recode` for whole values, or `str_replace` within strings"},
    {"join merge", "the kind is in the name, as in inner_join(other, \"key\") or left_join(other, \"key\")"},
    {"when then otherwise", "write if_else(test, a, b)"},
    {"collect lazy show", "leave it out: the last expression of a plan is its result"},
    {"write write_csv write_parquet sink_csv sink_parquet sink_ndjson",
     "name the output with -o PATH, or `path` under [output] in a job file"},
    {"group_by_dynamic resample", "write group_by([\"key\", col(\"time\").truncate(\"1m\")])"},
    {"with_row_index", "write with_columns(index=row_number() - 1)"},
    {"sort_by", "sort the frame first, or pass order_by= to `over`"},
    {"clip", "write min_horizontal(max_horizontal(x, least), most)"},
    {"pct_change", "write x / x.shift() - 1"},
    {"timedelta", "write duration(\"1d\")"},
    {"to_date to_datetime", "write .cast(\"date\"), or .strptime(format)"},
    {NULL, NULL},
};

static const entry KEYWORDS[] = {
    {"left_on right_on", "pair the keys, as in [(\"left\", \"right\")]"},
    {"how", "the kind of a join is in its name, as in left_join"},
    {"maintain_order", "sort the result where its order matters"},
    {"nulls_last", "null is smallest, so sort by [x.is_null(), x]"},
    {"reverse ascending", "did you mean `descending`?"},
    {"has_header", "did you mean `header`?"},
    {"sep delimiter", "did you mean `separator`?"},
    {"schema_overrides dtypes dtype", "did you mean `schema`?"},
    {"include_file_paths", "did you mean `file_column`?"},
    {"ignore_errors", "rejects=\"bad.csv\" sets unreadable rows aside"},
    {"try_parse_dates infer_schema_length hive_partitioning", "leave it out, since that is detected"},
    {"fill_null.strategy", "use forward_fill()"},
    {"group_by_bar.by group_by_bar.group_by", "write group_by([\"key\", col(\"time\").truncate(\"1m\")])"},
    {"weeks days hours minutes seconds", "write duration(\"1d12h\")"},
    {NULL, NULL},
};

static bool matches(sw_str listed, const char *function, sw_str word)
{
    const char *dot = memchr(listed.data, '.', listed.size);
    if (!dot)
        return sw_str_equal(listed, word);
    const size_t size = (size_t)(dot - listed.data);
    return sw_str_equal((sw_str){listed.data, size}, sw_str_of(function)) &&
           sw_str_equal((sw_str){dot + 1, listed.size - size - 1}, word);
}

static const char *look_up(const entry *table, const char *function, sw_str word)
{
    for (; table->words; table++) {
        for (const char *at = table->words; *at; at += *at == ' ') {
            const sw_str listed = {at, strcspn(at, " ")};
            if (matches(listed, function, word))
                return table->advice;
            at += listed.size;
        }
    }
    return NULL;
}

const char *sw_advice_for_word(sw_str word)
{
    return look_up(WORDS, "", word);
}

const char *sw_advice_for_function(const char *name)
{
    return look_up(FUNCTIONS, "", sw_str_of(name));
}

const char *sw_advice_for_keyword(const char *function, const char *keyword)
{
    return look_up(KEYWORDS, function, sw_str_of(keyword));
}
