/* snapshot_files.c: what a snapshot can tell about its files without opening them. */
#include "delta/snapshot.h"

#include "delta/deletion_vector.h"
#include "delta/statistics.h"
#include "store/bulk.h"

#include <pthread.h>

const char *snapshot_file_path(const Snapshot *snapshot, uint32_t file, Arena *arena, Error *error)
{
    return decoded_path_resolve(snapshot->runtime->store, snapshot->folder,
                                snapshot->files.items[file]->decoded_path, arena, error);
}

Status snapshot_data_file(const Snapshot *snapshot, uint32_t file, Arena *arena, FileInfo *out,
                          Error *error)
{
    const FileAction *action = snapshot->files.items[file];
    *out = (FileInfo){.size = (uint64_t)action->size,
                      .modified_millis = MAX(action->millis, 0),
                      .table = metadata_identity(&snapshot->metadata)};
    NEED(out->path = snapshot_file_path(snapshot, file, arena, error));
    return STATUS_OK;
}

static Status find_missing(const Snapshot *snapshot, uint32_t file, Arena *arena, MissingFile *out,
                           Error *error)
{
    Store *store = snapshot->runtime->store;
    const char *path = snapshot_file_path(snapshot, file, arena, error);
    NEED(path);
    bool exists;
    TRY(store_exists(store, path, &exists, error));
    const DeletionVector *vector = exists ? snapshot->files.items[file]->deletion_vector : NULL;
    if (vector) {
        TRY(deletion_vector_path(store, vector, snapshot->folder, arena, &path, error));
        if (path) TRY(store_exists(store, path, &exists, error));
    }
    *out = exists ? (MissingFile){0} : (MissingFile){path, vector != NULL};
    return STATUS_OK;
}

typedef struct {
    const Snapshot *snapshot;
    const uint8_t *chosen;
    MissingFile *missing;
    Arena *arena;
    pthread_mutex_t mutex; /* Guards the arena. */
} RollCall;

static Status call_file(void *context, size_t file, Error *error)
{
    RollCall *call = context;
    if (call->chosen && !call->chosen[file]) return STATUS_OK;
    TRY(runtime_check_canceled(call->snapshot->runtime, error));
    Arena scratch = {.memory = call->snapshot->runtime->memory};
    MissingFile *missing = &call->missing[file];
    Status status = find_missing(call->snapshot, (uint32_t)file, &scratch, missing, error);
    if (status == STATUS_OK && missing->path) {
        pthread_mutex_lock(&call->mutex);
        missing->path = arena_text(call->arena, text_of(missing->path), error);
        pthread_mutex_unlock(&call->mutex);
        if (!missing->path) status = STATUS_FAILED;
    }
    arena_release(&scratch);
    return status;
}

const MissingFile *snapshot_find_missing(const Snapshot *snapshot, const uint8_t *chosen,
                                         Arena *arena, Error *error)
{
    const uint32_t count = snapshot->files.count;
    RollCall call = {snapshot, chosen, ARENA_NEW(arena, MissingFile, count, error), arena,
                     PTHREAD_MUTEX_INITIALIZER};
    if (!call.missing) return NULL;
    ThreadPool *pool = store_waiting_pool(snapshot->runtime->store, snapshot->folder);
    TRY_OR_NULL(parallel_for(pool, count, call_file, &call, error));
    return call.missing;
}

int64_t snapshot_row_count(const Snapshot *snapshot, const uint8_t *chosen)
{
    int64_t total = 0;
    for (uint32_t i = 0; i < snapshot->files.count; i++) {
        if (chosen && !chosen[i]) continue;
        const int64_t count = file_action_row_count(snapshot->files.items[i]);
        if (count == ABSENT || __builtin_add_overflow(total, count, &total)) return ABSENT;
    }
    return total;
}

static bool is_known(const Vector *vector, uint32_t row)
{
    return vector && !vector_is_null(vector, row);
}

static bool has_only_nulls(const FileAction *file, const Bounds *bounds, uint32_t row)
{
    if (bounds->value) return vector_is_null(bounds->value, row);
    return is_known(bounds->null_count, row) &&
           vector_integer(bounds->null_count, row) == file->record_count;
}

Status snapshot_extreme(const Snapshot *snapshot, const uint8_t *chosen, ColumnPath column,
                        Extreme extreme, Arena *arena, const Vector **out, Error *error)
{
    *out = NULL;
    Bounds bounds = {0};
    TRY(file_zones_exact_bounds(&snapshot->zones, column, arena, &bounds, error));
    const Vector *values = extreme == EXTREME_MINIMUM ? bounds.minimum : bounds.maximum;
    if (bounds.value) values = bounds.value;
    if (!values) return STATUS_OK;

    const int sign = extreme == EXTREME_MINIMUM ? -1 : 1;
    uint32_t best = UINT32_MAX;
    for (uint32_t i = 0; i < snapshot->files.count; i++) {
        const FileAction *file = snapshot->files.items[i];
        const int64_t rows = file_action_row_count(file);
        if ((chosen && !chosen[i]) || rows == 0 || has_only_nulls(file, &bounds, i)) continue;
        if (rows == ABSENT || !is_known(values, i)) return STATUS_OK;
        if (best == UINT32_MAX || sign * vector_compare_rows(values, i, values, best) > 0) best = i;
    }
    if (best == UINT32_MAX) {
        NEED(*out = vector_of_nulls(values->type, 1, arena, error));
        return STATUS_OK;
    }
    /* Parquet's bounds do not keep the sign of a zero. */
    if (!bounds.value && type_is_floating(values->type) && vector_double(values, best) == 0) {
        return STATUS_OK;
    }
    NEED(*out = vector_gather(values, &best, 1, arena, error));
    return STATUS_OK;
}
