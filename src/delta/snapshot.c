/* snapshot.c: opens snapshots, and shares their memory.
 *
 * Actions are read into a layer, which never changes afterward. A snapshot that is advanced puts a
 * layer of the new commits on top of the old ones, and copies only its lists of pointers. */
#include "delta/snapshot.h"

#include "delta/checkpoint.h"
#include "delta/checksum.h"
#include "delta/history.h"
#include "delta/replay.h"

#include <inttypes.h>

enum {
    CACHED_TABLES = 128,
    MOST_TRIES = 3,

    /* Past this many layers or new commits, a fresh start from a checkpoint is cheaper, and it
     * frees the actions that have been superseded. */
    MOST_LAYERS = 1000,
    MOST_NEW_COMMITS = 100,
    MOST_EXPECTED_COMMITS = 50,

    /* The start of a commit holds its time and an id, or the random name of a file. */
    FINGERPRINT_BYTES = 4096,
};

typedef struct Layer Layer;

struct Layer {
    atomic_size_t references;
    Layer *below;
    uint32_t height;
    Arena arena;
};

typedef struct {
    Snapshot snapshot;
    atomic_size_t references;
    Layer *layer;
    Arena arena;
    const char *anchor; /* The last file of its log. */
    uint64_t fingerprint;
} SharedSnapshot;

struct SnapshotCache {
    SharedSnapshot *entries[CACHED_TABLES]; /* The last used first. */
};

static SharedSnapshot *shared_of(const Snapshot *snapshot)
{
    return (SharedSnapshot *)snapshot;
}

static void release_shared(void *pointer)
{
    SharedSnapshot *shared = pointer;
    if (!shared || atomic_fetch_sub(&shared->references, 1) != 1) return;
    Layer *layer = shared->layer;
    arena_release(&shared->arena);
    memory_free(shared);
    while (layer && atomic_fetch_sub(&layer->references, 1) == 1) {
        Layer *below = layer->below;
        arena_release(&layer->arena);
        memory_free(layer);
        layer = below;
    }
}

static Status pin(SharedSnapshot *shared, Arena *arena, Error *error)
{
    atomic_fetch_add(&shared->references, 1);
    return arena_defer(arena, release_shared, shared, error);
}

/* An empty snapshot with a new layer, pinned by `arena`. */
static Status create_shared(Runtime *runtime, const char *folder, int64_t version, Layer *below,
                            Arena *arena, SharedSnapshot **out, Error *error)
{
    SharedSnapshot *shared = memory_allocate_zeroed(runtime->memory, sizeof *shared, error);
    NEED(shared);
    shared->snapshot = (Snapshot){.runtime = runtime, .version = version};
    shared->arena.memory = runtime->memory;
    TRY(pin(shared, arena, error));
    NEED(shared->layer = memory_allocate(runtime->memory, sizeof(Layer), error));
    *shared->layer = (Layer){1, below, below ? below->height + 1 : 0, {.memory = runtime->memory}};
    if (below) atomic_fetch_add(&below->references, 1);
    NEED(shared->snapshot.folder = arena_text(&shared->arena, text_of(folder), error));
    *out = shared;
    return STATUS_OK;
}

static Status hash_start(Store *store, const char *path, Arena *scratch, uint64_t *out,
                         Error *error)
{
    const StoreFile *file;
    TRY(store_open(store, path, scratch, &file, error));
    char start[FINGERPRINT_BYTES];
    const size_t size = MIN(file->size, sizeof start);
    TRY(file->read(file, 0, size, start, error));
    *out = hash_mix(hash_text((Text){start, size}), file->size);
    return STATUS_OK;
}

static Status take_fingerprint(const Runtime *runtime, const char *path, uint64_t *out,
                               Error *error)
{
    Arena scratch = {.memory = runtime->memory};
    const Status status = hash_start(runtime->store, path, &scratch, out, error);
    arena_release(&scratch);
    return status;
}

/* Comes before the log is read, so a table that is replaced meanwhile is found out later. */
static Status set_anchor(SharedSnapshot *shared, const char *path, Error *error)
{
    NEED(path);
    NEED(shared->anchor = arena_text(&shared->arena, text_of(path), error));
    return take_fingerprint(shared->snapshot.runtime, path, &shared->fingerprint, error);
}

Status snapshot_is_anchored(const Snapshot *snapshot, bool *out, Error *error)
{
    const SharedSnapshot *shared = shared_of(snapshot);
    uint64_t fingerprint;
    *out = false;
    if (!shared->anchor) return STATUS_OK;
    if (take_fingerprint(snapshot->runtime, shared->anchor, &fingerprint, error) != STATUS_OK) {
        return error->error_class == ERROR_PATH_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
    }
    *out = fingerprint == shared->fingerprint;
    return STATUS_OK;
}

