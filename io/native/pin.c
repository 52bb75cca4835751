#include "io/native/pin.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/publish/claim.h"
#include "io/publish/fs.h"

#define MARK ".until-"

struct sw_pin {
    sw_ctx *ctx;
    const char *data, *readers;
    int fd;
    void *mapping; /* Keeps the claim alive without a descriptor, of which a scan may have few. */
};

/* The same rule for a reader and a writer. If the table has lost its `readers`, nobody holds a claim. */
static bool is_read_before(const char *readers, uint64_t version)
{
    const int fd = open(readers, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT;
    const bool claimed = sw_is_claimed(fd, 0, version);
    close(fd);
    return claimed;
}

static sw_status remove_if_unread(void *arg, const char *name, bool is_directory)
{
    const sw_pin *pin = arg;
    const char *mark = strstr(name, SW_TABLE_FILE_ENDING MARK);
    char path[PATH_MAX];
    if (is_directory || !mark || snprintf(path, sizeof path, "%s/%s", pin->data, name) >= (int)sizeof path)
        return SW_OK;
    mark += strlen(SW_TABLE_FILE_ENDING);
    if (is_read_before(pin->readers, strtoull(mark + strlen(MARK), NULL, 10)))
        return SW_OK;
    char *cut = path + strlen(path) - strlen(mark);
    *cut = '\0';
    sw_try_remove(pin->ctx, path);
    *cut = MARK[0];
    sw_try_remove(pin->ctx, path);
    return SW_OK;
}

static void release_pin(void *arg)
{
    sw_pin *pin = arg;
    if (pin->fd >= 0)
        close(pin->fd);
    if (pin->mapping) {
        munmap(pin->mapping, 1);
        sw_try_each_entry(pin->ctx, pin->data, remove_if_unread, pin);
    }
}

static sw_pin *describe(sw_heap *heap, const char *table)
{
    sw_pin *pin = SW_NEW(heap, sw_pin, 1);
    if (!pin)
        return NULL;
    *pin = (sw_pin){.ctx = sw_heap_ctx(heap), .fd = -1};
    pin->data = sw_path_join(heap, table, SW_TABLE_DATA);
    pin->readers = sw_path_join(heap, table, SW_TABLE_READERS);
    return pin->data && pin->readers ? pin : NULL;
}

sw_pin *sw_pin_new(sw_heap *heap, const char *table)
{
    sw_pin *pin = describe(heap, table);
    if (!pin || sw_heap_defer(heap, release_pin, pin) != SW_OK)
        return NULL;
    int error = sw_intercept(pin->ctx, (sw_seam_call){.kind = SW_CALL_OPEN, .path = pin->readers});
    if (!error) {
        pin->fd = open(pin->readers, O_RDONLY | O_CLOEXEC);
        error = pin->fd < 0 ? errno : sw_claim(pin->fd, 0, 0);
    }
    /* A copy that dropped empty files, or one on a filesystem without locks, can still be read. */
    if (!error || error == ENOENT || error == ENOTDIR || error == ENOLCK)
        return pin;
    sw_fail_errno(pin->ctx, error, "open", pin->readers);
    return NULL;
}

sw_status sw_pin_narrow(sw_pin *pin, uint64_t version)
{
    if (pin->fd < 0)
        return SW_OK;
    sw_unclaim(pin->fd, 0, version);
    sw_unclaim(pin->fd, version + 1, 0);
    void *mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, pin->fd, 0);
    if (mapping == MAP_FAILED)
        return sw_fail_errno(pin->ctx, errno, "open", pin->readers);
    pin->mapping = mapping;
    close(pin->fd);
    pin->fd = -1;
    return SW_OK;
}

void sw_table_remove_file(sw_ctx *ctx, const char *table, uint64_t number)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, SW_TABLE_FILE_PATH, table, number) < (int)sizeof path)
        sw_try_remove(ctx, path);
}

typedef struct {
    sw_pin *table;
    sw_buffer found, spared; /* File numbers. Spared are those that are live, or marked already. */
} survey;

static sw_status note_entry(void *arg, const char *name, bool is_directory)
{
    survey *at = arg;
    char *ending = NULL;
    const uint64_t number = strtoull(name, &ending, 10);
    if (ending == name || is_directory)
        return SW_OK;
    if (strcmp(ending, SW_TABLE_FILE_ENDING) == 0)
        return sw_buffer_append(&at->found, &number, sizeof number);
    if (!strstr(ending, MARK))
        return SW_OK;
    SW_TRY(sw_buffer_append(&at->spared, &number, sizeof number));
    return remove_if_unread(at->table, name, false);
}

static int compare_numbers(const void *a, const void *b)
{
    const uint64_t left = sw_load64(a), right = sw_load64(b);
    return (left > right) - (left < right);
}

static sw_status retire(sw_heap *heap, const char *table, const sw_manifest *current, bool is_synced)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    survey at = {describe(heap, table), {.heap = heap}, {.heap = heap}};
    SW_NEED(ctx, at.table);
    if (sw_path_kind_of(at.table->data) != SW_PATH_DIRECTORY)
        return SW_OK;
    SW_TRY(sw_buffer_reserve(&at.spared, (size_t)current->file_count * sizeof(uint64_t)));
    for (int file = 0; file < current->file_count; file++)
        SW_TRY(sw_buffer_append(&at.spared, &current->files[file].number, sizeof(uint64_t)));
    SW_TRY(sw_each_entry(ctx, at.table->data, note_entry, &at));
    const size_t spared_count = at.spared.size / sizeof(uint64_t);
    qsort(at.spared.data, spared_count, sizeof(uint64_t), compare_numbers);

    const bool has_old_readers = is_read_before(at.table->readers, current->version);
    for (size_t offset = 0; offset < at.found.size; offset += sizeof(uint64_t)) {
        const uint64_t number = sw_load64(at.found.data + offset);
        if (bsearch(&number, at.spared.data, spared_count, sizeof number, compare_numbers))
            continue;
        SW_TRY(sw_check(ctx));
        if (!is_synced)
            SW_TRY(sw_sync_path(ctx, table));
        is_synced = true;
        const char *path = sw_table_file_path(heap, table, number);
        const char *mark = path ? sw_format(heap, "%s" MARK "%" PRIu64, path, current->version) : NULL;
        SW_NEED(ctx, mark);
        /* A number that no manifest has reached is from a commit that died. */
        if (has_old_readers && number < current->next_number)
            SW_TRY(sw_create_empty_file(ctx, mark, 0444));
        else
            sw_try_remove(ctx, path);
    }
    /* The last reader may have left before it could see the marks. */
    if (has_old_readers)
        sw_try_each_entry(ctx, at.table->data, remove_if_unread, at.table);
    return SW_OK;
}

sw_status sw_table_retire_files(sw_ctx *ctx, const char *table, const sw_manifest *current, bool is_synced)
{
    sw_heap *heap = sw_heap_new(ctx->run);
    SW_NEED(ctx, heap);
    const sw_status status = retire(heap, table, current, is_synced);
    sw_heap_free(heap);
    return status;
}
