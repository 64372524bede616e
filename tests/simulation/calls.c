/* calls.c: what the linker's --wrap gives the engine in the place of the system.
 *
 * A path outside DISK_ROOT, such as that of a time zone, goes to the real one. */
#include "disk.h"
#include "wrap.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
enum { FIRST_DESCRIPTOR = 1 << 20, MOST_OPEN = 1024 };

static DiskNode *open_nodes[MOST_OPEN];
static int open_count;

int disk_open_count(void)
{
    return open_count;
}

static bool is_simulated(const char *path)
{
    return strncmp(path, DISK_ROOT, strlen(DISK_ROOT)) == 0;
}

static DiskNode *node_of(int descriptor)
{
    return descriptor < FIRST_DESCRIPTOR ? NULL : open_nodes[descriptor - FIRST_DESCRIPTOR];
}

static int fail(int code)
{
    errno = code;
    return -1;
}

static bool fails_to_read(Fault fault)
{
    errno = EIO;
    return fault == FAULT_REFUSED || fault == FAULT_REPLY_LOST;
}

static bool fails_to_grow(Fault fault)
{
    errno = fault == FAULT_DISK_FULL ? ENOSPC : EIO;
    return fault == FAULT_REFUSED || fault == FAULT_DISK_FULL;
}

static int reply(Fault fault)
{
    return fault == FAULT_REPLY_LOST ? fail(EIO) : 0;
}

static DiskNode *look_up(const char *path)
{
    if (fails_to_read(world_step())) return NULL;
    errno = ENOENT;
    return disk_find(path);
}

/* Names the node of `existing`, or if that is NULL, a new one. */
static int add_name(const char *path, const char *existing, bool is_folder, bool replaces)
{
    const Fault fault = world_step();
    if (fails_to_grow(fault)) return -1;
    DiskNode *node = existing ? disk_find(existing) : disk_create(is_folder);
    if (!replaces && disk_find(path)) return fail(fault == FAULT_REPLY_LOST ? EIO : EEXIST);
    if (!node || !disk_set(path, node)) return fail(ENOENT);
    if (replaces) disk_set(existing, NULL);
    return reply(fault);
}

WRAP(int, open, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const int mode =
        flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, int) : 0;
    va_end(arguments);
    if (!is_simulated(path)) return __real_open(path, flags, mode);
    if (flags & O_CREAT && add_name(path, NULL, false, false) != 0) return -1;
    DiskNode *node = flags & O_CREAT ? disk_find(path) : look_up(path);
    for (int slot = 0; node && slot < MOST_OPEN; slot++) {
        if (open_nodes[slot]) continue;
        open_nodes[slot] = node;
        open_count++;
        return FIRST_DESCRIPTOR + slot;
    }
    return node ? fail(EMFILE) : -1;
}

WRAP(int, close, int descriptor)
{
    if (!node_of(descriptor)) return __real_close(descriptor);
    open_nodes[descriptor - FIRST_DESCRIPTOR] = NULL;
    open_count--;
    return 0;
}

WRAP(ssize_t, pread, int descriptor, void *bytes, size_t size, off_t offset)
{
    const DiskNode *file = node_of(descriptor);
    if (!file) return __real_pread(descriptor, bytes, size, offset);
    const Fault fault = world_step();
    if (fails_to_read(fault)) return -1;
    if ((size_t)offset >= file->length) return 0;
    if (size > file->length - (size_t)offset) size = file->length - (size_t)offset;
    if (fault == FAULT_SHORT && (size = draw((uint32_t)size)) == 0) return fail(EINTR);
    memcpy(bytes, file->bytes + offset, size);
    return (ssize_t)size;
}

WRAP(ssize_t, write, int descriptor, const void *bytes, size_t size)
{
    DiskNode *file = node_of(descriptor);
    if (!file) return __real_write(descriptor, bytes, size);
    const Fault fault = world_step();
    if (fails_to_grow(fault)) return -1;
    if (fault == FAULT_SHORT && (size = draw((uint32_t)size)) == 0) return fail(EINTR);
    disk_append(file, bytes, size);
    return reply(fault) ? -1 : (ssize_t)size;
}

WRAP(int, fsync, int descriptor)
{
    DiskNode *node = node_of(descriptor);
    if (!node) return __real_fsync(descriptor);
    if (node->is_folder && world.bug == BUG_NO_FOLDER_SYNC && !world.is_powerless) return 0;
    const Fault fault = world_step();
    if (fails_to_grow(fault)) return -1;
    node->synced_length = node->length;
    return reply(fault);
}