static Status expect_commits(Store *store, const char *folder, int64_t first, int64_t last,
                             Arena *arena, Error *error)
{
    for (int64_t version = first; version <= MIN(last, first + MOST_EXPECTED_COMMITS); version++) {
        TRY(store_expect(store, &(FileInfo){log_file_path(folder, version, "json", arena, error)},
                         arena, error));
    }
    return STATUS_OK;
}

static Status advance(const Snapshot *snapshot, int64_t version, Arena *expecting, Arena *arena,
                      const Snapshot **out, Error *error)
{
    Runtime *runtime = snapshot->runtime;
    const char *folder = snapshot->folder;
    SharedSnapshot *next;
    TRY(create_shared(runtime, folder, version, shared_of(snapshot)->layer, arena, &next, error));
    if (store_is_remote(runtime->store, folder)) {
        /* One is for the anchor and one for the replay, which then take one round trip. */
        TRY(expect_commits(runtime->store, folder, version, version, expecting, error));
        TRY(expect_commits(runtime->store, folder, snapshot->version + 1, version, expecting,
                           error));
    }
    TRY(set_anchor(next, log_file_path(folder, version, "json", arena, error), error));
    LogEntry commits;
    TRY(replay_read_commits(runtime, folder, snapshot->version + 1, version, &next->layer->arena,
                            &commits, error));
    TRY(replay_build(&next->snapshot, NULL, snapshot, &commits, &next->layer->arena, &next->arena,
                     error));
    *out = &next->snapshot;
    return STATUS_OK;
}

Status snapshot_advance(const Snapshot *snapshot, int64_t version, Arena *arena,
                        const Snapshot **out, Error *error)
{
    Arena expecting = {.memory = snapshot->runtime->memory};
    const Status status = advance(snapshot, version, &expecting, arena, out, error);
    arena_release(&expecting);
    return status;
}

Status snapshot_amend(const Snapshot *snapshot, Text actions, Arena *arena, const Snapshot **out,
                      Error *error)
{
    const SharedSnapshot *old = shared_of(snapshot);
    SharedSnapshot *next;
    TRY(create_shared(snapshot->runtime, snapshot->folder, snapshot->version, old->layer, arena,
                      &next, error));
    NEED(next->anchor = arena_text(&next->arena, text_of(old->anchor), error));
    next->fingerprint = old->fingerprint;
    next->snapshot.is_amended = true;
    LogEntry entry = {0};
    TRY(log_entry_parse(actions, &next->layer->arena, &entry, error));
    TRY(replay_build(&next->snapshot, NULL, snapshot, &entry, &next->layer->arena, &next->arena,
                     error));
    *out = &next->snapshot;
    return STATUS_OK;
}

Status snapshot_of_actions(Runtime *runtime, const char *folder, int64_t version, Text actions,
                           Arena *arena, const Snapshot **out, Error *error)
{
    SharedSnapshot *shared;
    TRY(create_shared(runtime, folder, version, NULL, arena, &shared, error));
    LogEntry entry = {0};
    TRY(log_entry_parse(actions, &shared->layer->arena, &entry, error));
    TRY(replay_build(&shared->snapshot, &(LogEntry){0}, NULL, &entry, &shared->layer->arena,
                     &shared->arena, error));
    *out = &shared->snapshot;
    return STATUS_OK;
}

Status snapshot_retain(const Snapshot *snapshot, Arena *arena, Error *error)
{
    return pin(shared_of(snapshot), arena, error);
}

/* Reads the segment's checkpoint. If that is damaged, `*segment` becomes one that starts earlier,
 * as long as the log has one. */
static Status read_start(SharedSnapshot *shared, LogSegment *segment, Arena *scratch, LogEntry *out,
                         Error *error)
{
    Runtime *runtime = shared->snapshot.runtime;
    const char *folder = shared->snapshot.folder;
    Arena *arena = &shared->layer->arena;
    while (segment->checkpoint.version != NO_VERSION) {
        const int64_t version = segment->checkpoint.version;
        if (checkpoint_read(runtime, folder, &segment->checkpoint, arena, out, error) ==
            STATUS_OK) {
            return STATUS_OK;
        }
        arena_reset(arena);
        Error ignored;
        if (!error_is_in_file(error) ||
            log_segment_find(runtime->store, folder, segment->version, version - 1, scratch,
                             segment, &ignored) != STATUS_OK) {
            return STATUS_FAILED;
        }
        runtime_warn(runtime, "passed over the checkpoint of version %" PRId64 ": %s", version,
                     error->message);
    }
    *out = (LogEntry){0};
    return STATUS_OK;
}

