/* transaction_drop_feature.c: the commits that take a feature out of a table's protocol. Their
 * order is the business of command/drop_feature.c. */
#include "delta/transaction_state.h"

#include "delta/features.h"
#include "delta/log_upkeep.h"
#include "delta/row_tracking.h"
#include "delta/schema_edit.h"
#include "delta/statistics.h"
#include "delta/table_properties.h"

#include <inttypes.h>

static Status check_no_constraints(Transaction *transaction, Error *error)
{
    const Properties *properties = &transaction->metadata.configuration;
    for (uint32_t i = 0; i < properties->count; i++) {
        const char *name = constraint_name(properties->items[i].key);
        if (!name) continue;
        return FAIL(error, ERROR_DELTA_CANNOT_DROP_CHECK_CONSTRAINT_FEATURE,
                    "the table still has the constraint %s; drop that first", name);
    }
    return STATUS_OK;
}

static Status fail_on_trace(const char *trace, Error *error)
{
    error_set(error, ERROR_DELTA_METADATA_CHANGED, "another writer has brought back %s", trace);
    error_hint(error, "The table still has the feature. Run the statement again.");
    return STATUS_FAILED;
}

static Status check_no_vectors(Transaction *transaction, Error *error)
{
    const FileActionList *files = &transaction->snapshot->files;
    bool is_used = table_flag(&transaction->metadata, "delta.enableDeletionVectors", false);
    for (uint32_t i = 0; i < files->count; i++) {
        is_used |= files->items[i]->deletion_vector != NULL;
    }
    return is_used ? fail_on_trace("deletion vectors", error) : STATUS_OK;
}

static Status check_classic_checkpoints(Transaction *transaction, Error *error)
{
    const char *policy =
        properties_get(&transaction->metadata.configuration, "delta.checkpointPolicy");
    return policy && !name_equal(policy, "classic") ? fail_on_trace("V2 checkpoints", error)
                                                    : STATUS_OK;
}

static Status check_no_domains(Transaction *transaction, Error *error)
{
    const DomainList *domains = &transaction->snapshot->domains;
    for (uint32_t i = 0; i < domains->count; i++) {
        if (!domains->items[i].is_removed) return fail_on_trace("a metadata domain", error);
    }
    return STATUS_OK;
}

/* All of them, unless `name` is given. */
static Status remove_domains(Transaction *transaction, const char *name, Error *error)
{
    const DomainList *domains = &transaction->snapshot->domains;
    for (uint32_t i = 0; i < domains->count; i++) {
        Domain domain = domains->items[i];
        if (domain.is_removed || (name && strcmp(domain.name, name) != 0)) continue;
        domain.is_removed = true;
        TRY(transaction_set_domain(transaction, domain, error));
    }
    return STATUS_OK;
}

Status transaction_remove_domains(Transaction *transaction, Error *error)
{
    return remove_domains(transaction, NULL, error);
}

/* Adds each file once more, without them. */
static Status remove_row_ids(Transaction *transaction, Error *error)
{
    const Snapshot *snapshot = transaction->snapshot;
    const Text *stats = statistics_as_json(transaction->runtime, &snapshot->metadata,
                                           &snapshot->files, transaction->arena, error);
    NEED(stats);
    transaction_keep_data(transaction);
    for (uint32_t i = 0; i < snapshot->files.count; i++) {
        FileAction add = *snapshot->files.items[i];
        if (add.base_row_id == ABSENT && add.row_commit_version == ABSENT) continue;
        add.stats = stats[i];
        add.base_row_id = add.row_commit_version = ABSENT;
        TRY(transaction_append_add(transaction, &add, error));
    }
    return remove_domains(transaction, ROW_TRACKING_DOMAIN, error);
}

typedef struct {
    const char *name;
    Status (*settle)(Transaction *transaction, Error *error); /* Refuses or removes its traces. */
    const char *properties[4];                                /* These go with it. */
} Droppable;