static int describe(const DiskNode *node, struct stat *out)
{
    if (!node) return -1;
    *out = (struct stat){
        .st_mode = node->is_folder ? S_IFDIR : S_IFREG,
        .st_size = node->is_folder ? 0 : (off_t)node->length,
        .st_mtim = {node->modified_micros / 1000000, node->modified_micros % 1000000 * 1000}};
    return 0;
}

WRAP(int, fstat, int descriptor, struct stat *out)
{
    return node_of(descriptor) ? describe(node_of(descriptor), out) : __real_fstat(descriptor, out);
}

WRAP(int, stat, const char *path, struct stat *out)
{
    return is_simulated(path) ? describe(look_up(path), out) : __real_stat(path, out);
}

WRAP(int, lstat, const char *path, struct stat *out)
{
    return is_simulated(path) ? describe(look_up(path), out) : __real_lstat(path, out);
}

WRAP(char *, realpath, const char *path, char *out)
{
    if (!is_simulated(path)) return __real_realpath(path, out);
    return look_up(path) ? memcpy(out, path, strlen(path) + 1) : NULL;
}

WRAP(int, mkdir, const char *path, mode_t mode)
{
    return is_simulated(path) ? add_name(path, NULL, true, false) : __real_mkdir(path, mode);
}

WRAP(int, link, const char *from, const char *to)
{
    return is_simulated(to) ? add_name(to, from, false, false) : __real_link(from, to);
}

WRAP(int, rename, const char *from, const char *to)
{
    return is_simulated(to) ? add_name(to, from, false, true) : __real_rename(from, to);
}

WRAP(int, remove, const char *path)
{
    if (!is_simulated(path)) return __real_remove(path);
    const Fault fault = world_step();
    if (fault == FAULT_REFUSED) return fail(EIO);
    const DiskNode *node = disk_find(path);
    if (!node) return fail(ENOENT);
    for (size_t i = 0; node->is_folder && i < node->length; i++) {
        if (change_is_live(&node->changes[i])) return fail(ENOTEMPTY);
    }
    disk_set(path, NULL);
    return reply(fault);
}

WRAP(int, unlink, const char *path)
{
    return is_simulated(path) ? __wrap_remove(path) : __real_unlink(path);
}

/* Like a real one, it may or may not show what changes while it is read. */
typedef struct {
    DIR *real;
    const DiskNode *folder;
    size_t next, end;
    struct dirent entry;
} Listing;

WRAP(DIR *, opendir, const char *path)
{
    Listing listing = {0};
    if (is_simulated(path)) {
        if (!(listing.folder = look_up(path))) return NULL;
        errno = ENOTDIR;
        if (!listing.folder->is_folder) return NULL;
        listing.end = draw(2) ? listing.folder->length : SIZE_MAX;
    } else if (!(listing.real = __real_opendir(path))) {
        return NULL;
    }
    Listing *copy = malloc(sizeof *copy);
    if (!copy) abort();
    *copy = listing;
    open_count++;
    return (DIR *)copy;
}

WRAP(struct dirent *, readdir, DIR *stream)
{
    enum { ENTRIES_PER_CALL = 32 };
    Listing *listing = (Listing *)stream;
    if (listing->real) return __real_readdir(listing->real);
    while (listing->next < listing->end && listing->next < listing->folder->length) {
        if (listing->next % ENTRIES_PER_CALL == 0 && fails_to_read(world_step())) return NULL;
        const DiskChange *change = &listing->folder->changes[listing->next++];
        if (!change_is_live(change)) continue;
        listing->entry.d_type = change->node->is_folder ? DT_DIR : DT_REG;
        memcpy(listing->entry.d_name, change->name, sizeof change->name);
        return &listing->entry;
    }
    errno = 0;
    return NULL;
}

WRAP(int, closedir, DIR *stream)
{
    Listing *listing = (Listing *)stream;
    if (listing->real) __real_closedir(listing->real);
    free(listing);
    open_count--;
    return 0;
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *out)
{
    *out = (struct timespec){world.micros / 1000000, world.micros % 1000000 * 1000};
    return 0;
}

WRAP(int, nanosleep, const struct timespec *span, struct timespec *left)
{
    world_pause(span->tv_sec * 1000000 + span->tv_nsec / 1000);
    return 0;
}

WRAP(int, getentropy, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)bytes)[i] = (uint8_t)draw(256);
    }
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */
