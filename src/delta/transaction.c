/* transaction.c: gathers the actions. commit.c writes them. */
#include "delta/transaction_state.h"

#include "base/system.h"
#include "delta/adoption.h"
#include "delta/changed_files.h"
#include "delta/clustering.h"
#include "delta/column_mapping.h"
#include "delta/features.h"
#include "delta/identity.h"
#include "delta/log_segment.h"
#include "delta/log_upkeep.h"
#include "delta/metadata_check.h"
#include "delta/partitions.h"
#include "delta/row_tracking.h"
#include "delta/schema_edit.h"
#include "delta/statistics.h"
#include "delta/table_properties.h"
#include "store/path.h"

#include <assert.h>
#include <inttypes.h>

static void end_transaction(void *pointer)
{
    Transaction *transaction = pointer;
    pthread_mutex_destroy(&transaction->lock);
    if (transaction->may_have_committed) return;
    Store *store = transaction->runtime->store;
    /* A file that stays is in no version, and so only takes space. */
    Error ignored;
    store->remove(store, transaction->new_files.items, transaction->new_files.count, &ignored);
}

Status transaction_begin_create(Runtime *runtime, const char *folder, Arena *arena,
                                Transaction **out, Error *error)
{
    Transaction *transaction = ARENA_NEW(arena, Transaction, 1, error);
    NEED(transaction);
    *transaction = (Transaction){
        .runtime = runtime,
        .protocol = {.reader_version = 1, .writer_version = 2},
        .sets_protocol = true,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    NEED(transaction->folder = arena_text(arena, text_of(folder), error));
    NEED(transaction->arena = arena_child(arena, error));
    *out = transaction;
    return arena_defer(arena, end_transaction, transaction, error);
}

Status transaction_begin_reading(const Snapshot *snapshot, Arena *arena, Transaction **out,
                                 Error *error)
{
    TRY(transaction_begin_create(snapshot->runtime, snapshot->folder, arena, out, error));
    Transaction *transaction = *out;
    transaction->snapshot = snapshot;
    transaction->protocol = snapshot->protocol;
    transaction->metadata = snapshot->metadata;
    transaction->sets_protocol = false;
    NEED(transaction->is_removed = ARENA_NEW(arena, uint8_t, snapshot->files.count, error));
    return STATUS_OK;
}

Status transaction_begin(const Snapshot *snapshot, Arena *arena, Transaction **out, Error *error)
{
    if (features_check_write(&snapshot->protocol, &snapshot->metadata, error) != STATUS_OK ||
        column_mapping_check_write(&snapshot->protocol, &snapshot->metadata, error) != STATUS_OK) {
        error_prefix(error, "%s", snapshot->folder);
        return STATUS_FAILED;
    }
    return transaction_begin_reading(snapshot, arena, out, error);
}

/* The property describes this log, so whatever new metadata says of it is replaced. */
static Status keep_protection(const Metadata *current, Metadata *metadata, Arena *arena,
                              Error *error)
{
    TRY(properties_detach(&metadata->configuration, arena, error));
    const char *version =
        current ? properties_get(&current->configuration, PROTECTED_VERSION_KEY) : NULL;
    if (version) {
        return properties_set(&metadata->configuration, PROTECTED_VERSION_KEY, version, arena,
                              error);
    }
    properties_remove(&metadata->configuration, PROTECTED_VERSION_KEY);
    return STATUS_OK;
}

Status transaction_adopt_metadata(Transaction *transaction, Metadata metadata, Error *error)
{
    const Metadata *current = transaction->snapshot ? &transaction->snapshot->metadata : NULL;
    if (current) {
        metadata.id = current->id;
        metadata.created_millis = current->created_millis;
    } else {
        char *id = arena_allocate(transaction->arena, UUID_TEXT_SIZE, error);
        NEED(id);
        TRY(uuid_generate(id, error));
        metadata.id = id;
        metadata.created_millis = clock_wall_micros() / 1000;
    }
    TRY(keep_protection(current, &metadata, transaction->arena, error));
    const Protocol old = transaction->protocol;
    Protocol protocol = old;
    TRY(column_mapping_assign(&transaction->metadata, &metadata, transaction->arena, error));
    TRY(row_tracking_name_columns(transaction->snapshot ? &transaction->snapshot->metadata : NULL,
                                  &metadata, transaction->arena, error));
    TRY(protocol_raise(&protocol, &metadata, transaction->arena, error));
    TRY(features_check_write(&protocol, &metadata, error));
    transaction->sets_protocol |= protocol.reader_version != old.reader_version ||
                                  protocol.writer_version != old.writer_version ||
                                  protocol.reader_features.count != old.reader_features.count ||
                                  protocol.writer_features.count != old.writer_features.count;
    transaction->protocol = protocol;
    transaction->metadata = metadata;
    transaction->sets_metadata = true;
    return STATUS_OK;
}

Status transaction_begin_plain(Runtime *runtime, const char *folder, const Metadata *metadata,
                               Arena *arena, Transaction **out, Error *error)
{
    TRY(transaction_begin_create(runtime, folder, arena, out, error));
    (*out)->metadata = *metadata;
    return STATUS_OK;
}

void transaction_keep_files(Transaction *transaction)
{
    transaction->may_have_committed = true;
}

Status transaction_set_metadata(Transaction *transaction, const Metadata *metadata, Error *error)
{
    const Metadata *current = transaction->snapshot ? &transaction->snapshot->metadata : NULL;
    Metadata checked = *metadata;
    TRY(table_properties_check(&metadata->configuration, current ? &current->configuration : NULL,
                               transaction->arena, &checked.configuration, error));
    TRY(feed_check_columns(&checked, current, error));
    TRY(metadata_check(&checked, current, error));
    return transaction_adopt_metadata(transaction, checked, error);
}

const Metadata *transaction_metadata(const Transaction *transaction)
{
    return &transaction->metadata;
}

const char *transaction_folder(const Transaction *transaction)
{
    return transaction->folder;
}

Status transaction_record_read(Transaction *transaction, const Expr *predicate, Error *error)
{
    transaction->reads_all |= !predicate;
    if (!predicate) return STATUS_OK;
    pthread_mutex_lock(&transaction->lock);
    const Status status =
        LIST_APPEND(transaction->arena, error, &transaction->read_predicates, predicate);
    pthread_mutex_unlock(&transaction->lock);
    return status;
}

const char *transaction_name_file(const Transaction *transaction,
                                  const Vector *const *partition_values, bool is_change_data,
                                  Arena *arena, Error *error)
{
    TRY_OR_NULL(metadata_check_rows(&transaction->metadata, error));
    TextMap values;
    TRY_OR_NULL(
        partition_values_spell(&transaction->metadata, partition_values, arena, &values, error));
    char unique[UUID_TEXT_SIZE];
    TRY_OR_NULL(uuid_generate(unique, error));
    Buffer path = {.memory = arena->memory};
    if (is_change_data) buffer_print(&path, "_change_data/");
    partition_folders_write(
        &values, store_is_remote(transaction->runtime->store, transaction->folder), &path);
    buffer_printf(&path, "%s-%s" OWN_FILE_SUFFIX, is_change_data ? "cdc" : "part", unique);
    return buffer_finish(&path, arena, error);
}

Status add_check_vector(const FileAction *add, Error *error)
{
    if (!add->deletion_vector || add->record_count != ABSENT) return STATUS_OK;
    error_set(error, ERROR_INVALID_DELTA_LOG, "%.*s has a deletion vector, but no numRecords",
              TEXT_ARGUMENT(add->decoded_path));
    error_hint(error, "A checkpoint loses it if it holds statistics neither as JSON nor typed.");
    return STATUS_FAILED;
}

Status transaction_append_add(Transaction *transaction, const FileAction *add, Error *error)
{
    FileAction *copy = arena_copy(transaction->arena, add, sizeof *add, error);
    NEED(copy);
    copy->changes_data = !transaction->keeps_data;
    copy->millis = MAX(copy->millis, 0);
    copy->stats_part = NULL;
    TRY(file_action_finish(copy, transaction->arena, error));
    TRY(add_check_vector(copy, error));
    return LIST_APPEND(transaction->arena, error, &transaction->adds, copy);
}

Status text_keep(Text *text, Arena *arena, Error *error)
{
    if (text->data) NEED(text->data = arena_text(arena, *text, error));
    return STATUS_OK;
}

Status transaction_spell_statistics(const Transaction *transaction, const Zones *zones,
                                    Arena *scratch, Text *out, Error *error)
{
    const Metadata *metadata = &transaction->metadata;
    Buffer *text = buffer_create(scratch, error);
    NEED(text);
    FieldPointers clustering;
    TRY(transaction_clustering_fields(transaction, scratch, &clustering, error));
    TRY(statistics_write(metadata, &clustering, zones, scratch, text, error));
    *out = buffer_text(text);
    return STATUS_OK;
}

static Status describe_file(const Transaction *transaction, const NewFile *file, Arena *scratch,
                            FileAction *out, Error *error)
{
    const Metadata *metadata = &transaction->metadata;
    Arena *arena = transaction->arena;
    *out = file_action_empty(false);
    out->size = (int64_t)file->size;
    out->millis = clock_wall_micros() / 1000;
    TRY(partition_values_spell(metadata, file->partition_values, arena, &out->partition_values,
                               error));
    for (uint32_t i = 0; i < out->partition_values.count; i++) {
        TRY(text_keep(&out->partition_values.items[i].value, arena, error));
    }
    TRY(uri_encode(file->path, arena, &out->path, error));
    out->tags = transaction->cube_tags;
    if (out->tags.count) out->clustering_provider = text_of("liquid");
    if (file->is_change_data || !file->zones) return STATUS_OK;
    TRY(transaction_spell_statistics(transaction, file->zones, scratch, &out->stats, error));
    return text_keep(&out->stats, arena, error);
}

static Status add_file(Transaction *transaction, const NewFile *file, Arena *scratch, Error *error)
{
    Arena *arena = transaction->arena;
    const char *path = path_join(transaction->folder, file->path, arena, error);
    NEED(path);
    TRY(LIST_APPEND(arena, error, &transaction->new_files, path));
    FileAction action;
    TRY(describe_file(transaction, file, scratch, &action, error));
    if (!file->is_change_data) return transaction_append_add(transaction, &action, error);
    const FileAction *copy = arena_copy(arena, &action, sizeof action, error);
    NEED(copy);
    return LIST_APPEND(arena, error, &transaction->change_files, copy);
}

Status transaction_adopt_file(Transaction *transaction, const NewFile *file,
                              int64_t modified_millis, Error *error)
{
    Arena scratch = {.memory = transaction->runtime->memory};
    FileAction action;
    const Status status = describe_file(transaction, file, &scratch, &action, error);
    arena_release(&scratch);
    TRY(status);
    action.millis = modified_millis;
    return transaction_append_add(transaction, &action, error);
}

void transaction_keep_data(Transaction *transaction)
{
    transaction->keeps_data = true;
}

Status transaction_add_file(Transaction *transaction, const NewFile *file, Error *error)
{
    Arena scratch = {.memory = transaction->runtime->memory};
    pthread_mutex_lock(&transaction->lock);
    const Status status = add_file(transaction, file, &scratch, error);
    pthread_mutex_unlock(&transaction->lock);
    arena_release(&scratch);
    return status;
}

Status transaction_remove_file(Transaction *transaction, uint32_t file, Error *error)
{
    const Snapshot *snapshot = transaction->snapshot;
    if (!transaction->keeps_data && table_flag(&snapshot->metadata, "delta.appendOnly", false)) {
        return FAIL(error, ERROR_DELTA_CANNOT_MODIFY_APPEND_ONLY,
                    "%s has delta.appendOnly = true, so its rows cannot be changed or deleted",
                    transaction->folder);
    }
    Status status = STATUS_OK;
    pthread_mutex_lock(&transaction->lock);
    if (!transaction->is_removed[file]) {
        status = LIST_APPEND(transaction->arena, error, &transaction->removed,
                             snapshot->files.items[file]);
        transaction->is_removed[file] = status == STATUS_OK;
    }
    pthread_mutex_unlock(&transaction->lock);
    return status;
}

Status transaction_remove_all(Transaction *transaction, Error *error)
{
    assert(!transaction->snapshot || !transaction->snapshot->is_outline);
    transaction->reads_all = true;
    for (uint32_t i = 0; transaction->snapshot && i < transaction->snapshot->files.count; i++) {
        TRY(transaction_remove_file(transaction, i, error));
    }
    return STATUS_OK;
}

static Status check_files_exist(const Snapshot *earlier, const uint8_t *chosen, Arena *arena,
                                Error *error)
{
    const MissingFile *missing = snapshot_find_missing(earlier, chosen, arena, error);
    NEED(missing);
    for (uint32_t i = 0; i < earlier->files.count; i++) {
        if (!missing[i].path) continue;
        error_set(error, ERROR_DELTA_RESTORE_MISSING_DATA_FILES,
                  "version %" PRId64 " cannot be restored: its file %s is gone", earlier->version,
                  missing[i].path);
        error_hint(error, "VACUUM deletes the files of old versions. Try a later version.");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

static Status restore_files(Transaction *transaction, const Snapshot *earlier, Restoration *out,
                            Error *error)
{
    Arena *arena = transaction->arena;
    FileSet live;
    TRY(file_set_create(&transaction->snapshot->files, arena, &live, error));
    FileActionList missing = {0};
    uint8_t *returns = ARENA_NEW(arena, uint8_t, earlier->files.count, error);
    NEED(returns);
    for (uint32_t i = 0; i < earlier->files.count; i++) {
        if (file_set_find(&live, earlier->files.items[i])) continue;
        returns[i] = true;
        TRY(LIST_APPEND(arena, error, &missing, earlier->files.items[i]));
    }
    TRY(check_files_exist(earlier, returns, arena, error));
    const Text *stats =
        statistics_as_json(transaction->runtime, &earlier->metadata, &missing, arena, error);
    NEED(stats);
    for (uint32_t i = 0; i < missing.count; i++) {
        FileAction add = *missing.items[i];
        add.stats = stats[i];
        TRY(transaction_append_add(transaction, &add, error));
        out->restored_files++;
        out->restored_bytes += (uint64_t)add.size;
    }
    return STATUS_OK;
}

static Status keep_marks_of_commit(Transaction *transaction, int64_t version, const Type **schema,
                                   Arena *scratch, Error *error)
{
    const char *path = log_file_path(transaction->folder, version, "json", scratch, error);
    NEED(path);
    LogEntry commit = {0};
    TRY(log_entry_read(transaction->runtime->store, path, scratch, scratch, &commit, error));
    if (!commit.metadata.length) return STATUS_OK;
    Metadata metadata;
    TRY(metadata_parse(commit.metadata, scratch, &metadata, error));
    TRY(column_mapping_resolve(&transaction->protocol, &metadata, scratch, error));
    return identity_keep_marks(schema, metadata.schema, transaction->arena, error);
}

/* A column that was dropped or replaced since has its last mark only in some commit between. */
static Status keep_identity_marks(Transaction *transaction, const Snapshot *earlier,
                                  const Type **schema, Error *error)
{
    bool has_identity = false;
    for (uint32_t i = 0; i < (*schema)->field_count; i++) {
        has_identity |= field_is_identity(&(*schema)->fields[i]);
    }
    Arena *scratch = arena_child(transaction->arena, error);
    NEED(scratch);
    for (int64_t version = transaction->snapshot->version;
         has_identity && version > earlier->version; version--) {
        TRY(runtime_check_canceled(transaction->runtime, error));
        TRY(keep_marks_of_commit(transaction, version, schema, scratch, error));
        arena_reset(scratch);
    }
    return STATUS_OK;
}

Status transaction_restore(Transaction *transaction, const Snapshot *earlier, Restoration *out,
                           Error *error)
{
    *out = (Restoration){0};
    transaction->reads_all = true;
    if (name_list_find(&earlier->protocol.writer_features, "rowTracking") >= 0 &&
        name_list_find(&transaction->protocol.writer_features, "rowTracking") < 0) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "version %" PRId64
                    " cannot be restored: its row ids went with the feature rowTracking",
                    earlier->version);
    }
    Metadata metadata = earlier->metadata;
    /* Its files may need a feature that has been dropped since. */
    TRY(properties_detach(&metadata.configuration, transaction->arena, error));
    TRY(protocol_request_features(&earlier->protocol, &metadata.configuration, transaction->arena,
                                  error));
    TRY(keep_identity_marks(transaction, earlier, &metadata.schema, error));
    TRY(transaction_adopt_metadata(transaction, metadata, error));
    TRY(transaction_take_clustering(transaction, earlier, error));
    FileSet wanted;
    TRY(file_set_create(&earlier->files, transaction->arena, &wanted, error));
    const FileActionList *live = &transaction->snapshot->files;
    for (uint32_t i = 0; i < live->count; i++) {
        if (file_set_find(&wanted, live->items[i])) continue;
        TRY(transaction_remove_file(transaction, i, error));
        out->removed_files++;
        out->removed_bytes += (uint64_t)live->items[i]->size;
    }
    return restore_files(transaction, earlier, out, error);
}

bool transaction_has_changes(const Transaction *transaction)
{
    return transaction->sets_metadata || transaction->adds.count || transaction->removed.count ||
           transaction->applications.count || transaction->domains.count;
}

void transaction_files(const Transaction *transaction, FileActionList *added,
                       FileActionList *removed)
{
    *added =
        (FileActionList){(const FileAction **)transaction->adds.items, transaction->adds.count};
    *removed = transaction->removed;
}