/* So that the anchor, the checkpoint and the commits take one round trip together. */
static Status expect_segment(Store *store, const char *folder, const LogSegment *segment,
                             Arena *arena, Error *error)
{
    if (!store_is_remote(store, folder)) return STATUS_OK;
    TRY(store_expect(store, &(FileInfo){segment->last_file}, arena, error));
    for (uint32_t i = 0; i < segment->checkpoint.paths.count; i++) {
        TRY(store_expect(store, &(FileInfo){segment->checkpoint.paths.items[i]}, arena, error));
    }
    int64_t next = segment->checkpoint.version + 1;
    for (uint32_t i = 0; i < segment->compactions.count; i++) {
        const Compaction compaction = segment->compactions.items[i];
        TRY(expect_commits(store, folder, next, compaction.first - 1, arena, error));
        TRY(store_expect(store, &(FileInfo){log_compaction_path(folder, compaction, arena, error)},
                         arena, error));
        next = compaction.last + 1;
    }
    return expect_commits(store, folder, next, segment->version, arena, error);
}

static Status load(Runtime *runtime, const char *folder, int64_t version, Arena *scratch,
                   Arena *arena, const Snapshot **out, Error *error)
{
    LogSegment segment;
    TRY(log_segment_find(runtime->store, folder, version, LATEST_VERSION, scratch, &segment,
                         error));
    TRY(expect_segment(runtime->store, folder, &segment, scratch, error));
    SharedSnapshot *shared;
    TRY(create_shared(runtime, folder, segment.version, NULL, arena, &shared, error));
    TRY(set_anchor(shared, segment.last_file, error));
    LogEntry checkpoint, commits;
    TRY(read_start(shared, &segment, scratch, &checkpoint, error));
    TRY(replay_read_segment(runtime, folder, &segment, scratch, &shared->layer->arena, &commits,
                            error));
    TRY(replay_build(&shared->snapshot, &checkpoint, NULL, &commits, &shared->layer->arena,
                     &shared->arena, error));
    *out = &shared->snapshot;
    return STATUS_OK;
}

/* Leaves `*out` NULL if the table is better loaded anew. */
static Status refresh(SharedSnapshot *cached, Arena *scratch, Arena *arena, const Snapshot **out,
                      Error *error)
{
    const Snapshot *old = &cached->snapshot;
    LogListing listing;
    TRY(log_list_after(old->runtime->store, old->folder, old->version, scratch, &listing, error));
    bool is_anchored;
    TRY(snapshot_is_anchored(old, &is_anchored, error));
    if (!is_anchored) return STATUS_OK;
    if (listing.latest == NO_VERSION) {
        *out = old;
        return pin(cached, arena, error);
    }
    const bool has_gap = listing.commits.count != listing.latest - old->version;
    const bool is_far = listing.checkpoints.count && listing.commits.count > MOST_NEW_COMMITS;
    if (has_gap || is_far || cached->layer->height >= MOST_LAYERS) return STATUS_OK;
    return snapshot_advance(old, listing.latest, arena, out, error);
}

/* The folder's slot, or else the one to give it. */
static size_t find_slot(const SnapshotCache *cache, const char *folder)
{
    size_t slot = 0;
    while (slot < CACHED_TABLES - 1 && cache->entries[slot] &&
           strcmp(cache->entries[slot]->snapshot.folder, folder) != 0) {
        slot++;
    }
    return slot;
}

static bool is_cached(const SnapshotCache *cache, const char *folder)
{
    const SharedSnapshot *entry = cache ? cache->entries[find_slot(cache, folder)] : NULL;
    return entry && strcmp(entry->snapshot.folder, folder) == 0;
}

static Status open_latest(Runtime *runtime, SnapshotCache *cache, const char *folder,
                          Arena *scratch, Arena *arena, const Snapshot **out, Error *error)
{
    if (!cache) return load(runtime, folder, LATEST_VERSION, scratch, arena, out, error);
    const size_t slot = find_slot(cache, folder);
    SharedSnapshot *cached = cache->entries[slot];
    *out = NULL;
    if (is_cached(cache, folder)) TRY(refresh(cached, scratch, arena, out, error));
    if (!*out) TRY(load(runtime, folder, LATEST_VERSION, scratch, arena, out, error));

    memmove(cache->entries + 1, cache->entries, slot * sizeof *cache->entries);
    cache->entries[0] = shared_of(*out);
    atomic_fetch_add(&cache->entries[0]->references, 1);
    release_shared(cached);
    return STATUS_OK;
}

