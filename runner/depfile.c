/* Each input is a prerequisite of the output, and also a target without a recipe. If it is removed, Make
 * then rebuilds the output and does not stop for lack of a rule. */
#include "runner/depfile.h"

#include <pthread.h>
#include <sys/stat.h>

#include "io/publish/draft.h"
#include "io/publish/fs.h"

struct sw_depfile {
    sw_draft *draft;
    pthread_mutex_t lock;
};

/* Stands in for a pipe and for a name that Make cannot spell. It is no file, so Make always rebuilds. */
static const char ALWAYS[] = ".spillway-always";

sw_depfile *sw_depfile_new(sw_heap *heap, const char *path)
{
    sw_depfile *depfile = SW_NEW(heap, sw_depfile, 1);
    if (!depfile)
        return NULL;
    *depfile = (sw_depfile){sw_draft_new(heap, path), PTHREAD_MUTEX_INITIALIZER};
    return depfile->draft ? depfile : NULL;
}

static bool is_plain_directory(const char *path)
{
    struct stat status;
    return strcmp(sw_path_name(path), "..") != 0 && lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Make matches names as text, so "jobs/../out/t.swt/" must become "out/t.swt". NULL on failure. */
static const char *simplify(sw_heap *heap, const char *path)
{
    char *simple = sw_new(heap, strlen(path) + 2);
    if (!simple)
        return NULL;
    const size_t root = *path == '/';
    size_t size = root;
    memcpy(simple, path, root);
    for (size_t length = 0; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        const sw_str name = {path, length};
        if (sw_str_equal(name, sw_str_of("..")) && size > root && is_plain_directory(simple)) {
            const char *slash = strrchr(simple, '/');
            size = slash ? SW_MAX((size_t)(slash - simple), root) : 0;
        } else if (length && !sw_str_equal(name, sw_str_of("."))) {
            if (size > root)
                simple[size++] = '/';
            memcpy(simple + size, path, length);
            size += length;
        }
        simple[size] = '\0';
    }
    return size ? simple : ".";
}

/* Make takes "a(b)" for a member of an archive, "~a" for a home directory, and ".IGNORE" for an order. */
static bool can_spell(const char *path)
{
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\\' || *at == ';' || *at == '|')
            return false;
    const char *open = strrchr(path, '(');
    const bool unbalanced = open && !strchr(open, ')');
    const bool special = path[0] == '.' && path[1] >= 'A' && path[1] <= 'Z' && !strchr(path, '/');
    return !unbalanced && !special && path[0] != '~' && !strchr(") &", path[strlen(path) - 1]);
}

static sw_status append_name(sw_buffer *out, const char *path, bool is_target)
{
    /* These would start a directive. Make drops the "./" again. */
    if (!strpbrk(path, "./"))
        SW_TRY(sw_buffer_printf(out, "./"));
    for (const char *at = path; *at; at++) {
        if (*at == '=')
            SW_TRY(sw_buffer_printf(out, "$(strip =)"));
        else if (*at == '$')
            SW_TRY(sw_buffer_printf(out, "$$"));
        else if (strchr(" #:*?[", *at) || (*at == '%' && is_target))
            SW_TRY(sw_buffer_printf(out, "\\%c", *at));
        else
            SW_TRY(sw_buffer_append(out, at, 1));
    }
    return SW_OK;
}

typedef struct {
    sw_buffer prerequisites, empty_rules;
} rules;

static sw_status add_input(rules *text, const char *path)
{
    if (!path)
        return SW_OK;
    sw_heap *scratch = sw_heap_new(text->prerequisites.heap);
    const char *name = scratch ? simplify(scratch, path) : NULL;
    SW_NEED(sw_heap_ctx(text->prerequisites.heap), name);
    name = can_spell(name) ? name : ALWAYS;
    SW_TRY(sw_buffer_printf(&text->prerequisites, " \\\n  "));
    SW_TRY(append_name(&text->prerequisites, name, false));
    SW_TRY(append_name(&text->empty_rules, name, true));
    sw_heap_free(scratch);
    return sw_buffer_printf(&text->empty_rules, ":\n");
}

static sw_status make_rules(rules *text, const sw_job *job, const sw_inputs *inputs)
{
    sw_heap *heap = text->prerequisites.heap;
    const char *target = simplify(heap, job->output.path);
    SW_NEED(sw_heap_ctx(heap), target);
    if (!can_spell(target))
        return sw_fail(sw_heap_ctx(heap), SW_PLAN, "Make cannot name %s as a target; rename the output",
                       job->output.path);
    SW_TRY(append_name(&text->prerequisites, target, true));
    SW_TRY(sw_buffer_printf(&text->prerequisites, ":"));
    SW_TRY(add_input(text, job->job_file));
    SW_TRY(add_input(text, job->plan_path));
    for (int i = 0; i < inputs->directory_count; i++)
        SW_TRY(add_input(text, inputs->directories[i]));
    for (int i = 0; i < inputs->file_count; i++)
        SW_TRY(add_input(text, inputs->files[i]->is_pipe ? ALWAYS : inputs->files[i]->path));
    SW_TRY(sw_buffer_printf(&text->prerequisites, "\n"));
    return text->empty_rules.size
               ? sw_buffer_append(&text->prerequisites, text->empty_rules.data, text->empty_rules.size)
               : SW_OK;
}

sw_status sw_depfile_add(sw_depfile *depfile, sw_ctx *ctx, const sw_job *job, const sw_inputs *inputs)
{
    sw_heap *heap = sw_heap_new(ctx->run);
    SW_NEED(ctx, heap);
    rules text = {{.heap = heap}, {.heap = heap}};
    SW_TRY(make_rules(&text, job, inputs));

    sw_file *file = depfile->draft->file;
    pthread_mutex_lock(&depfile->lock);
    const sw_status status = sw_file_write(file, text.prerequisites.data, text.prerequisites.size);
    pthread_mutex_unlock(&depfile->lock);
    sw_heap_free(heap);
    return status == SW_OK ? SW_OK : sw_fail(ctx, status, "%s", file->ctx->message);
}

sw_status sw_depfile_publish(sw_depfile *depfile)
{
    return sw_draft_publish(depfile->draft);
}
