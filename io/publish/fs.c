#include "io/publish/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINKS_MAX = 40 }; /* As the kernel follows. */
static const double REMOVAL_SECONDS_AFTER_CANCEL = 0.6;

static int intercept(sw_ctx *ctx, sw_call_kind kind, const char *path, const char *new_path)
{
    return sw_intercept(ctx, (sw_seam_call){.kind = kind, .path = path, .new_path = new_path});
}

static int error_of(int result)
{
    return result == 0 ? 0 : errno;
}

static sw_status report(sw_ctx *ctx, int error, const char *verb, const char *path)
{
    return error ? sw_fail_errno(ctx, error, verb, path) : SW_OK;
}

static bool names_a_descriptor(const char *path)
{
    static const char *const starts[] = {"/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < SW_COUNT(starts); i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

sw_path_kind sw_path_kind_of(const char *path)
{
    struct stat status;
    if (names_a_descriptor(path))
        return SW_PATH_SPECIAL;
    if (stat(path, &status) != 0)
        return SW_PATH_ABSENT;
    if (S_ISDIR(status.st_mode))
        return SW_PATH_DIRECTORY;
    return S_ISREG(status.st_mode) ? SW_PATH_FILE : SW_PATH_SPECIAL;
}

bool sw_is_mount_point(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, 0, 0, &status) == 0 && status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

char *sw_path_join(sw_heap *heap, const char *directory, const char *name)
{
    return directory && name ? sw_format(heap, "%s%s%s", directory, *name ? "/" : "", name) : NULL;
}

const char *sw_map_path(sw_heap *heap, sw_params map, const char *path)
{
    const sw_param *best = NULL;
    for (int i = 0; path && i < map.count; i++) {
        const size_t size = strlen(map.items[i].name);
        const bool fits = strncmp(path, map.items[i].name, size) == 0 && (!path[size] || path[size] == '/');
        if (fits && (!best || size > strlen(best->name)))
            best = &map.items[i];
    }
    return best ? sw_format(heap, "%s%s", best->value, path + strlen(best->name)) : path;
}

const char *sw_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *sw_path_parent(sw_heap *heap, const char *path)
{
    if (!path)
        return NULL;
    const char *slash = strrchr(path, '/');
    if (!slash)
        return sw_copy_text(heap, ".", 1);
    return sw_copy_text(heap, path, slash == path ? 1 : (size_t)(slash - path));
}

char *sw_path_trim(sw_heap *heap, const char *path)
{
    if (!path)
        return NULL;
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    return sw_copy_text(heap, path, size);
}

char *sw_path_resolve(sw_heap *heap, const char *path)
{
    char link[PATH_MAX];
    char *resolved = sw_path_trim(heap, path);
    for (int followed = 0; resolved && followed < LINKS_MAX; followed++) {
        const char *name = sw_path_name(resolved);
        if ((strcmp(name, ".") == 0 || strcmp(name, "..") == 0) && realpath(resolved, link))
            return sw_copy_text(heap, link, strlen(link));
        const ssize_t size = readlink(resolved, link, sizeof link - 1);
        if (size < 0)
            return resolved;
        link[size] = '\0';
        const int kept = link[0] == '/' ? 0 : (int)(name - resolved);
        resolved = sw_path_trim(heap, sw_format(heap, "%.*s%s", kept, resolved, link));
    }
    if (resolved)
        sw_fail_errno(sw_heap_ctx(heap), ELOOP, "write", path);
    return NULL;
}

static int try_make_directory(sw_ctx *ctx, const char *path, unsigned mode)
{
    const int injected = intercept(ctx, SW_CALL_MKDIR, path, NULL);
    return injected ? injected : error_of(mkdir(path, mode));
}

sw_status sw_make_directory(sw_ctx *ctx, const char *path, unsigned mode)
{
    SW_NEED(ctx, path);
    return report(ctx, try_make_directory(ctx, path, mode), "make the directory", path);
}

static sw_status make_missing(sw_heap *heap, const char *path, bool sync)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    if (sw_path_kind_of(path) == SW_PATH_DIRECTORY)
        return SW_OK;
    const char *parent = sw_path_parent(heap, path);
    SW_NEED(ctx, parent);
    if (strcmp(parent, path) != 0)
        SW_TRY(make_missing(heap, parent, sync));
    /* Another run may have made it meanwhile. */
    const int error = try_make_directory(ctx, path, 0777);
    if (error && sw_path_kind_of(path) != SW_PATH_DIRECTORY)
        return report(ctx, error == EEXIST ? ENOTDIR : error, "make the directory", path);
    return sync ? sw_sync_path(ctx, parent) : SW_OK;
}

sw_status sw_make_directories(sw_ctx *ctx, const char *path, bool sync)
{
    sw_heap *heap = path ? sw_heap_new(ctx->run) : NULL;
    SW_NEED(ctx, heap);
    const sw_status status = make_missing(heap, path, sync);
    sw_heap_free(heap);
    return status;
}

/* Filesystems without permissions, such as FAT, refuse to set any. */
static sw_status report_mode(sw_ctx *ctx, int result, const char *path)
{
    const int error = error_of(result);
    return error == EPERM || error == ENOTSUP ? SW_OK : report(ctx, error, "set the permissions of", path);
}

sw_file *sw_create_file(sw_heap *heap, const char *path, unsigned mode)
{
    sw_file *file = sw_file_open(heap, path, O_WRONLY | O_CREAT | O_EXCL);
    return file && report_mode(file->ctx, fchmod(file->fd, mode), path) == SW_OK ? file : NULL;
}

sw_status sw_create_empty_file(sw_ctx *ctx, const char *path, unsigned mode)
{
    sw_heap *heap = sw_heap_new(ctx->run);
    const sw_status status = sw_create_file(heap, path, mode) ? SW_OK : sw_ctx_status(ctx);
    sw_heap_free(heap);
    return status;
}

sw_status sw_rename(sw_ctx *ctx, const char *from, const char *to)
{
    SW_NEED(ctx, from && to);
    const int injected = intercept(ctx, SW_CALL_RENAME, from, to);
    return report(ctx, injected ? injected : error_of(rename(from, to)), "move a file to", to);
}

sw_status sw_exchange(sw_ctx *ctx, const char *one, const char *other)
{
    SW_NEED(ctx, one && other);
    int error = intercept(ctx, SW_CALL_RENAME, one, other);
    if (!error)
        error = error_of(renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE));
    if (error == EINVAL || error == ENOSYS || error == ENOTSUP)
        return sw_fail(ctx, SW_IO,
                       "the filesystem of %s cannot exchange two directories, which a safe commit of a "
                       "dataset needs; write a native table (.swt) instead",
                       other);
    return report(ctx, error, "replace", other);
}

