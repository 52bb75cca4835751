/* Turns the arguments of a scan into a source. */
#include "planner/bind/sources.h"

#include "io/publish/fs.h"

bool sw_term_is_scan(const sw_term *term)
{
    return term->callee && term->callee->method && strncmp(term->callee->name, "scan", strlen("scan")) == 0;
}

/* A relative path starts from the script's directory. */
static const char *path_of(sw_binder *binder, const sw_term *term)
{
    const char *path = sw_text_of(binder, term, "a path"), *directory = binder->script->directory;
    if (!path || !*path)
        return path ? SW_REFUSE(binder, term, "the path is empty") : NULL;
    if (strncmp(path + strcspn(path, ":/"), "://", 3) == 0)
        return SW_REFUSE(binder, term,
                         "\"%s\" is a URL, and Spillway reads only files; download or mount it first",
                         SW_SHOWN(path));
    if (!directory || *path == '/' || strcmp(path, "-") == 0)
        return path;
    size_t kept = strlen(directory);
    for (int step = 0; step < binder->script->real_steps && strncmp(path, "../", 3) == 0; step++, path += 3) {
        const char *slash = memrchr(directory, '/', kept - (kept > 0));
        kept = slash ? (size_t)(slash - directory) + 1 : 0;
    }
    const char *joint = kept && directory[kept - 1] != '/' ? "/" : "";
    return sw_format(binder->heap, "%.*s%s%s", (int)kept, directory, joint, path);
}

static sw_status get_paths(const sw_call *call, sw_scan_options *options)
{
    const sw_terms terms = sw_arg_items(call, "path");
    if (!terms.count)
        return SW_MISTAKE(call->binder, call->args[0], "%s needs at least one path", call->name);
    const char **paths = SW_NEW(call->heap, const char *, terms.count);
    SW_NEED(call->binder->ctx, paths);
    for (int i = 0; i < terms.count; i++)
        SW_NEED(call->binder->ctx, paths[i] = sw_map_path(call->heap, call->binder->sources->path_map,
                                                          path_of(call->binder, terms.items[i])));
    options->paths = paths;
    options->path_count = terms.count;
    return SW_OK;
}

static sw_status get_schema(const sw_call *call, sw_scan_options *options)
{
    sw_terms pairs;
    SW_TRY(sw_get_dict(call, "schema", &pairs));
    if (!pairs.count)
        return SW_OK;
    sw_schema *schema = sw_schema_new(call->heap);
    SW_NEED(call->binder->ctx, schema);
    for (int i = 0; i < pairs.count; i += 2) {
        const char *name = sw_text_of(call->binder, pairs.items[i], "the name of a column");
        sw_type type;
        SW_NEED(call->binder->ctx, name);
        SW_TRY(sw_type_of(call->binder, pairs.items[i + 1], &type));
        SW_TRY(sw_add_output(schema, name, type));
    }
    options->given = schema;
    return SW_OK;
}

static sw_status get_optional_text(const sw_call *call, const char *parameter, const char **text)
{
    if (sw_has_arg(call, parameter))
        SW_NEED(call->binder->ctx, *text = sw_get_text(call, parameter));
    return SW_OK;
}

static sw_status get_optional_count(const sw_call *call, const char *parameter, bool *has, int64_t *count)
{
    *has = sw_has_arg(call, parameter);
    return *has ? sw_get_int(call, parameter, 0, count) : SW_OK;
}

static sw_status get_separator(const sw_call *call, sw_scan_options *options)
{
    const char *text = NULL;
    SW_TRY(get_optional_text(call, "separator", &text));
    if (text && (strlen(text) != 1 || strchr("\"\r\n", *text)))
        return SW_MISTAKE(
            call->binder, sw_arg(call, "separator"),
            "a separator is one ASCII character, such as \";\" or \"\\t\", and no quote or line end");
    options->separator = (char)(text ? *text : 0);
    return SW_OK;
}

static sw_status get_null_values(const sw_call *call, sw_scan_options *options)
{
    options->has_null_values = sw_has_arg(call, "null_values");
    if (!options->has_null_values)
        return SW_OK;
    const sw_terms terms = sw_arg_items(call, "null_values");
    const char **values = SW_NEW(call->heap, const char *, terms.count);
    SW_NEED(call->binder->ctx, values);
    for (int i = 0; i < terms.count; i++)
        SW_NEED(call->binder->ctx,
                values[i] = sw_text_of(call->binder, terms.items[i], "each of `null_values`"));
    options->null_values = values;
    options->null_value_count = terms.count;
    return SW_OK;
}

