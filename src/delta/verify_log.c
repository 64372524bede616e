/* verify_log.c: the commits are the witness against which checkpoints and checksums are held. Only
 * where commits are missing is a checkpoint taken on trust. */
#include "delta/verify.h"

#include "delta/checkpoint.h"
#include "delta/history.h"
#include "delta/replay.h"

#include <inttypes.h>

Status verify_note_error(Verification *verification, Fault place)
{
    Arena *arena = verification->arena;
    Error *error = verification->error;
    if (!error_is_in_file(error)) return STATUS_FAILED;
    NEED(place.message = arena_text(arena, text_of(error->message), error));
    if (place.path) NEED(place.path = arena_text(arena, text_of(place.path), error));
    return LIST_APPEND(arena, error, &verification->faults, place);
}

static bool same_names(const NameList *left, const NameList *right)
{
    bool same = left->count == right->count;
    for (uint32_t i = 0; same && i < left->count; i++) {
        same = name_list_find(right, left->items[i]) >= 0;
    }
    return same;
}

static bool same_protocol(const Protocol *left, const Protocol *right)
{
    return left->reader_version == right->reader_version &&
           left->writer_version == right->writer_version &&
           same_names(&left->reader_features, &right->reader_features) &&
           same_names(&left->writer_features, &right->writer_features);
}

static bool same_metadata(const Metadata *left, const Metadata *right)
{
    bool same = strcmp(left->id, right->id) == 0 && type_equal(left->schema, right->schema) &&
                left->partition_columns.count == right->partition_columns.count &&
                left->configuration.count == right->configuration.count;
    for (uint32_t i = 0; same && i < left->partition_columns.count; i++) {
        same = left->partition_columns.items[i] == right->partition_columns.items[i];
    }
    for (uint32_t i = 0; same && i < left->configuration.count; i++) {
        const Property *property = &left->configuration.items[i];
        const char *value = properties_get(&right->configuration, property->key);
        same = value == property->value ||
               (value && property->value && strcmp(value, property->value) == 0);
    }
    return same;
}

static Status compare_definition(const Snapshot *snapshot, Text protocol_json, Text metadata_json,
                                 Arena *scratch, Error *error)
{
    Protocol protocol;
    Metadata metadata;
    TRY(protocol_parse(protocol_json, scratch, &protocol, error));
    TRY(metadata_parse(metadata_json, scratch, &metadata, error));
    if (!same_protocol(&protocol, &snapshot->protocol))
        return FAIL(error, ERROR_INVALID_DELTA_LOG, "its protocol is not the log's");
    if (!same_metadata(&metadata, &snapshot->metadata))
        return FAIL(error, ERROR_INVALID_DELTA_LOG, "its metadata is not the log's");
    return STATUS_OK;
}

static Status compare_checksum(const Snapshot *snapshot, const char *path, Arena *scratch,
                               Error *error)
{
    Text text;
    if (store_read(snapshot->runtime->store, path, scratch, &text, error) != STATUS_OK) {
        return error->error_class == ERROR_PATH_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
    }
    const Json *json = json_parse(text, scratch, error);
    NEED(json);
    const struct {
        const char *key;
        int64_t value;
    } sums[] = {{"numFiles", snapshot->files.count}, {"tableSizeBytes", (int64_t)snapshot->size}};
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        int64_t stated;
        if (!json_as_integer(json_member(json, sums[i].key), &stated))
            return FAIL(error, ERROR_INVALID_DELTA_LOG, "it lacks %s", sums[i].key);
        if (stated == sums[i].value) continue;
        return FAIL(error, ERROR_INVALID_DELTA_LOG,
                    "its %s is %" PRId64 ", but the log gives %" PRId64, sums[i].key, stated,
                    sums[i].value);
    }
    /* Early writers left these two out. */
    const Json *protocol = json_member(json, "protocol"), *metadata = json_member(json, "metadata");
    return compare_definition(snapshot, protocol ? protocol->source : snapshot->protocol_json,
                              metadata ? metadata->source : snapshot->metadata_json, scratch,
                              error);
}