static const Droppable droppables[] = {
    {"checkConstraints", check_no_constraints},
    {"deletionVectors", check_no_vectors},
    {"domainMetadata", check_no_domains},
    {"inCommitTimestamp",
     NULL,
     {"delta.enableInCommitTimestamps", "delta.inCommitTimestampEnablementVersion",
      "delta.inCommitTimestampEnablementTimestamp"}},
    {"rowTracking",
     remove_row_ids,
     {"delta.enableRowTracking", "delta.rowTrackingSuspended",
      "delta.rowTracking.materializedRowIdColumnName",
      "delta.rowTracking.materializedRowCommitVersionColumnName"}},
    {"v2Checkpoint", check_classic_checkpoints},
    {"vacuumProtocolCheck"},
};

static const Droppable *find_droppable(const char *name, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(droppables); i++) {
        if (name_equal(droppables[i].name, name)) return &droppables[i];
    }
    error_set(error, ERROR_DELTA_FEATURE_DROP_NONREMOVABLE_FEATURE,
              "silt cannot drop the feature %s", name);
    error_hint(error, "CREATE TABLE ... AS SELECT makes a copy that lacks it.");
    return NULL;
}

Status transaction_check_droppable(const Transaction *transaction, const char *name, Error *error)
{
    Protocol protocol = transaction->protocol;
    TRY(protocol_drop_feature(&protocol, name, transaction->arena, error));
    NEED(find_droppable(name, error));
    return STATUS_OK;
}

Status transaction_drop_feature(Transaction *transaction, const char *name, Error *error)
{
    Arena *arena = transaction->arena;
    Protocol protocol = transaction->protocol;
    TRY(protocol_drop_feature(&protocol, name, arena, error));
    const Droppable *feature = find_droppable(name, error);
    NEED(feature);
    if (feature->settle) TRY(feature->settle(transaction, error));

    Properties *properties = &transaction->metadata.configuration;
    TRY(properties_detach(properties, arena, error));
    for (size_t i = 0; i < COUNT_OF(feature->properties) && feature->properties[i]; i++) {
        properties_remove(properties, feature->properties[i]);
    }
    if (name_list_find(&transaction->protocol.reader_features, name) >= 0) {
        const char *version =
            arena_printf(arena, error, "%" PRId64, transaction->snapshot->version + 1);
        TRY(properties_set(properties, PROTECTED_VERSION_KEY, version, arena, error));
    }
    transaction->protocol = protocol;
    transaction->sets_protocol = transaction->sets_metadata = true;
    transaction->reads_all = transaction->must_be_next = true;
    return STATUS_OK;
}

/* A remove for the file of `vector`, unless it has none in the table's folder. */
static Status append_vector_file(const Transaction *transaction, const DeletionVector *vector,
                                 FileActionList *out, Error *error)
{
    Arena *arena = transaction->arena;
    const char *path;
    TRY(deletion_vector_path(transaction->runtime->store, vector, transaction->folder, arena, &path,
                             error));
    const size_t length = strlen(transaction->folder);
    if (!path || strncmp(path, transaction->folder, length) != 0 || path[length] != '/') {
        return STATUS_OK;
    }
    FileAction *remove = ARENA_NEW(arena, FileAction, 1, error);
    NEED(remove);
    *remove = file_action_empty(true);
    TRY(uri_encode(path + length + 1, arena, &remove->path, error));
    TRY(file_action_finish(remove, arena, error));
    return LIST_APPEND(arena, error, out, remove);
}

Status transaction_remove_vector_files(Transaction *transaction, Error *error)
{
    FileActionList tombstones;
    TRY(snapshot_tombstones(transaction->snapshot, transaction->arena, &tombstones, error));
    FileActionList files = {0};
    for (uint32_t i = 0; i < tombstones.count; i++) {
        const DeletionVector *vector = tombstones.items[i]->deletion_vector;
        if (vector) TRY(append_vector_file(transaction, vector, &files, error));
    }
    FileSet distinct, logged;
    TRY(file_set_create(&files, transaction->arena, &distinct, error));
    TRY(file_set_create(&tombstones, transaction->arena, &logged, error));
    transaction_keep_data(transaction);
    for (uint32_t i = 0; i < files.count; i++) {
        const FileAction *file = files.items[i];
        if (file_set_find(&distinct, file) != file || file_set_find(&logged, file)) continue;
        TRY(LIST_APPEND(transaction->arena, error, &transaction->removed, file));
    }
    return STATUS_OK;
}