static sw_status get_text_options(const sw_call *call, sw_scan_options *options)
{
    bool header = true;
    if (sw_has_arg(call, "header"))
        SW_TRY(sw_get_bool(call, "header", &header));
    options->no_header = !header;
    options->has_decimal_comma = sw_has_arg(call, "decimal_comma");
    if (options->has_decimal_comma)
        SW_TRY(sw_get_bool(call, "decimal_comma", &options->decimal_comma));
    if (sw_has_arg(call, "rejects"))
        SW_NEED(call->binder->ctx, options->rejects = path_of(call->binder, sw_arg(call, "rejects")));
    SW_TRY(get_optional_count(call, "max_rejects", &options->has_max_rejects, &options->max_rejects));
    if (options->has_max_rejects && !options->rejects)
        return SW_MISTAKE(call->binder, sw_arg(call, "max_rejects"),
                          "max_rejects needs a file: add rejects=\"bad.csv\"");
    SW_TRY(get_optional_count(call, "skip_rows", &options->has_skip_rows, &options->skip_rows));
    SW_TRY(get_optional_text(call, "date_format", &options->date_format));
    SW_TRY(get_optional_text(call, "encoding", &options->encoding));
    SW_TRY(get_separator(call, options));
    return get_null_values(call, options);
}

static sw_status get_options(const sw_call *call, sw_names column_names, sw_scan_options *options)
{
    const char *format = strchr(call->name, '_');
    options->format = format ? sw_format_named(format + 1) : NULL;
    options->guessed = call->term->callee->compiled_schema;
    options->names_in_plan = column_names.items;
    options->name_count = column_names.count;
    SW_TRY(get_paths(call, options));
    SW_TRY(get_schema(call, options));
    SW_TRY(get_optional_text(call, "file_column", &options->file_column));
    SW_TRY(sw_get_bool(call, "missing_ok", &options->missing_ok));
    if (options->missing_ok && !options->given)
        return SW_MISTAKE(
            call->binder, sw_arg(call, "missing_ok"),
            "missing_ok needs schema={\"name\": \"type\"}, to give the columns when there is no file");
    return get_text_options(call, options);
}

static bool reads_standard_input(const sw_scan_options *options)
{
    for (int i = 0; i < options->path_count; i++)
        if (strcmp(options->paths[i], "-") == 0)
            return true;
    return false;
}

/* Two scans cannot share a pipe or a file of rejects. */
static sw_status check_alone(const sw_sources *sources, const sw_call *call, const sw_scan_options *options)
{
    const bool reads_input = reads_standard_input(options);
    sw_source *const *others = (sw_source *const *)sources->listed.data;
    for (size_t i = 0; (reads_input || options->rejects) && i < sources->listed.size / sizeof *others; i++) {
        const sw_scan_options *other = &others[i]->options;
        if (reads_input && reads_standard_input(other))
            return SW_MISTAKE(
                call->binder, call->term,
                "two scans read standard input; write rows = scan(...) once, and use rows twice");
        if (options->rejects && other->rejects && strcmp(options->rejects, other->rejects) == 0)
            return SW_MISTAKE(call->binder, sw_arg(call, "rejects"),
                              "two scans write their rejects to one file; give each its own");
    }
    return SW_OK;
}

static sw_status add_source(sw_sources *sources, const sw_term *scan)
{
    sw_binder *binder = &sources->binder;
    sw_call call;
    sw_scan_options options = {0};
    SW_TRY(sw_sources_survey(sources));
    SW_TRY(sw_call_match(binder, scan, &call));
    SW_TRY(get_options(&call, sources->names_in_plan, &options));
    SW_TRY(check_alone(sources, &call, &options));
    sw_source *source = sw_source_list(binder->heap, &options);
    SW_NEED(binder->ctx, source);
    SW_TRY(sw_prune_partitions(sources, &call, source));
    SW_TRY(sw_buffer_append(&sources->listed, &source, sizeof source));
    return sw_word_map_put(&sources->by_term, scan->id, source);
}

sw_source *sw_source_of(sw_binder *binder, const sw_term *scan)
{
    sw_sources *sources = binder->sources;
    if (!sw_word_map_get(&sources->by_term, scan->id)) {
        sources->binder.located = false;
        if (add_source(sources, scan) != SW_OK) {
            sw_add_place(&sources->binder, scan);
            binder->located = true;
        }
    }
    return sw_word_map_get(&sources->by_term, scan->id);
}

sw_status sw_look_for_late_columns(sw_sources *sources)
{
    for (size_t i = 0; sources && i < sources->listed.size / sizeof(sw_source *); i++) {
        sw_source *source = ((sw_source **)sources->listed.data)[i];
        bool found = false;
        if (source->schema && source->format && source->format->find_late_columns)
            SW_TRY(source->format->find_late_columns(source, &found));
        if (found)
            return sw_fail(source->ctx, SW_RESTART, "an input has more columns than its first rows show");
    }
    return SW_OK;
}
