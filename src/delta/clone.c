/* clone.c: as in Spark, the rows of a clone get new ids. Its hidden columns therefore get other
 * names than the source's, so that the ids in rewritten files are not seen. */
#include "delta/adoption.h"

#include "base/system.h"
#include "delta/changed_files.h"
#include "delta/clustering.h"
#include "delta/column_mapping.h"
#include "delta/features.h"
#include "delta/identity.h"
#include "delta/partitions.h"
#include "delta/statistics.h"
#include "delta/table_properties.h"
#include "delta/transaction_state.h"
#include "store/path.h"

enum { COPY_STEP = 1 << 20 };

/* Whether the property tells of a table's own past, and so does not pass to another. */
static bool is_personal(const char *key)
{
    return text_starts_with(text_of(key), "delta.rowTracking.materialized") ||
           text_starts_with(text_of(key), "delta.inCommitTimestampEnablement");
}

static Status take_properties(Properties *target, const Properties *source, bool personal,
                              Arena *arena, Error *error)
{
    for (uint32_t i = 0; i < source->count; i++) {
        if (is_personal(source->items[i].key) != personal) continue;
        TRY(LIST_APPEND(arena, error, target, source->items[i]));
    }
    return STATUS_OK;
}

static Status override_properties(Properties *target, const Properties *overrides, Arena *arena,
                                  Error *error)
{
    Properties checked;
    TRY(table_properties_check(overrides, NULL, arena, &checked, error));
    for (uint32_t i = 0; i < checked.count; i++) {
        const char *key = checked.items[i].key;
        /* No row is read, so a new constraint could be false of some. */
        if (!is_personal(key) && !text_starts_with(text_of(key), "delta.constraints.")) continue;
        return FAIL(error, ERROR_DELTA_CANNOT_MODIFY_TABLE_PROPERTY, "CLONE cannot set %s", key);
    }
    return properties_merge(target, &checked, arena, error);
}

static Status clone_metadata(Transaction *transaction, const Snapshot *source,
                             const Properties *overrides, Error *error)
{
    Arena *arena = transaction->arena;
    const Properties *inherited = &source->metadata.configuration;
    Metadata metadata = source->metadata;
    metadata.name = transaction->metadata.name;
    metadata.configuration = (Properties){0};
    TRY(take_properties(&metadata.configuration, inherited, false, arena, error));
    TRY(override_properties(&metadata.configuration, overrides, arena, error));
    TRY(feed_check_columns(&metadata, &source->metadata, error));

    const MappingMode mode = column_mapping_mode(&metadata);
    const MappingMode old_mode = column_mapping_mode(&transaction->metadata);
    if (mode != column_mapping_mode(&source->metadata) ||
        (old_mode != MAPPING_NONE && old_mode != mode)) {
        return FAIL(error, ERROR_DELTA_CLONE_INCOMPATIBLE_SOURCE,
                    "CLONE cannot change " MAPPING_MODE_KEY);
    }
    if (transaction->snapshot) {
        const Metadata *current = &transaction->snapshot->metadata;
        TRY(take_properties(&metadata.configuration, &current->configuration, true, arena, error));
        TRY(identity_keep_marks(&metadata.schema, current->schema, arena, error));
        /* A table that is replaced keeps its features, and gets the source's on top. */
        TRY(protocol_request_features(&source->protocol, &metadata.configuration, arena, error));
    } else {
        Protocol *protocol = &transaction->protocol;
        *protocol = source->protocol;
        /* A full list moves before it grows, and so leaves the source's alone. */
        protocol->reader_features.capacity = protocol->reader_features.count;
        protocol->writer_features.capacity = protocol->writer_features.count;
    }
    return transaction_adopt_metadata(transaction, metadata, error);
}

static Status point_at_source(const Snapshot *source, uint32_t file, Arena *arena, FileAction *add,
                              Error *error)
{
    TRY(uri_encode(snapshot_file_path(source, file, arena, error), arena, &add->path, error));
    if (!add->deletion_vector) return STATUS_OK;
    const char *path;
    TRY(deletion_vector_path(source->runtime->store, add->deletion_vector, source->folder, arena,
                             &path, error));
    if (!path) return STATUS_OK;
    DeletionVector vector = *add->deletion_vector;
    vector.storage_type = text_of("p");
    TRY(uri_encode(path, arena, &vector.location, error));
    NEED(add->deletion_vector = arena_copy(arena, &vector, sizeof vector, error));
    return STATUS_OK;
}

static Status copy_file(Runtime *runtime, const char *from, const char *to, Arena *scratch,
                        Error *error)
{
    Store *store = runtime->store;
    const StoreFile *file;
    StoreWriter *writer;
    TRY(store_open(store, from, scratch, &file, error));
    TRY(store->create(store, to, PUT_IF_ABSENT, scratch, &writer, error));
    void *bytes = arena_allocate(scratch, MIN(file->size, COPY_STEP), error);
    NEED(bytes);
    for (uint64_t offset = 0; offset < file->size; offset += COPY_STEP) {
        const size_t size = MIN(file->size - offset, COPY_STEP);
        TRY(runtime_check_canceled(runtime, error));
        TRY(file->read(file, offset, size, bytes, error));
        TRY(writer->append(writer, bytes, size, error));
    }
    return writer->finish(writer, error);
}

