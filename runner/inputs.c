#include "runner/inputs.h"

#include <limits.h>
#include <stdlib.h>

char *sw_real_path(sw_heap *heap, const char *path)
{
    char start[PATH_MAX], real[PATH_MAX];
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    /* Drops one name after another from the end, until what is left exists. */
    for (size_t kept = size; kept < sizeof start; kept--) {
        if (kept > 0 && kept < size && path[kept - 1] != '/')
            continue;
        memcpy(start, path, kept);
        start[kept] = '\0';
        if (realpath(kept ? start : ".", real)) {
            const char *slash = kept < size && strcmp(real, "/") != 0 ? "/" : "";
            return sw_format(heap, "%s%s%.*s", real, slash, (int)(size - kept), path + kept);
        }
        if (!kept)
            break;
    }
    return sw_copy_text(heap, path, size);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_within(const char *path, const char *root)
{
    return starts_with(path, root) && (path[strlen(root)] == '\0' || path[strlen(root)] == '/');
}

static sw_status lies_in_output(sw_heap *heap, const char *path, const char *real_output, bool *inside)
{
    sw_heap *scratch = sw_heap_new(heap);
    const char *real = scratch ? sw_real_path(scratch, path) : NULL;
    SW_NEED(sw_heap_ctx(heap), real);
    *inside = strcmp(path, "-") != 0 && is_within(real, real_output);
    sw_heap_free(scratch);
    return SW_OK;
}

static sw_status gather_source(sw_inputs *inputs, const sw_source *source, const char *real_output)
{
    bool inside = false;
    for (int i = 0; i < source->options.path_count; i++) {
        SW_TRY(lies_in_output(inputs->heap, source->options.paths[i], real_output, &inside));
        inputs->reads_output |= inside;
    }
    for (int i = 0; i < source->directory_count; i++) {
        SW_TRY(lies_in_output(inputs->heap, source->directories[i], real_output, &inside));
        if (!inside)
            inputs->directories[inputs->directory_count++] = source->directories[i];
    }
    for (int i = 0; i < source->file_count; i++) {
        const sw_input_file *file = &source->files[i];
        SW_TRY(lies_in_output(inputs->heap, file->path, real_output, &inside));
        inputs->reads_output |= inside;
        inputs->has_pipe |= file->is_pipe;
        if (!inside)
            inputs->files[inputs->file_count++] = file;
    }
    return SW_OK;
}

sw_status sw_inputs_gather(sw_inputs *inputs, const sw_plan *plan, const char *output)
{
    size_t files = 0, directories = 0;
    const sw_source *source = NULL;
    for (int i = 0; (source = sw_plan_source(plan, i)); i++) {
        files += (size_t)source->file_count;
        directories += (size_t)source->directory_count;
    }
    inputs->files = SW_NEW(inputs->heap, const sw_input_file *, files);
    inputs->directories = SW_NEW(inputs->heap, const char *, directories);
    const char *real_output = sw_real_path(inputs->heap, output);
    SW_NEED(sw_heap_ctx(inputs->heap), inputs->files && inputs->directories && real_output);
    for (int i = 0; (source = sw_plan_source(plan, i)); i++)
        SW_TRY(gather_source(inputs, source, real_output));
    return SW_OK;
}

sw_status sw_plan_may_read(sw_heap *heap, const sw_plan *plan, const char *prefix, bool *may)
{
    *may = false;
    const sw_source *source = NULL;
    for (int i = 0; (source = sw_plan_source(plan, i)); i++) {
        for (int p = 0; p < source->options.path_count; p++) {
            const char *path = source->options.paths[p];
            const char *fixed = sw_copy_text(heap, path, strcspn(path, "*?[{"));
            const char *real = fixed ? sw_real_path(heap, fixed) : NULL;
            SW_NEED(sw_heap_ctx(heap), real);
            *may |= starts_with(real, prefix) || starts_with(prefix, real);
        }
    }
    return SW_OK;
}