static Status compare_files(const Snapshot *logged, const Snapshot *stored, Arena *scratch,
                            Error *error)
{
    FileSet files;
    TRY(file_set_create(&stored->files, scratch, &files, error));
    for (uint32_t i = 0; i < logged->files.count; i++) {
        const FileAction *file = logged->files.items[i];
        const FileAction *twin = file_set_find(&files, file);
        if (twin && twin->size == file->size && twin->base_row_id == file->base_row_id &&
            (twin->record_count == file->record_count || twin->record_count == ABSENT)) {
            continue;
        }
        return FAIL(error, ERROR_INVALID_DELTA_LOG, "it %s the live file %.*s",
                    twin ? "differs from the log on" : "lacks", TEXT_ARGUMENT(file->decoded_path));
    }
    if (stored->files.count == logged->files.count) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_DELTA_LOG, "it has %u live files, but the log gives %u",
                stored->files.count, logged->files.count);
}

/* Both snapshots have these in the order of their names. Applications may expire. */
static Status compare_named_actions(const Snapshot *logged, const Snapshot *stored, Error *error)
{
    bool same = logged->domains.count == stored->domains.count;
    for (uint32_t i = 0; same && i < logged->domains.count; i++) {
        const Domain *left = &logged->domains.items[i], *right = &stored->domains.items[i];
        same = strcmp(left->name, right->name) == 0 &&
               strcmp(left->configuration, right->configuration) == 0;
    }
    if (!same) return FAIL(error, ERROR_INVALID_DELTA_LOG, "its domain metadata is not the log's");
    uint32_t matched = 0;
    for (uint32_t i = 0; i < logged->applications.count && matched < stored->applications.count;
         i++) {
        const ApplicationVersion *left = &logged->applications.items[i];
        const ApplicationVersion *right = &stored->applications.items[matched];
        matched +=
            strcmp(left->application, right->application) == 0 && left->version == right->version;
    }
    if (matched == stored->applications.count) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_DELTA_LOG,
                "its version of the application %s is not the log's",
                stored->applications.items[matched].application);
}

/* `logged` is NULL if the commits do not reach the checkpoint. */
static Status compare_checkpoint(const Verification *verification, const Checkpoint *checkpoint,
                                 const Snapshot *logged, Arena *scratch)
{
    Error *error = verification->error;
    LogEntry entry;
    TRY(checkpoint_read(verification->runtime, verification->folder, checkpoint, scratch, &entry,
                        error));
    if (!logged) return STATUS_OK;
    Snapshot stored = {verification->runtime, verification->folder, checkpoint->version};
    TRY(replay_build(&stored, &entry, NULL, &(LogEntry){0}, scratch, scratch, error));
    TRY(compare_definition(logged, stored.protocol_json, stored.metadata_json, scratch, error));
    TRY(compare_files(logged, &stored, scratch, error));
    return compare_named_actions(logged, &stored, error);
}

static Status read_commit(const Verification *verification, const char *path, Arena *scratch)
{
    LogEntry entry = {0};
    Text json;
    TRY(store_read(verification->runtime->store, path, scratch, &json, verification->error));
    if (text_trim(json).length == 0)
        return FAIL(verification->error, ERROR_INVALID_DELTA_LOG, "the commit is empty");
    return log_entry_parse(json, scratch, &entry, verification->error);
}

/* What a version's check opens: its commit by itself, for the snapshot and as that one's anchor. */
static const char *const suffixes_read[] = {"json", "json", "json", "crc"};

typedef struct {
    Verification *verification;
    LogReading readings[COUNT_OF(suffixes_read)];
    LogListing listing;
    uint32_t next_commit, next_checkpoint;
    int64_t version;          /* The last one that was looked at. */
    const Snapshot *snapshot; /* Of that version; NULL if it cannot be rebuilt. */
} Walk;

/* Moves the walk's snapshot on to its version. */
static Status rebuild(Walk *walk, bool has_commit, bool has_checkpoint, Arena *arena)
{
    Verification *verification = walk->verification;
    Error *error = verification->error;
    const Snapshot *before = walk->snapshot;
    walk->snapshot = NULL;
    Fault place = {"log", walk->version};
    NEED(place.path = log_file_path(verification->folder, walk->version, "json", arena, error));
    if (has_commit && read_commit(verification, place.path, arena) != STATUS_OK) {
        TRY(verify_note_error(verification, place));
        has_commit = false;
    }
    Status status = STATUS_OK;
    if (has_commit && before && before->version == walk->version - 1) {
        status = snapshot_advance(before, walk->version, arena, &walk->snapshot, error);
    } else if (has_checkpoint || (has_commit && walk->version == 0)) {
        status = snapshot_open(verification->runtime, NULL, verification->folder,
                               (AsOf){AS_OF_VERSION, walk->version}, arena, &walk->snapshot, error);
        /* The checkpoint's own check reports its damage. */
        if (status != STATUS_OK && has_checkpoint && error_is_in_file(error)) return STATUS_OK;
    }
    /* A feature may have been dropped since. */
    if (status == STATUS_OK || error->error_class == ERROR_DELTA_UNSUPPORTED_FEATURES_FOR_READ)
        return STATUS_OK;
    return verify_note_error(verification, place);
}

