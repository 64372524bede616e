#include "store/scratch_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct ScratchFile {
    Runtime *runtime;
    const char *folder;
    pthread_mutex_t mutex; /* Guards what follows, while it is opened and as it grows. */
    char *path;
    int descriptor;
    uint64_t size;
};

static Status fail_on(const ScratchFile *file, int code, Error *error)
{
    const bool is_full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    error_set(error, is_full ? ERROR_DISK_FULL : ERROR_IO_ERROR, "cannot spill rows to %s: %s",
              file->folder, strerror(code));
    error_hint(error, "Name another folder in silt.spillDirectory, or raise the memory limit.");
    return STATUS_FAILED;
}

static void close_file(void *argument)
{
    const ScratchFile *file = argument;
    if (file->descriptor >= 0) close(file->descriptor);
}

ScratchFile *scratch_file_create(Runtime *runtime, Arena *arena, Error *error)
{
    const char *folder = runtime_setting(runtime, "silt.spillDirectory");
    if (!folder) folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/var/tmp";
    ScratchFile *file = ARENA_NEW(arena, ScratchFile, 1, error);
    char *path = arena_printf(arena, error, "%s/silt-spill-XXXXXX", folder);
    if (!file || !path) return NULL;
    *file = (ScratchFile){runtime, folder, PTHREAD_MUTEX_INITIALIZER, path, -1};
    TRY_OR_NULL(arena_defer(arena, close_file, file, error));
    return file;
}

/* Called with the mutex held. */
static Status make_room(ScratchFile *file, size_t size, uint64_t *offset, Error *error)
{
    if (file->descriptor < 0) {
        file->descriptor = mkostemp(file->path, O_CLOEXEC);
        if (file->descriptor < 0 || unlink(file->path) != 0) return fail_on(file, errno, error);
    }
    *offset = file->size;
    file->size += size;
    return STATUS_OK;
}

Status scratch_file_append(ScratchFile *file, Text bytes, uint64_t *offset, Error *error)
{
    pthread_mutex_lock(&file->mutex);
    const Status status = make_room(file, bytes.length, offset, error);
    pthread_mutex_unlock(&file->mutex);
    TRY(status);
    for (size_t done = 0; done < bytes.length;) {
        const ssize_t put = pwrite(file->descriptor, bytes.data + done, bytes.length - done,
                                   (off_t)(*offset + done));
        if (put < 0 && errno != EINTR) return fail_on(file, errno, error);
        if (put > 0) done += (size_t)put;
    }
    file->runtime->spilled_bytes += bytes.length;
    return runtime_check_canceled(file->runtime, error);
}

Status scratch_file_read(const ScratchFile *file, uint64_t offset, size_t size, void *bytes,
                         Error *error)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(file->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR)) return fail_on(file, got ? errno : EIO, error);
        if (got > 0) done += (size_t)got;
    }
    return runtime_check_canceled(file->runtime, error);
}
