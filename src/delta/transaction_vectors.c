/* transaction_vectors.c: new deletion vectors and statistics for files that stay as they are. */
#include "delta/transaction_state.h"

#include "delta/deletion_vector.h"
#include "delta/statistics.h"

/* The bounds may now be those of rows that are gone, and readers must be told. The protocol also
 * asks for the physical number of rows. */
static Status widen_statistics(Text old, uint64_t row_count, Arena *arena, Text *out, Error *error)
{
    Error ignored; /* Statistics that do not parse say nothing, and so are not kept. */
    JsonCursor cursor = json_cursor(old);
    cursor.allows_non_finite = true;
    const Json *tree = old.data ? json_read_tree(&cursor, arena, &ignored) : NULL;
    Buffer json = {.memory = arena->memory};
    json_begin_object(&json);
    json_put_integer(&json, "numRecords", (int64_t)row_count);
    for (const Json *member = tree && tree->kind == JSON_OBJECT ? tree->first : NULL; member;
         member = member->next) {
        if (text_is(member->key, "numRecords") || text_is(member->key, "tightBounds")) continue;
        json_write_key(&json, member->key);
        json_write_raw(&json, member->source);
    }
    json_put_boolean(&json, "tightBounds", false);
    json_end_object(&json);
    out->length = json.length;
    NEED(out->data = buffer_finish(&json, arena, error));
    return STATUS_OK;
}

static Status add_with_vector(Transaction *transaction, uint32_t file, const RowSet *rows,
                              Error *error)
{
    Arena *arena = transaction->arena;
    const Snapshot *snapshot = transaction->snapshot;
    if (!transaction->vectors.content) TRY(vector_file_begin(arena, &transaction->vectors, error));
    const DeletionVector vector = vector_file_add(&transaction->vectors, rows);
    TRY(buffer_check(transaction->vectors.content, error));

    FileAction add = *snapshot->files.items[file];
    const FileActionList old = {&snapshot->files.items[file], 1};
    const Text *stats =
        statistics_as_json(transaction->runtime, &snapshot->metadata, &old, arena, error);
    NEED(stats && (add.deletion_vector = arena_copy(arena, &vector, sizeof vector, error)));
    TRY(widen_statistics(*stats, rows->row_count, arena, &add.stats, error));
    return transaction_append_add(transaction, &add, error);
}

Status transaction_delete_rows(Transaction *transaction, uint32_t file, const RowSet *rows,
                               Error *error)
{
    TRY(transaction_remove_file(transaction, file, error));
    pthread_mutex_lock(&transaction->lock);
    const Status status = add_with_vector(transaction, file, rows, error);
    pthread_mutex_unlock(&transaction->lock);
    return status;
}

Status transaction_restate_file(Transaction *transaction, uint32_t file, const Zones *zones,
                                Arena *scratch, Error *error)
{
    FileAction add = *transaction->snapshot->files.items[file];
    Text stats;
    TRY(transaction_spell_statistics(transaction, zones, scratch, &stats, error));
    if (add.deletion_vector) {
        const uint64_t row_count = (uint64_t)vector_integer(zones->row_count, 0);
        TRY(widen_statistics(stats, row_count, scratch, &stats, error));
    }
    if (add.stats.data && text_equal(add.stats, stats)) return STATUS_OK;
    add.stats = stats;
    pthread_mutex_lock(&transaction->lock);
    /* The new add replaces the old with no remove, but must not bring back what another removes. */
    transaction->is_removed[file] = true;
    Status status = text_keep(&add.stats, transaction->arena, error);
    if (status == STATUS_OK) status = transaction_append_add(transaction, &add, error);
    pthread_mutex_unlock(&transaction->lock);
    return status;
}

Status transaction_store_vectors(Transaction *transaction, Error *error)
{
    const VectorFile file = transaction->vectors;
    if (!file.content) return STATUS_OK;
    transaction->vectors = (VectorFile){{0}};
    const char *path;
    TRY(deletion_vector_path(transaction->runtime->store,
                             &(DeletionVector){text_of("u"), file.location}, transaction->folder,
                             transaction->arena, &path, error));
    TRY(LIST_APPEND(transaction->arena, error, &transaction->new_files, path));
    return store_put(transaction->runtime->store, path, PUT_REPLACE, buffer_text(file.content),
                     transaction->arena, error);
}