static int64_t next_commit(const Walk *walk)
{
    const CommitList *commits = &walk->listing.commits;
    return walk->next_commit < commits->count ? commits->items[walk->next_commit].version
                                              : LATEST_VERSION;
}

static int64_t next_checkpoint(const Walk *walk)
{
    return walk->next_checkpoint < walk->listing.checkpoints.count
               ? walk->listing.checkpoints.items[walk->next_checkpoint].version
               : LATEST_VERSION;
}

static Status verify_next_version(Walk *walk, Arena *arena)
{
    Verification *verification = walk->verification;
    Error *error = verification->error;
    TRY(runtime_check_canceled(verification->runtime, error));
    const int64_t version = MIN(next_commit(walk), next_checkpoint(walk));
    const bool has_commit = next_commit(walk) == version;
    /* Cleanup takes commits from the start of the log only. */
    if (walk->next_commit > 0 && (version > walk->version + 1 || !has_commit)) {
        TRY(VERIFY_NOTE(verification, ((Fault){"log", walk->version + 1}),
                        "the commits from %" PRId64 " to %" PRId64 " are missing",
                        walk->version + 1, version - has_commit));
    }
    walk->version = version;
    for (size_t i = 0; i < COUNT_OF(walk->readings); i++) {
        TRY(history_look_ahead(&walk->readings[i], version, error));
    }
    walk->next_commit += has_commit;
    TRY(rebuild(walk, has_commit, next_checkpoint(walk) == version, arena));
    while (next_checkpoint(walk) == version) {
        const Checkpoint *checkpoint = &walk->listing.checkpoints.items[walk->next_checkpoint++];
        if (compare_checkpoint(verification, checkpoint, walk->snapshot, arena) == STATUS_OK)
            continue;
        TRY(verify_note_error(verification,
                              (Fault){"checkpoint", version, checkpoint->paths.items[0]}));
    }
    if (!walk->snapshot) return STATUS_OK;
    const char *path = log_file_path(verification->folder, version, "crc", arena, error);
    NEED(path);
    if (compare_checksum(walk->snapshot, path, arena, error) == STATUS_OK) return STATUS_OK;
    return verify_note_error(verification, (Fault){"checksum", version, path});
}

Status verify_table(Verification *verification)
{
    Runtime *runtime = verification->runtime;
    Arena *arena = verification->arena;
    Error *error = verification->error;
    const Snapshot *latest = NULL;
    const Status opened =
        snapshot_open(runtime, NULL, verification->folder, (AsOf){0}, arena, &latest, error);
    if (opened != STATUS_OK &&
        (!error_is_in_file(error) || error->error_class == ERROR_DELTA_TABLE_NOT_FOUND ||
         error->error_class == ERROR_DELTA_UNSUPPORTED_FEATURES_FOR_READ)) {
        return STATUS_FAILED;
    }
    Error failure = {0};
    if (opened != STATUS_OK) failure = *error;

    Walk walk = {verification, .version = NO_VERSION};
    TRY(log_list(runtime->store, verification->folder, 0, false, arena, &walk.listing, error));
    for (size_t i = 0; i < COUNT_OF(walk.readings); i++) {
        walk.readings[i] =
            (LogReading){runtime->store,      verification->folder,
                         suffixes_read[i],    MIN(next_commit(&walk), next_checkpoint(&walk)),
                         walk.listing.latest, arena_child(arena, error)};
        NEED(walk.readings[i].ahead);
    }
    /* A version's snapshot must outlive the making of the next. */
    Arena *arenas[] = {arena_child(arena, error), arena_child(arena, error)};
    NEED(arenas[0] && arenas[1]);
    for (size_t turn = 0; walk.version < walk.listing.latest; turn ^= 1) {
        arena_reset(arenas[turn]);
        TRY(verify_next_version(&walk, arenas[turn]));
    }
    if (opened == STATUS_OK) return verify_files(verification, latest);
    return VERIFY_NOTE(verification, ((Fault){"log", walk.listing.latest}),
                       "the table cannot be opened, so its files were not checked: %s",
                       failure.message);
}