sw_status sw_link(sw_ctx *ctx, const char *from, const char *to)
{
    SW_NEED(ctx, from && to);
    const int injected = intercept(ctx, SW_CALL_LINK, from, to);
    return report(ctx, injected ? injected : error_of(link(from, to)), "make a hard link to", from);
}

sw_status sw_copy_permissions(sw_ctx *ctx, const char *model, const char *path)
{
    SW_NEED(ctx, model && path);
    struct stat wanted, found;
    if (stat(model, &wanted) != 0 || stat(path, &found) != 0 || (wanted.st_mode ^ found.st_mode) & S_IFMT)
        return SW_OK;
    const bool same_owner = wanted.st_uid == found.st_uid && wanted.st_gid == found.st_gid;
    if (!same_owner && chown(path, wanted.st_uid, wanted.st_gid) != 0 &&
        chown(path, (uid_t)-1, wanted.st_gid) != 0) {
        /* The file stays in our group, which gains no more than everyone had. */
        wanted.st_mode &= ~(mode_t)S_IRWXG | (wanted.st_mode & S_IRWXO) << 3;
    }
    return report_mode(ctx, chmod(path, wanted.st_mode & 07777), path);
}

static sw_status sync_with(sw_ctx *ctx, const char *path, sw_call_kind kind, int (*flush)(int))
{
    SW_NEED(ctx, path);
    int error = intercept(ctx, kind, path, NULL);
    if (!error) {
        const int fd = open(path, O_RDONLY | O_CLOEXEC);
        error = error_of(fd < 0 ? -1 : flush(fd));
        if (fd >= 0)
            close(fd);
    }
    return report(ctx, error, "sync", path);
}

sw_status sw_sync_path(sw_ctx *ctx, const char *path)
{
    return sync_with(ctx, path, SW_CALL_SYNC, fsync);
}

sw_status sw_sync_filesystem(sw_ctx *ctx, const char *path)
{
    return sync_with(ctx, path, SW_CALL_SYNC_ALL, syncfs);
}