static Status open_as_of(Runtime *runtime, SnapshotCache *cache, const char *folder, AsOf as_of,
                         Arena *scratch, Arena *arena, const Snapshot **out, Error *error)
{
    if (as_of.kind == AS_OF_LATEST) {
        return open_latest(runtime, cache, folder, scratch, arena, out, error);
    }
    int64_t version = MIN(as_of.value, LATEST_VERSION - 1);
    if (as_of.kind == AS_OF_TIMESTAMP) {
        const Snapshot *latest;
        TRY(open_latest(runtime, cache, folder, scratch, scratch, &latest, error));
        TRY(history_version_at(latest, as_of.value, scratch, &version, error));
    }
    return load(runtime, folder, version, scratch, arena, out, error);
}

/* While the log was listed or read, a newer checkpoint may have let its older files go. */
static bool may_be_cleanup(const Error *error)
{
    return error->error_class == ERROR_PATH_NOT_FOUND ||
           error->error_class == ERROR_DELTA_TRUNCATED_TRANSACTION_LOG ||
           error->error_class == ERROR_DELTA_VERSIONS_NOT_CONTIGUOUS;
}

Status snapshot_open(Runtime *runtime, SnapshotCache *cache, const char *folder, AsOf as_of,
                     Arena *arena, const Snapshot **out, Error *error)
{
    Arena scratch = {.memory = runtime->memory};
    Status status;
    int tries = 0;
    do {
        arena_reset(&scratch);
        status = open_as_of(runtime, cache, folder, as_of, &scratch, arena, out, error);
    } while (status != STATUS_OK && may_be_cleanup(error) && ++tries < MOST_TRIES);
    arena_release(&scratch);
    return status;
}

/* Leaves `*out` as it is for a table that is small. */
static Status load_outline(Runtime *runtime, const char *folder, Arena *scratch, Arena *arena,
                           const Snapshot **out, Error *error)
{
    int64_t version;
    TRY(log_find_end_of_large(runtime->store, folder, scratch, &version, error));
    if (version == NO_VERSION) return STATUS_OK;
    SharedSnapshot *shared;
    TRY(create_shared(runtime, folder, version, NULL, arena, &shared, error));
    TRY(set_anchor(shared, log_file_path(folder, version, "json", scratch, error), error));
    TRY(checksum_read(&shared->snapshot, scratch, &shared->layer->arena, &shared->arena, error));
    *out = &shared->snapshot;
    return STATUS_OK;
}

Status snapshot_open_to_append(Runtime *runtime, SnapshotCache *cache, const char *folder,
                               Arena *arena, const Snapshot **out, Error *error)
{
    *out = NULL;
    /* In an object store, the attempt would add round trips to most appends. */
    if (!is_cached(cache, folder) && !store_is_remote(runtime->store, folder)) {
        Arena scratch = {.memory = runtime->memory};
        const Status status = load_outline(runtime, folder, &scratch, arena, out, error);
        arena_release(&scratch);
        if (status != STATUS_OK && !error_is_in_file(error)) return STATUS_FAILED;
    }
    return *out ? STATUS_OK : snapshot_open(runtime, cache, folder, (AsOf){0}, arena, out, error);
}

Status snapshot_complete(const Snapshot *snapshot, Arena *arena, const Snapshot **out, Error *error)
{
    *out = snapshot;
    if (!snapshot->is_outline) return STATUS_OK;
    TRY(snapshot_open(snapshot->runtime, NULL, snapshot->folder,
                      (AsOf){AS_OF_VERSION, snapshot->version}, arena, out, error));
    if (strcmp((*out)->metadata.id, snapshot->metadata.id) == 0) return STATUS_OK;
    return FAIL(error, ERROR_DELTA_METADATA_CHANGED, "%s was replaced while this statement ran",
                snapshot->folder);
}

static void release_cache(void *pointer)
{
    SnapshotCache *cache = pointer;
    for (size_t slot = 0; slot < CACHED_TABLES; slot++) {
        release_shared(cache->entries[slot]);
    }
}

SnapshotCache *snapshot_cache_create(Arena *arena, Error *error)
{
    SnapshotCache *cache = ARENA_NEW(arena, SnapshotCache, 1, error);
    if (!cache) return NULL;
    TRY_OR_NULL(arena_defer(arena, release_cache, cache, error));
    return cache;
}

static Status has_log(Store *store, const char *folder, Arena *scratch, bool *out, Error *error)
{
    const char *first = log_file_path(folder, 0, "json", scratch, error);
    NEED(first);
    *out = false;
    /* In an object store a miss costs two round trips, and an old table has lost that commit. */
    if (!store_is_remote(store, folder)) TRY(store_exists(store, first, out, error));
    return *out ? STATUS_OK : log_holds_version(store, folder, scratch, out, error);
}

Status table_exists(Runtime *runtime, const char *folder, bool *out, Error *error)
{
    Arena scratch = {.memory = runtime->memory};
    const Status status = has_log(runtime->store, folder, &scratch, out, error);
    arena_release(&scratch);
    return status;
}