static Status copy_vector(Transaction *transaction, const Snapshot *source, FileAction *add,
                          Arena *scratch, Error *error)
{
    TRY(add_check_vector(add, error));
    const RowSet *rows =
        deletion_vector_read(transaction->runtime->store, add->deletion_vector, source->folder,
                             (uint64_t)add->record_count, scratch, error);
    NEED(rows);
    Arena *arena = transaction->arena;
    if (!transaction->vectors.content) TRY(vector_file_begin(arena, &transaction->vectors, error));
    const DeletionVector vector = vector_file_add(&transaction->vectors, rows);
    NEED(add->deletion_vector = arena_copy(arena, &vector, sizeof vector, error));
    return buffer_check(transaction->vectors.content, error);
}

/* A copy has a new name, as the source's may be absolute, or be taken in the table's folder. */
static Status copy_from_source(Transaction *transaction, const Snapshot *source, uint32_t file,
                               Arena *scratch, FileAction *add, Error *error)
{
    Arena *arena = transaction->arena;
    char unique[UUID_TEXT_SIZE];
    TRY(uuid_generate(unique, error));
    Buffer text = {.memory = arena->memory};
    partition_folders_write(&add->partition_values,
                            store_is_remote(transaction->runtime->store, transaction->folder),
                            &text);
    buffer_printf(&text, "part-%s%s", unique,
                  text_ends_with(add->path, OWN_FILE_SUFFIX) ? OWN_FILE_SUFFIX : ".parquet");
    const char *name = buffer_finish(&text, scratch, error);
    const char *to = path_join(transaction->folder, name, arena, error);
    const char *from = to ? snapshot_file_path(source, file, scratch, error) : NULL;
    NEED(from);
    TRY(LIST_APPEND(arena, error, &transaction->new_files, to));
    TRY(copy_file(transaction->runtime, from, to, scratch, error));
    TRY(uri_encode(name, arena, &add->path, error));
    add->millis = clock_wall_micros() / 1000;
    return add->deletion_vector ? copy_vector(transaction, source, add, scratch, error) : STATUS_OK;
}

/* The source's files as the clone is to log them. */
static Status clone_files(Transaction *transaction, const Snapshot *source, bool is_deep,
                          FileActionList *out, Error *error)
{
    Arena *arena = transaction->arena;
    const Text *stats =
        statistics_as_json(transaction->runtime, &source->metadata, &source->files, arena, error);
    Arena *scratch = stats ? arena_child(arena, error) : NULL;
    NEED(scratch);
    const MissingFile *missing = snapshot_find_missing(source, NULL, arena, error);
    NEED(missing);
    for (uint32_t i = 0; i < source->files.count; i++) {
        arena_reset(scratch);
        TRY(runtime_check_canceled(transaction->runtime, error));
        if (missing[i].path) {
            error_set(error, ERROR_FAILED_READ_FILE, "the source's file %s is gone",
                      missing[i].path);
            error_hint(error, "VACUUM deletes the files of old versions. Try a later version.");
            return STATUS_FAILED;
        }
        FileAction *add = arena_copy(arena, source->files.items[i], sizeof *add, error);
        NEED(add);
        add->stats = stats[i];
        add->base_row_id = add->row_commit_version = ABSENT;
        TRY(is_deep ? copy_from_source(transaction, source, i, scratch, add, error)
                    : point_at_source(source, i, arena, add, error));
        TRY(file_action_finish(add, arena, error));
        TRY(LIST_APPEND(arena, error, out, add));
    }
    return STATUS_OK;
}

Status transaction_clone(Transaction *transaction, const Snapshot *source, bool is_deep,
                         const Properties *overrides, Cloning *out, Error *error)
{
    Arena *arena = transaction->arena;
    *out = (Cloning){0};
    TRY(features_check_write(&source->protocol, &source->metadata, error));
    TRY(column_mapping_check_write(&source->protocol, &source->metadata, error));
    TRY(clone_metadata(transaction, source, overrides, error));
    TRY(transaction_take_clustering(transaction, source, error));
    transaction->reads_all = true;
    FileActionList files = {0};
    TRY(clone_files(transaction, source, is_deep, &files, error));

    /* One commit must not both remove and add a file, so what is there already stays. */
    const FileActionList old =
        transaction->snapshot ? transaction->snapshot->files : (FileActionList){0};
    FileSet wanted, present;
    TRY(file_set_create(&files, arena, &wanted, error));
    TRY(file_set_create(&old, arena, &present, error));
    for (uint32_t i = 0; i < old.count; i++) {
        if (file_set_find(&wanted, old.items[i])) continue;
        TRY(transaction_remove_file(transaction, i, error));
        out->removed_files++;
        out->removed_bytes += (uint64_t)old.items[i]->size;
    }
    for (uint32_t i = 0; i < files.count; i++) {
        if (file_set_find(&present, files.items[i])) continue;
        TRY(transaction_append_add(transaction, files.items[i], error));
    }
    if (is_deep) {
        out->copied_files = files.count;
        out->copied_bytes = source->size;
    }
    return STATUS_OK;
}