static bool is_directory_entry(DIR *listing, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

/* Gives an errno, and leaves a visitor's failure in *status. */
static int list(sw_ctx *ctx, const char *directory, sw_entry_visitor visit, void *arg, sw_status *status)
{
    int error = intercept(ctx, SW_CALL_OPEN, directory, NULL);
    DIR *listing = error ? NULL : opendir(directory);
    if (!listing)
        return error ? error : errno;
    while (*status == SW_OK) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            error = errno;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            *status = visit(arg, entry->d_name, is_directory_entry(listing, entry));
    }
    closedir(listing);
    return error;
}

sw_status sw_each_entry(sw_ctx *ctx, const char *directory, sw_entry_visitor visit, void *arg)
{
    SW_NEED(ctx, directory);
    sw_status status = SW_OK;
    SW_TRY(report(ctx, list(ctx, directory, visit, arg, &status), "list", directory));
    return status;
}

int sw_try_each_entry(sw_ctx *ctx, const char *directory, sw_entry_visitor visit, void *arg)
{
    sw_status status = SW_OK;
    return list(ctx, directory, visit, arg, &status);
}

static sw_status count_entry(void *count, const char *name, bool is_directory)
{
    (void)name, (void)is_directory;
    ++*(size_t *)count;
    return SW_OK;
}

sw_status sw_count_entries(sw_ctx *ctx, const char *directory, size_t *count)
{
    *count = 0;
    return sw_each_entry(ctx, directory, count_entry, count);
}

/* A walk down a tree, with the path of where it stands. */
typedef struct {
    sw_ctx *ctx;
    size_t count;
    double give_up_at; /* Of a removal, once the run is cancelled. */
    char path[PATH_MAX];
} walk;

/* False if the path would be too long. */
static bool descend(walk *at, const char *name, size_t *size)
{
    *size = strlen(at->path);
    if (*size + strlen(name) + 2 > sizeof at->path)
        return false;
    sprintf(at->path + *size, "%s%s", *size ? "/" : "", name);
    return true;
}

/* Stops, with SW_RESTART, once there are too many to sync one by one. */
static sw_status count_below(void *arg, const char *name, bool is_directory)
{
    walk *at = arg;
    size_t size = 0;
    if (++at->count > SW_SINGLE_SYNCS_MAX || !descend(at, name, &size))
        return SW_RESTART;
    const sw_status status = is_directory ? sw_each_entry(at->ctx, at->path, count_below, at) : SW_OK;
    at->path[size] = '\0';
    return status;
}

static sw_status sync_below(void *arg, const char *name, bool is_directory)
{
    walk *at = arg;
    size_t size = 0;
    struct stat status;
    SW_ASSERT(at->ctx, descend(at, name, &size));
    if (is_directory)
        SW_TRY(sw_each_entry(at->ctx, at->path, sync_below, at));
    /* An empty file is only a name, which its directory's sync saves. */
    if (is_directory || lstat(at->path, &status) != 0 || (S_ISREG(status.st_mode) && status.st_size))
        SW_TRY(sw_sync_path(at->ctx, at->path));
    at->path[size] = '\0';
    return SW_OK;
}

sw_status sw_sync_tree(sw_ctx *ctx, const char *path)
{
    SW_NEED(ctx, path);
    walk at = {.ctx = ctx};
    const sw_status counted = count_below(&at, path, true);
    if (counted == SW_RESTART)
        return sw_sync_filesystem(ctx, path);
    SW_TRY(counted);
    return sync_below(&at, path, true);
}

int sw_try_remove(sw_ctx *ctx, const char *path)
{
    const int injected = intercept(ctx, SW_CALL_REMOVE, path, NULL);
    return injected ? injected : error_of(remove(path));
}

static sw_status remove_below(void *arg, const char *name, bool is_directory)
{
    walk *at = arg;
    size_t size = 0;
    /* A signal must stop the run within a second. The next run removes what is left. */
    if (at->ctx->cancelled && !at->give_up_at)
        at->give_up_at = sw_seconds() + REMOVAL_SECONDS_AFTER_CANCEL;
    if (at->give_up_at && sw_seconds() > at->give_up_at)
        return SW_CANCELLED;
    if (!descend(at, name, &size))
        return SW_OK;
    if (is_directory)
        sw_try_each_entry(at->ctx, at->path, remove_below, at);
    sw_try_remove(at->ctx, at->path);
    at->path[size] = '\0';
    return SW_OK;
}

void sw_remove_tree(sw_ctx *ctx, const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0)
        remove_below(&(walk){.ctx = ctx}, path, S_ISDIR(status.st_mode));
}

void sw_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}
