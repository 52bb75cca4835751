/* A private file or directory beside its target, which a rename publishes. Its name has a fixed length.
 * It goes with its heap; after a kill, the next draft in that directory removes it. */
#pragma once

#include "io/file.h"

typedef struct sw_draft {
    sw_heap *heap;      /* Its own: freeing it abandons the draft. */
    const char *target; /* With symbolic links followed. */
    const char *path;   /* Of the draft. */
    sw_file *file;      /* Open for writing; NULL for a directory. */
    bool in_place;      /* The target is "-", a device or a FIFO, and `file` is the target itself. */
    unsigned file_mode; /* The permissions that a published file gets. */
    int claims;         /* A descriptor whose claim shows that the draft is live; or -1. */
} sw_draft;

/* Makes missing parent directories. Write with sw_file_write, or if file->seekable with sw_file_write_at.
 * NULL on failure. */
sw_draft *sw_draft_new(sw_heap *parent, const char *target);

/* Syncs the file, renames it over the target and syncs the directory. A replaced file keeps its
 * permissions, and a new one gets the umask's. */
SW_MUST_CHECK sw_status sw_draft_publish(sw_draft *draft);

/* The same where the target is a directory, which then goes as the draft would have. */
SW_MUST_CHECK sw_status sw_draft_publish_over_directory(sw_draft *draft);

/* A whole small file, through a draft. */
SW_MUST_CHECK sw_status sw_publish_bytes(sw_ctx *ctx, const char *target, const void *bytes, size_t size);

/* An empty directory inside `directory`, for files that the caller moves to their places. */
sw_draft *sw_draft_new_directory(sw_heap *parent, const char *directory);

/* Passes a status on. If the recorded error names a draft, which means nothing to a user, it then names
 * `target` in its place. Only while no lane runs. */
sw_status sw_blame_target(sw_ctx *ctx, sw_status status, const char *target);

/* Removes the drafts in a directory that no live process holds, as far as it can. */
void sw_remove_dead_drafts(sw_ctx *ctx, const char *directory);
