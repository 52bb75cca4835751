/* A directory is read to its end before anything in it is, so one descriptor is open at a time. */
#include "io/dataset/listing.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>

typedef struct ancestor {
    const struct ancestor *parent;
    dev_t device;
    ino_t inode;
} ancestor;

typedef struct {
    sw_listing *listing;
    sw_ctx *ctx;
    char path[PATH_MAX]; /* Of what is being visited; empty for the working directory. */
    size_t size;
    size_t searched_from;
    const ancestor *ancestors; /* A link to one of these would never end. */
} walk;

static const char *current(const walk *self)
{
    return self->size ? self->path : ".";
}

static sw_status descend(walk *self, sw_str name)
{
    if (self->size + name.size + 2 > sizeof self->path)
        return sw_fail_errno(self->ctx, ENAMETOOLONG, "list", current(self));
    if (self->size && self->path[self->size - 1] != '/')
        self->path[self->size++] = '/';
    memcpy(self->path + self->size, name.data, name.size);
    self->size += name.size;
    self->path[self->size] = '\0';
    return SW_OK;
}

static void climb(walk *self, size_t size)
{
    self->size = size;
    self->path[size] = '\0';
}

static sw_status examine(walk *self, struct stat *status, bool *exists)
{
    *exists = stat(current(self), status) == 0;
    if (*exists || errno == ENOENT || errno == ENOTDIR)
        return SW_OK;
    return sw_fail_errno(self->ctx, errno, "examine", current(self));
}

static sw_status add_listed(sw_listing *listing, sw_listed_file listed)
{
    SW_NEED(sw_heap_ctx(listing->heap), listed.file.path);
    listed.order = listing->files.size / sizeof listed;
    return sw_buffer_append(&listing->files, &listed, sizeof listed);
}

static sw_status add_file(walk *self, const struct stat *status, bool by_name)
{
    const bool is_pipe = !S_ISREG(status->st_mode);
    const sw_input_file file = {
        .path = sw_copy_text(self->listing->heap, self->path, self->size),
        .size = is_pipe ? 0 : (uint64_t)status->st_size,
        .modified_ns = status->st_mtim.tv_sec * (int64_t)1000000000 + status->st_mtim.tv_nsec,
        .inode = is_pipe ? 0 : status->st_ino,
        .is_pipe = is_pipe,
    };
    return add_listed(self->listing, (sw_listed_file){file, -1, self->searched_from, by_name, 0});
}

static sw_status note_directory(walk *self, const struct stat *status)
{
    const char *path = sw_copy_text(self->listing->heap, current(self), strlen(current(self)));
    SW_NEED(self->ctx, path);
    const sw_listed_directory directory = {path, status->st_ino};
    return sw_buffer_append(&self->listing->directories, &directory, sizeof directory);
}

static sw_status add_table(walk *self, const struct stat *status)
{
    sw_listing *listing = self->listing;
    sw_table_version table = {.path = sw_copy_text(listing->heap, current(self), strlen(current(self)))};
    SW_NEED(self->ctx, table.path);
    table.manifest = sw_manifest_open(listing->heap, table.path);
    SW_NEED(self->ctx, table.manifest);
    const int index = (int)(listing->tables.size / sizeof table);
    SW_TRY(sw_buffer_append(&listing->tables, &table, sizeof table));
    for (int i = 0; i < table.manifest->file_count; i++) {
        const sw_table_file *stored = &table.manifest->files[i];
        const sw_input_file file = {.path = sw_table_file_path(listing->heap, table.path, stored->number),
                                    .size = stored->bytes,
                                    .partition = stored->partition};
        SW_TRY(add_listed(listing, (sw_listed_file){file, index, self->searched_from, true, 0}));
    }
    return note_directory(self, status);
}

/* The names, each with its NUL. Hidden ones are left out, unless the pattern starts as they do. */
static sw_status read_names(walk *self, const char *pattern, sw_buffer *names)
{
    const int injected = sw_intercept(self->ctx, (sw_seam_call){.kind = SW_CALL_OPEN, .path = current(self)});
    DIR *directory = injected ? NULL : opendir(current(self));
    if (!directory)
        return sw_fail_errno(self->ctx, injected ? injected : errno, "list", current(self));
    sw_status status = SW_OK;
    const struct dirent *entry;
    while (status == SW_OK && (errno = 0, entry = readdir(directory))) {
        const char *name = entry->d_name;
        const bool hidden = (name[0] == '_' || name[0] == '.') && name[0] != pattern[0];
        if (!hidden && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && fnmatch(pattern, name, 0) == 0)
            status = sw_buffer_append(names, name, strlen(name) + 1);
    }
    if (status == SW_OK && errno)
        status = sw_fail_errno(self->ctx, errno, "list", current(self));
    closedir(directory);
    return status;
}

typedef sw_status visitor(walk *self, const char *rest);

static sw_status visit_entries(walk *self, const struct stat *directory, const char *pattern, visitor *visit,
                               const char *rest)
{
    for (const ancestor *above = self->ancestors; above; above = above->parent)
        if (above->device == directory->st_dev && above->inode == directory->st_ino)
            return SW_OK;
    sw_buffer names = {.heap = self->listing->files.heap};
    SW_TRY(note_directory(self, directory));
    SW_TRY(read_names(self, pattern, &names));
    const ancestor here = {self->ancestors, directory->st_dev, directory->st_ino};
    const size_t size = self->size;
    sw_status status = SW_OK;
    self->ancestors = &here;
    for (size_t at = 0; status == SW_OK && at < names.size; at += strlen(names.data + at) + 1) {
        status = sw_check(self->ctx);
        if (status == SW_OK)
            status = descend(self, sw_str_of(names.data + at));
        if (status == SW_OK)
            status = visit(self, rest);
        climb(self, size);
    }
    self->ancestors = here.parent;
    sw_buffer_release(&names);
    return status;
}

