/* Paths and directories, through the seam. Each call that gives a status words its error. */
#pragma once

#include "core/params.h"
#include "io/file.h"

typedef enum { SW_PATH_ABSENT, SW_PATH_FILE, SW_PATH_DIRECTORY, SW_PATH_SPECIAL } sw_path_kind;

/* Follows symbolic links. /dev/stdout and its like are special, whatever they lead to. */
sw_path_kind sw_path_kind_of(const char *path);

bool sw_is_mount_point(const char *path);

/* These give NULL if they fail or if an argument is NULL, and the calls below pass that failure on. */
char *sw_path_join(sw_heap *heap, const char *directory, const char *name);
char *sw_path_parent(sw_heap *heap, const char *path);
char *sw_path_trim(sw_heap *heap, const char *path); /* Without final slashes. */
/* Where a write to the path would land: symbolic links followed, even to nothing, and no final slash. */
char *sw_path_resolve(sw_heap *heap, const char *path);
/* Replaces the longest run of leading directories that `map` names, without a final slash, by its value. */
const char *sw_map_path(sw_heap *heap, sw_params map, const char *path);

const char *sw_path_name(const char *path); /* The last part. */

SW_MUST_CHECK sw_status sw_make_directory(sw_ctx *ctx, const char *path, unsigned mode);
/* Makes a directory and those above it, where they are missing. With `sync`, their names are on disk. */
SW_MUST_CHECK sw_status sw_make_directories(sw_ctx *ctx, const char *path, bool sync);

/* A new file with exactly these permissions, open for writing. NULL on failure. */
sw_file *sw_create_file(sw_heap *heap, const char *path, unsigned mode);
SW_MUST_CHECK sw_status sw_create_empty_file(sw_ctx *ctx, const char *path, unsigned mode);

SW_MUST_CHECK sw_status sw_rename(sw_ctx *ctx, const char *from, const char *to);
SW_MUST_CHECK sw_status sw_exchange(sw_ctx *ctx, const char *one, const char *other);
SW_MUST_CHECK sw_status sw_link(sw_ctx *ctx, const char *from, const char *to);

/* Gives `path` the permissions and, where that is allowed, the owner of `model`, if both are of one kind. */
SW_MUST_CHECK sw_status sw_copy_permissions(sw_ctx *ctx, const char *model, const char *path);

enum { SW_SINGLE_SYNCS_MAX = 32 }; /* For more files, one sync of their filesystem is the cheaper. */

SW_MUST_CHECK sw_status sw_sync_filesystem(sw_ctx *ctx, const char *path);
SW_MUST_CHECK sw_status sw_sync_path(sw_ctx *ctx, const char *path); /* A file or a directory. */
/* Syncs a directory and all below it. A large tree takes one sync of its whole filesystem. */
SW_MUST_CHECK sw_status sw_sync_tree(sw_ctx *ctx, const char *path);

/* Calls `visit` for each name but "." and "..". A symbolic link is never a directory here. */
typedef sw_status (*sw_entry_visitor)(void *arg, const char *name, bool is_directory);
SW_MUST_CHECK sw_status sw_each_entry(sw_ctx *ctx, const char *directory, sw_entry_visitor visit, void *arg);
SW_MUST_CHECK sw_status sw_count_entries(sw_ctx *ctx, const char *directory, size_t *count);

/* ---- For clean-up: these do what they can, take no memory from a heap and record no error. ---- */

/* Gives an errno, or 0. */
int sw_try_each_entry(sw_ctx *ctx, const char *directory, sw_entry_visitor visit, void *arg);
int sw_try_remove(sw_ctx *ctx, const char *path); /* A file, or a directory that is empty. */
void sw_remove_tree(sw_ctx *ctx, const char *path);
void sw_touch(const char *path); /* Sets its modification time to now. */
