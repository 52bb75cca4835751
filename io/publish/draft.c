/* A draft is named for a random number, which its maker claims before the draft exists. So a draft whose
 * number nobody claims is dead. */
#include "io/publish/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/publish/claim.h"
#include "io/publish/fs.h"

#define DRAFT_PREFIX ".spillway-draft-"
enum { DRAFT_DIGITS = 16 };

typedef struct {
    sw_ctx *ctx;
    const char *directory;
    int claims; /* Opened for the first draft that is found. */
} sweep;

static sw_status remove_if_dead(void *arg, const char *name, bool is_directory)
{
    (void)is_directory;
    sweep *at = arg;
    if (strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) != 0)
        return SW_OK;
    const char *digits = name + strlen(DRAFT_PREFIX);
    if (strspn(digits, "0123456789abcdef") != DRAFT_DIGITS || digits[DRAFT_DIGITS])
        return SW_OK;
    if (at->claims < 0)
        at->claims = sw_claims_open(at->ctx, at->directory);
    char path[PATH_MAX];
    if (!sw_is_claimed(at->claims, strtoull(digits, NULL, 16), 1) &&
        snprintf(path, sizeof path, "%s/%s", at->directory, name) < (int)sizeof path)
        sw_remove_tree(at->ctx, path);
    return SW_OK;
}

void sw_remove_dead_drafts(sw_ctx *ctx, const char *directory)
{
    sweep at = {ctx, directory, -1};
    sw_try_each_entry(ctx, directory, remove_if_dead, &at);
    if (at.claims >= 0)
        close(at.claims);
}

static void release_draft(void *arg)
{
    const sw_draft *draft = arg;
    if (draft->path)
        sw_remove_tree(sw_heap_ctx(draft->heap), draft->path);
    if (draft->claims >= 0)
        close(draft->claims);
}

static sw_draft *new_draft(sw_heap *parent)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_draft *draft = SW_NEW(heap, sw_draft, 1);
    if (!draft)
        return NULL;
    *draft = (sw_draft){.heap = heap, .claims = -1};
    return sw_heap_defer(heap, release_draft, draft) == SW_OK ? draft : NULL;
}

static sw_status claim_a_name(sw_draft *draft, const char *directory)
{
    sw_ctx *ctx = sw_heap_ctx(draft->heap);
    SW_TRY(sw_make_directories(ctx, directory, true));
    sw_remove_dead_drafts(ctx, directory);
    uint64_t number = 0;
    draft->claims = sw_claims_open(ctx, directory);
    if (draft->claims < 0 || getrandom(&number, sizeof number, 0) < 0)
        return sw_fail_errno(ctx, errno, "write in", directory);
    number %= SW_FIRST_LOCK_CLAIM;
    const int error = sw_claim(draft->claims, number, 1);
    if (error)
        return sw_fail_errno(ctx, error, "take a lock in", directory);
    draft->path = sw_format(draft->heap, "%s/" DRAFT_PREFIX "%0*" PRIx64, directory, DRAFT_DIGITS, number);
    SW_NEED(ctx, draft->path);
    return SW_OK;
}

/* The umask cannot be read without being changed, and a default ACL overrides it. So this looks at what
 * a new file is given. */
static sw_status learn_file_mode(sw_draft *draft, const char *shown)
{
    sw_ctx *ctx = sw_heap_ctx(draft->heap);
    struct stat status;
    const int fd = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return sw_fail_errno(ctx, errno, "write", shown);
    const bool known = fstat(fd, &status) == 0;
    close(fd);
    if (!known || unlink(draft->path) != 0)
        return sw_fail_errno(ctx, errno, "write", shown);
    draft->file_mode = status.st_mode & 0777;
    return SW_OK;
}

static sw_status open_in_place(sw_draft *draft, const char *target)
{
    draft->in_place = true;
    draft->file = sw_file_open(draft->heap, target, O_WRONLY | O_APPEND);
    SW_NEED(sw_heap_ctx(draft->heap), draft->file);
    draft->target = draft->file->path;
    draft->file->seekable = false;
    return SW_OK;
}

static sw_status open_beside(sw_draft *draft, const char *target)
{
    sw_ctx *ctx = sw_heap_ctx(draft->heap);
    draft->target = sw_path_resolve(draft->heap, target);
    SW_TRY(claim_a_name(draft, sw_path_parent(draft->heap, draft->target)));
    SW_TRY(learn_file_mode(draft, target));
    draft->file = sw_file_open(draft->heap, draft->path, O_RDWR | O_CREAT | O_EXCL);
    SW_NEED(ctx, draft->file);
    return SW_OK;
}

sw_draft *sw_draft_new(sw_heap *parent, const char *target)
{
    sw_draft *draft = target ? new_draft(parent) : NULL;
    if (!draft)
        return NULL;
    const bool in_place = strcmp(target, "-") == 0 || sw_path_kind_of(target) == SW_PATH_SPECIAL;
    return (in_place ? open_in_place : open_beside)(draft, target) == SW_OK ? draft : NULL;
}

sw_draft *sw_draft_new_directory(sw_heap *parent, const char *directory)
{
    sw_draft *draft = directory ? new_draft(parent) : NULL;
    const bool made = draft && claim_a_name(draft, directory) == SW_OK &&
                      learn_file_mode(draft, directory) == SW_OK &&
                      sw_make_directory(sw_heap_ctx(parent), draft->path, 0700) == SW_OK;
    return made ? draft : NULL;
}

sw_status sw_blame_target(sw_ctx *ctx, sw_status status, const char *target)
{
    const char *name = status == SW_IO ? strstr(ctx->message, "/" DRAFT_PREFIX) : NULL;
    const char *reason = name ? strstr(name, ": ") : NULL;
    if (!reason)
        return status;
    sw_ctx_clear_error(ctx);
    return sw_fail(ctx, status, "cannot write %s%s", target, reason);
}

static sw_status publish(sw_draft *draft, sw_status (*move)(sw_ctx *, const char *, const char *))
{
    sw_ctx *ctx = sw_heap_ctx(draft->heap);
    const char *directory = sw_path_parent(draft->heap, draft->target);
    SW_NEED(ctx, directory);
    fchmod(draft->file->fd, draft->file_mode);
    SW_TRY(sw_copy_permissions(ctx, draft->target, draft->path));
    sw_touch(draft->path);
    SW_TRY(sw_file_sync(draft->file));
    SW_TRY(move(ctx, draft->path, draft->target));
    return sw_sync_path(ctx, directory);
}

sw_status sw_draft_publish(sw_draft *draft)
{
    if (draft->in_place)
        return SW_OK;
    return sw_blame_target(sw_heap_ctx(draft->heap), publish(draft, sw_rename), draft->target);
}

sw_status sw_draft_publish_over_directory(sw_draft *draft)
{
    return publish(draft, sw_exchange);
}

static sw_status write_and_publish(sw_ctx *ctx, sw_draft *draft, const void *bytes, size_t size)
{
    SW_NEED(ctx, draft);
    SW_TRY(sw_file_write(draft->file, bytes, size));
    return sw_draft_publish(draft);
}

sw_status sw_publish_bytes(sw_ctx *ctx, const char *target, const void *bytes, size_t size)
{
    sw_heap *heap = sw_heap_new(ctx->heap);
    const sw_status status = write_and_publish(ctx, sw_draft_new(heap, target), bytes, size);
    sw_heap_free(heap);
    return sw_blame_target(ctx, status, target);
}