static sw_status add_content(walk *self, const char *rest);

static sw_status add_existing(walk *self, const struct stat *status, bool by_name)
{
    if (!S_ISDIR(status->st_mode))
        return by_name || S_ISREG(status->st_mode) ? add_file(self, status, by_name) : SW_OK;
    if (sw_is_native_table(current(self)))
        return add_table(self, status);
    return visit_entries(self, status, "*", add_content, NULL);
}

/* An entry that was just listed: if it is gone, or a broken link, the data is not all there. */
static sw_status add_entry(walk *self, bool by_name)
{
    struct stat status;
    bool exists = false;
    SW_TRY(examine(self, &status, &exists));
    if (!exists)
        return sw_fail(self->ctx, SW_NO_INPUT, "cannot open %s: it is a broken link, or was just removed",
                       self->path);
    return add_existing(self, &status, by_name);
}

static sw_status add_content(walk *self, const char *rest)
{
    (void)rest;
    return add_entry(self, false);
}

static bool has_wildcard(sw_str text)
{
    return strcspn(text.data, "*?[") < text.size;
}

static sw_status match(walk *self, const char *pattern);

static sw_status match_wildcard(walk *self, const char *pattern, sw_str part, const char *rest)
{
    struct stat status;
    bool exists = false;
    SW_TRY(examine(self, &status, &exists));
    if (!exists || !S_ISDIR(status.st_mode))
        return SW_OK;
    self->searched_from = SW_MIN(self->searched_from, self->size);
    if (sw_str_equal(part, sw_str_of("**"))) {
        SW_TRY(match(self, rest));
        return *rest ? visit_entries(self, &status, "*", match, pattern) : SW_OK;
    }
    char *name_pattern = sw_copy_text(self->listing->files.heap, part.data, part.size);
    SW_NEED(self->ctx, name_pattern);
    return visit_entries(self, &status, name_pattern, match, rest);
}

/* Adds what matches the pattern below the current path. */
static sw_status match(walk *self, const char *pattern)
{
    if (!*pattern)
        return add_entry(self, true);
    const sw_str part = {pattern, strcspn(pattern, "/")};
    const char *rest = pattern + part.size + strspn(pattern + part.size, "/");
    const size_t size = self->size;
    struct stat status;
    bool exists = false;
    /* A name that exists stands for itself, brackets and all. */
    SW_TRY(descend(self, part));
    SW_TRY(examine(self, &status, &exists));
    if (exists)
        SW_TRY(match(self, rest));
    climb(self, size);
    if (exists)
        return SW_OK;
    if (has_wildcard(part))
        return match_wildcard(self, pattern, part, rest);
    /* The result changes if the name appears here. */
    SW_TRY(examine(self, &status, &exists));
    return exists && S_ISDIR(status.st_mode) ? note_directory(self, &status) : SW_OK;
}

bool sw_has_inode(const char *path, uint64_t inode)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == inode;
}

bool sw_listing_is_torn(const sw_listing *listing)
{
    const sw_listed_directory *directories = (const sw_listed_directory *)listing->directories.data;
    for (size_t i = 0; i < listing->directories.size / sizeof *directories; i++)
        if (!sw_has_inode(directories[i].path, directories[i].inode))
            return true;
    return false;
}

static bool is_url(const char *path)
{
    const char *mark = strstr(path, "://");
    if (!mark)
        return false;
    /* The plan's directory may have been put before it. */
    const char *scheme = mark;
    while (scheme > path && scheme[-1] != '/')
        scheme--;
    return scheme < mark;
}

sw_status sw_listing_add(sw_listing *listing, const char *path, bool missing_ok)
{
    sw_ctx *ctx = sw_heap_ctx(listing->heap);
    if (is_url(path))
        return sw_fail(ctx, SW_PLAN,
                       "%s is a URL; Spillway reads local files only, so download or mount it first", path);
    if (strcmp(path, "-") == 0) {
        const sw_input_file input = {.path = sw_copy_text(listing->heap, "-", 1), .is_pipe = true};
        return add_listed(listing, (sw_listed_file){input, -1, 0, true, 0});
    }
    const size_t before = listing->files.size + listing->tables.size;
    walk self = {.listing = listing, .ctx = ctx, .searched_from = strlen(path)};
    if (*path == '/')
        SW_TRY(descend(&self, sw_str_of("/")));
    if (*path)
        SW_TRY(match(&self, path + strspn(path, "/")));
    if (missing_ok || listing->files.size + listing->tables.size > before)
        return SW_OK;
    struct stat status;
    const char *cause = stat(path, &status) == 0        ? "the directory has no data files"
                        : has_wildcard(sw_str_of(path)) ? "no file matches the pattern"
                                                        : "no such file or directory";
    return sw_fail(
        ctx, SW_NO_INPUT,
        "%s: %s; check the path, or scan it with missing_ok=True and a schema= to read it as no rows", path,
        cause);
}
