#include "runner/output/ledger.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/publish/fs.h"

static const char ATTRIBUTE[] = "user.spillway.commits";
static const char MAGIC[8] = {'S', 'W', 'L', 'E', 'D', 'G', 'R', '1'}; /* Ends in the format's version. */
enum {
    HEADER_BYTES = 16,          /* The magic, and a checksum of the entries. */
    ATTRIBUTE_BYTES_MAX = 3072, /* ext4 has one block for all attributes of a file. */
};

uint64_t sw_ledger_owner(const char *key)
{
    const uint64_t hash = XXH3_64bits(key, strlen(key));
    return hash ? hash : 1;
}

uint64_t sw_file_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    const char *name = sw_path_name(path);
    const int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return XXH3_64bits_withSeed(facts, sizeof facts, XXH3_64bits(name, strlen(name)));
}

static size_t size_of(const sw_ledger_entry *entry)
{
    return sizeof *entry + sw_round_up(entry->partitions_size, 8);
}

sw_ledger_entry *sw_ledger_next(const sw_ledger *ledger, const sw_ledger_entry *entry)
{
    const size_t at =
        entry ? (size_t)((const char *)entry - ledger->bytes.data) + size_of(entry) : HEADER_BYTES;
    if (at + sizeof *entry > ledger->bytes.size)
        return NULL;
    sw_ledger_entry *next = (sw_ledger_entry *)(ledger->bytes.data + at);
    return size_of(next) <= ledger->bytes.size - at ? next : NULL;
}

sw_ledger_entry *sw_ledger_find(const sw_ledger *ledger, uint64_t owner)
{
    sw_ledger_entry *entry = sw_ledger_next(ledger, NULL);
    while (entry && entry->owner != owner)
        entry = sw_ledger_next(ledger, entry);
    return entry;
}

void sw_ledger_forget(sw_ledger *ledger, uint64_t owner)
{
    sw_ledger_entry *entry = sw_ledger_find(ledger, owner);
    if (!entry)
        return;
    const size_t size = size_of(entry);
    const char *after = (char *)entry + size;
    memmove(entry, after, (size_t)(ledger->bytes.data + ledger->bytes.size - after));
    ledger->bytes.size -= size;
}

static sw_status reserve(sw_ledger *ledger, sw_ctx *ctx, size_t extra)
{
    const sw_status status = sw_buffer_reserve(&ledger->bytes, extra);
    return status == SW_OK ? SW_OK : sw_fail(ctx, status, "%s", sw_heap_ctx(ledger->bytes.heap)->message);
}

sw_status sw_ledger_clear(sw_ledger *ledger, sw_ctx *ctx)
{
    ledger->bytes.size = 0;
    SW_TRY(reserve(ledger, ctx, ATTRIBUTE_BYTES_MAX));
    ledger->bytes.size = HEADER_BYTES;
    return SW_OK;
}

sw_status sw_ledger_reserve(sw_ledger *ledger, sw_ctx *ctx, size_t partitions_size)
{
    return reserve(ledger, ctx, sizeof(sw_ledger_entry) + sw_round_up(partitions_size, 8));
}

void sw_ledger_add(sw_ledger *ledger, sw_ledger_entry entry, sw_str partitions)
{
    entry.partitions_size = (uint32_t)partitions.size;
    char *at = memset(ledger->bytes.data + ledger->bytes.size, 0, size_of(&entry));
    memcpy(at, &entry, sizeof entry);
    memcpy(at + sizeof entry, partitions.data, partitions.size);
    ledger->bytes.size += size_of(&entry);
}

static uint64_t checksum(const sw_buffer *bytes)
{
    return XXH3_64bits(bytes->data + HEADER_BYTES, bytes->size - HEADER_BYTES);
}

static sw_status read_sidecar(sw_ledger *ledger, sw_heap *heap)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    sw_file *file = sw_file_open(heap, ledger->sidecar, O_RDONLY);
    SW_NEED(ctx, file);
    SW_TRY(reserve(ledger, ctx, file->size));
    return sw_file_read(file, ledger->bytes.data, file->size, &ledger->bytes.size);
}

sw_status sw_ledger_load(sw_ledger *ledger, sw_ctx *ctx)
{
    sw_buffer *bytes = &ledger->bytes;
    SW_TRY(sw_ledger_clear(ledger, ctx));
    const ssize_t size = getxattr(ledger->target, ATTRIBUTE, bytes->data, ATTRIBUTE_BYTES_MAX);
    bytes->size = size < 0 ? 0 : (size_t)size;
    if (size < 0 && sw_path_kind_of(ledger->sidecar) == SW_PATH_FILE) {
        sw_heap *heap = sw_heap_new(ctx->run);
        const sw_status status = heap ? read_sidecar(ledger, heap) : sw_ctx_status(ctx);
        sw_heap_free(heap);
        if (status != SW_OK) {
            bytes->size = 0;
            return status;
        }
    }
    if (bytes->size < HEADER_BYTES || bytes->size % 8 || memcmp(bytes->data, MAGIC, sizeof MAGIC) != 0 ||
        sw_load64(bytes->data + sizeof MAGIC) != checksum(bytes))
        return sw_ledger_clear(ledger, ctx);
    for (sw_ledger_entry *entry = NULL; (entry = sw_ledger_next(ledger, entry));)
        entry->seen = false;
    return SW_OK;
}

static bool write_sidecar(const sw_ledger *ledger, sw_ctx *ctx)
{
    size_t size = ledger->bytes.size;
    if (sw_intercept(ctx, (sw_seam_call){.kind = SW_CALL_WRITE, .path = ledger->sidecar, .size = &size}))
        return false;
    /* It is not emptied first, which would make ext4 flush it at each commit. */
    const int fd = open(ledger->sidecar, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    const bool written =
        write(fd, ledger->bytes.data, size) == (ssize_t)ledger->bytes.size && ftruncate(fd, (off_t)size) == 0;
    close(fd);
    return written;
}

void sw_ledger_save(sw_ledger *ledger, sw_ctx *ctx)
{
    sw_buffer *bytes = &ledger->bytes;
    memcpy(bytes->data, MAGIC, sizeof MAGIC);
    sw_store64(bytes->data + sizeof MAGIC, checksum(bytes));
    const bool has_entries = bytes->size > HEADER_BYTES;
    if (!has_entries || bytes->size > ATTRIBUTE_BYTES_MAX ||
        setxattr(ledger->target, ATTRIBUTE, bytes->data, bytes->size, 0) != 0) {
        removexattr(ledger->target, ATTRIBUTE);
        if (has_entries && write_sidecar(ledger, ctx))
            return;
    }
    if (sw_path_kind_of(ledger->sidecar) == SW_PATH_FILE)
        sw_try_remove(ctx, ledger->sidecar);
}
