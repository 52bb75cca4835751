#include "io/publish/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/hash.h"
#include "io/file.h"

enum { PAUSE_MICROS_MIN = 200, PAUSE_MICROS_MAX = 50 * 1000 };

/* On these a directory's locks are seen by one host alone, while a file's go to the server. */
static bool is_shared_between_hosts(int fd)
{
    enum { LUSTRE_MAGIC = 0x0bd00bd0, GPFS_MAGIC = 0x47504653, GFS2_MAGIC = 0x01161970 };
    static const uint32_t shared[] = {NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC,  SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC,
                                      FUSE_SUPER_MAGIC, OCFS2_SUPER_MAGIC, V9FS_MAGIC,       LUSTRE_MAGIC,
                                      GPFS_MAGIC,       GFS2_MAGIC};
    struct statfs filesystem;
    if (fstatfs(fd, &filesystem) != 0)
        return false;
    for (size_t i = 0; i < SW_COUNT(shared); i++)
        if ((uint32_t)filesystem.f_type == shared[i])
            return true;
    return false;
}

int sw_claims_open(sw_ctx *ctx, const char *directory)
{
    const int injected = sw_intercept(ctx, (sw_seam_call){.kind = SW_CALL_OPEN, .path = directory});
    if (injected) {
        errno = injected;
        return -1;
    }
    const int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || !is_shared_between_hosts(fd))
        return fd;
    const int file = openat(fd, ".spillway-locks", O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    const int error = errno;
    close(fd);
    errno = error;
    return file;
}

static struct flock range(short type, uint64_t first, uint64_t count)
{
    return (struct flock){.l_type = type, .l_start = (off_t)first, .l_len = (off_t)count};
}

int sw_claim(int fd, uint64_t first, uint64_t count)
{
    struct flock claimed = range(F_RDLCK, first, count);
    return fcntl(fd, F_OFD_SETLK, &claimed) == 0 ? 0 : errno;
}

void sw_unclaim(int fd, uint64_t first, uint64_t count)
{
    struct flock claimed = range(F_UNLCK, first, count);
    fcntl(fd, F_OFD_SETLK, &claimed);
}

bool sw_is_claimed(int fd, uint64_t first, uint64_t count)
{
    struct flock asked = range(F_WRLCK, first, count);
    return fcntl(fd, F_OFD_GETLK, &asked) != 0 || asked.l_type != F_UNLCK;
}

static void release_lock(void *arg)
{
    const int fd = *(int *)arg;
    if (fd < 0)
        return;
    /* A forked child may share the descriptor, so closing it is not enough. */
    sw_unclaim(fd, 0, 0);
    close(fd);
}

typedef enum { TAKEN, HELD, CONTESTED } attempt;

/* A directory cannot be opened for writing, and so takes no exclusive lock. Instead a run claims `wanted`
 * and then looks for others: of two that do so at once, at least one sees the other and steps back. The
 * claim on the next number tells a holder from such a rival. Gives an errno, or 0. */
static int try_lock(int fd, uint64_t wanted, attempt *result)
{
    const uint64_t held = wanted + 1;
    const int error = sw_claim(fd, wanted, 1);
    if (error)
        return error;
    if (!sw_is_claimed(fd, wanted, 1)) {
        *result = TAKEN;
        return sw_claim(fd, held, 1);
    }
    sw_unclaim(fd, wanted, 1);
    *result = sw_is_claimed(fd, held, 1) ? HELD : CONTESTED;
    return 0;
}

sw_status sw_lock(sw_heap *heap, const char *directory, const char *name, bool wait, bool *taken)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    int *fd = SW_NEW(heap, int, 1);
    SW_NEED(ctx, fd && directory);
    *fd = -1;
    SW_TRY(sw_heap_defer(heap, release_lock, fd));
    *fd = sw_claims_open(ctx, directory);
    if (*fd < 0)
        return sw_fail_errno(ctx, errno, "take a lock in", directory);
    const uint64_t wanted = SW_FIRST_LOCK_CLAIM + 2 * (XXH3_64bits(name, strlen(name)) >> 4);
    for (uint64_t pause = PAUSE_MICROS_MIN;; pause = SW_MIN(pause + pause / 4, PAUSE_MICROS_MAX)) {
        attempt result = CONTESTED;
        const int error = try_lock(*fd, wanted, &result);
        if (error)
            return sw_fail_errno(ctx, error, "take a lock in", directory);
        *taken = result == TAKEN;
        if (*taken || (result == HELD && !wait))
            return SW_OK;
        SW_TRY(sw_check(ctx));
        /* Uneven pauses part rivals that run in step. */
        usleep((useconds_t)(sw_hash_word((uint64_t)gettid() << 32 | pause) % pause));
    }
}
