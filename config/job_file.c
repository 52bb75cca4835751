/* Reads a job file into a config. inih parses; this file feeds it lines, so that it knows their numbers. */
#include <ini.h>
#include <pthread.h>
#include <strings.h>

#include "config/config.h"
#include "config/units.h"
#include "core/text.h"
#include "io/file.h"

typedef struct {
    sw_config *config;
    sw_ctx *ctx;
    const char *next;
    int line;
    int *line_of_setting; /* 0 until the file has named it. */
} reader;

/* Debian's inih keeps its options in variables. An indented key is a key, and no line is cut short. */
static void set_inih_options(void)
{
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    ini_use_stack = false;
    ini_allow_realloc = false;
    ini_initial_alloc = ini_max_line = SW_JOB_FILE_BYTES_MAX + 3;
}

static char *next_line(char *line, int capacity, void *arg)
{
    reader *file = arg;
    if (!*file->next)
        return NULL;
    const size_t size = SW_MIN(strcspn(file->next, "\r\n"), (size_t)capacity - 1);
    memcpy(line, file->next, size);
    line[size] = '\0';
    file->next += size;
    file->next += *file->next == '\r';
    file->next += *file->next == '\n';
    file->line++;
    return line;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* inih would also cut inside quotes. "#5", "#fff" and a lone ";" are values. */
static sw_str without_comment(const char *value)
{
    const char *at = value;
    for (; *at; at = sw_skip_quoted(at) + 1) {
        const bool after_blank = at > value && is_blank(at[-1]);
        const bool set_apart = (at == value || after_blank) && is_blank(at[1]);
        if ((*at == ';' && after_blank) || ((*at == '#' || *at == ';') && set_apart))
            break;
    }
    return sw_trim_spaces((sw_str){value, (size_t)(at - value)});
}

static sw_status refuse(reader *file, const char *mistake)
{
    SW_NEED(file->ctx, mistake);
    return sw_fail(file->ctx, SW_PLAN, "%s:%d: %s", file->config->file, file->line, mistake);
}

static sw_status refuse_unknown(reader *file, const char *section, const char *key)
{
    sw_heap *heap = file->config->heap;
    sw_suggestion near_section = {.wanted = section}, near_key = {.wanted = key};
    const sw_setting *elsewhere = NULL;
    bool section_is_known = !*section;
    sw_suggest(&near_section, "params");
    for (int i = 0; i < sw_setting_count; i++) {
        const sw_setting *setting = &sw_setting_table[i];
        section_is_known |= strcasecmp(setting->section, section) == 0;
        sw_suggest(&near_section, setting->section);
        sw_suggest(&near_key, setting->key);
        if (near_key.best == setting->key || (setting->flag && sw_names_alike(setting->flag, key)))
            elsewhere = setting;
    }
    if (!section_is_known && near_section.best)
        return refuse(
            file, sw_format(heap, "unknown section [%s]; did you mean [%s]?", section, near_section.best));
    if (!section_is_known)
        return refuse(file, sw_format(heap, "unknown section [%s]; see `spillway help job`", section));

    const sw_excerpt_text name = sw_excerpt(sw_str_of(key));
    const char *where = *section ? sw_format(heap, "in [%s]", section) : "before any section";
    SW_NEED(file->ctx, where);
    if (!elsewhere)
        return refuse(file,
                      sw_format(heap, "unknown key \"%s\" %s; see `spillway help job`", name.text, where));
    return refuse(file, sw_format(heap, "unknown key \"%s\" %s; did you mean \"%s\" in [%s]?", name.text,
                                  where, elsewhere->key, elsewhere->section));
}

static sw_status refuse_repeat(reader *file, const char *key, int first_line)
{
    return refuse(
        file, sw_format(file->config->heap, "\"%s\" is repeated; it was set on line %d", key, first_line));
}

static sw_status take_param(reader *file, sw_config_entry entry)
{
    sw_config *config = file->config;
    if (!sw_is_param_name(entry.name))
        return refuse(file,
                      sw_format(config->heap, "\"%s\" cannot name a parameter; use letters, digits and _",
                                sw_excerpt(sw_str_of(entry.name)).text));
    for (int i = 0; i < config->param_count; i++) {
        const sw_config_entry *earlier = &config->params[i];
        if (earlier->origin == SW_FROM_FILE && strcmp(earlier->name, entry.name) == 0)
            return refuse_repeat(file, entry.name, earlier->line);
    }
    return sw_config_set_param(config, entry);
}

static const char *copy_trimmed(sw_heap *heap, const char *text)
{
    const sw_str trimmed = sw_trim_spaces(sw_str_of(text));
    return sw_copy_text(heap, trimmed.data, trimmed.size);
}

static sw_status take_pair(reader *file, const char *section, const char *key, const char *value)
{
    sw_heap *heap = file->config->heap;
    const sw_str text = sw_unquote(without_comment(value));
    section = copy_trimmed(heap, section);
    key = copy_trimmed(heap, key);
    const sw_config_entry entry = {key, sw_copy_text(heap, text.data, text.size), SW_FROM_FILE, file->line};
    SW_NEED(file->ctx, section && key && entry.text);

    if (strcasecmp(section, "params") == 0)
        return take_param(file, entry);
    const sw_setting *setting = sw_setting_named(section, key);
    if (!setting)
        return refuse_unknown(file, section, key);
    int *first_line = &file->line_of_setting[setting - sw_setting_table];
    if (*first_line)
        return refuse_repeat(file, setting->key, *first_line);
    *first_line = file->line;
    return sw_config_set(file->config, setting, entry);
}

static int on_pair(void *file, const char *section, const char *key, const char *value)
{
    return take_pair(file, section, key, value ? value : "") == SW_OK;
}

sw_status sw_config_read_file(sw_config *config, const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_inih_options);

    sw_ctx *ctx = sw_heap_ctx(config->heap);
    sw_buffer text = {.heap = config->heap};
    SW_TRY(sw_file_slurp(path, SW_JOB_FILE_BYTES_MAX, SW_PLAN, &text));
    if (strlen(text.data) != text.size)
        return sw_fail(ctx, SW_PLAN, "%s:1: the job file is not UTF-8 text; save it as UTF-8", path);

    config->file = sw_format(config->heap, "%s", path);
    reader file = {config, ctx, text.data, 0, SW_NEW(config->heap, int, sw_setting_count)};
    SW_NEED(ctx, config->file && file.line_of_setting);
    if (ini_parse_stream(next_line, &file, on_pair, &file) != 0)
        return refuse(&file, "expected `key = value` on one line, a [section] or a # comment");
    return SW_OK;
}
