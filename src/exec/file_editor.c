/* file_editor.c: takes each changed file from its first change to its actions in the log.
 *
 * Files are changed in parallel. Where changes come in parts, the last file of a part stays open,
 * so a file gets one replacement or one deletion vector however its changes are cut. */
#include "exec/old_file.h"

typedef struct {
    OldFile *file;
    FileChanges changes;
    const Vector *const *values;
    bool finishes;
} Edit;

typedef LIST(Edit) EditList;

enum { REMOTE_FILES_AT_ONCE = 64 };

static Status mark_deleted(const Edit *edit, Error *error)
{
    OldFile *file = edit->file;
    SourceFile *source = &file->source;
    if (!source->deleted)
        NEED(source->deleted = row_set_create(source_file_row_count(source), file->arena, error));
    for (uint32_t i = 0; i < edit->changes.count; i++) {
        row_set_add(source->deleted, (uint64_t)edit->changes.rows[i].position);
    }
    file->is_emptied = source->deleted->count == source->deleted->row_count;
    if (!edit->finishes || file->is_emptied) return STATUS_OK;
    return transaction_delete_rows(file->editor->files->transaction, file->number, source->deleted,
                                   error);
}

static Status replace_rows(const Edit *edit, Error *error)
{
    OldFile *file = edit->file;
    const int64_t end = edit->finishes ? (int64_t)source_file_row_count(&file->source)
                                       : edit->changes.rows[edit->changes.count - 1].position + 1;
    TRY(rewrite_rows(file, end, edit->changes, edit->values, error));
    if (!edit->finishes) return STATUS_OK;
    const FileEditor *editor = file->editor;
    editor->files->runtime->progress_done += source_file_size(editor->table, file->number);
    return STATUS_OK;
}

static Status finish_file(OldFile *file, Error *error)
{
    FileCloser *closer = file->editor->closer;
    if (file->replacement.writer) {
        if (closer) return file_closer_add(closer, &file->replacement, file->arena, error);
        TRY(data_file_finish(&file->replacement, error));
    }
    arena_release(file->arena);
    return STATUS_OK;
}

static Status open_file(void *edits, size_t index, Error *error)
{
    OldFile *file = ((const Edit *)edits)[index].file;
    const FileEditor *editor = file->editor;
    Runtime *runtime = editor->files->runtime;
    TRY(runtime_check_canceled(runtime, error));
    if (file->source.data) return STATUS_OK;
    const Type *wanted = editor->uses_vectors ? type_of(TYPE_STRUCT) : editor->files->schema;
    return source_file_open(runtime, editor->table, file->number, wanted, file->arena,
                            &file->source, error);
}

static Status apply_edit(void *edits, size_t index, Error *error)
{
    const Edit *edit = (const Edit *)edits + index;
    TRY(open_file(edits, index, error));
    TRY(edit->file->editor->uses_vectors ? mark_deleted(edit, error) : replace_rows(edit, error));
    return edit->finishes ? finish_file(edit->file, error) : STATUS_OK;
}

/* In an object store, opening and finishing a file are waits, which many files can share. */
static Status apply_edits(FileEditor *editor, const EditList *edits, Error *error)
{
    const Runtime *runtime = editor->files->runtime;
    if (!editor->closer)
        return parallel_for(runtime->pool, edits->count, apply_edit, edits->items, error);
    for (uint32_t done = 0, count; done < edits->count; done += count) {
        count = MIN(edits->count - done, (uint32_t)REMOTE_FILES_AT_ONCE);
        Edit *group = edits->items + done;
        TRY(parallel_for(runtime->store->waiting_pool, count, open_file, group, error));
        TRY(parallel_for(runtime->pool, count, apply_edit, group, error));
    }
    return file_closer_wait(editor->closer, error);
}

Status remove_file(Transaction *transaction, const Snapshot *snapshot, uint32_t file,
                   Removal *removal, Error *error)
{
    removal->file_count++;
    removal->bytes += (uint64_t)snapshot->files.items[file]->size;
    removal->removed_vectors += snapshot->files.items[file]->deletion_vector != NULL;
    return transaction_remove_file(transaction, file, error);
}

static OldFile *begin_file(FileEditor *editor, uint32_t number, Error *error)
{
    OldFile *file = ARENA_NEW(editor->arena, OldFile, 1, error);
    if (!file) return NULL;
    *file = (OldFile){editor, number, arena_child(editor->files_arena, error)};
    if (!file->arena) return NULL;
    if (editor->uses_vectors) return file;
    editor->files->runtime->progress_total += source_file_size(editor->table, number);
    TRY_OR_NULL(remove_file(editor->files->transaction, editor->table->snapshot, number,
                            editor->removal, error));
    return file;
}

static Status count_marked_file(const OldFile *file, Error *error)
{
    const Snapshot *snapshot = file->editor->table->snapshot;
    Removal *removal = file->editor->removal;
    if (file->is_emptied)
        return remove_file(file->editor->files->transaction, snapshot, file->number, removal,
                           error);
    const bool had_vector = snapshot->files.items[file->number]->deletion_vector;
    removal->added_vectors++;
    removal->removed_vectors += had_vector;
    removal->updated_vectors += had_vector;
    return STATUS_OK;
}

static Status find_partition_values(FileEditor *editor, Error *error)
{
    const PositionList *columns = &editor->table->partition_columns;
    NEED(editor->partition_values =
             ARENA_NEW(editor->arena, const Vector *, columns->count, error));
    for (uint32_t i = 0; i < columns->count; i++) {
        NEED(editor->partition_values[i] =
                 source_partition_values(editor->table, columns->items[i], editor->arena, error));
    }
    return STATUS_OK;
}

static Status list_edits(FileEditor *editor, const TableChanges *changes, EditList *out,
                         Error *error)
{
    OldFile *unfinished = editor->unfinished;
    const uint32_t count = changes->files.count;
    if (unfinished && (count == 0 || changes->files.items[0].file != unfinished->number))
        TRY(LIST_APPEND(editor->arena, error, out, (Edit){unfinished, .finishes = true}));
    editor->unfinished = NULL;
    for (uint32_t i = 0; i < count; i++) {
        Edit edit = {unfinished, changes->files.items[i], changes->values,
                     !changes->has_more || i + 1 < count};
        if (!unfinished || unfinished->number != edit.changes.file)
            NEED(edit.file = begin_file(editor, edit.changes.file, error));
        if (!edit.finishes) editor->unfinished = edit.file;
        TRY(LIST_APPEND(editor->arena, error, out, edit));
    }
    return STATUS_OK;
}

Status edit_files(FileEditor *editor, const TableChanges *changes, Error *error)
{
    if (changes->files.count == 0 && (changes->has_more || !editor->unfinished)) return STATUS_OK;
    if (!editor->uses_vectors && !editor->partition_values)
        TRY(find_partition_values(editor, error));
    if (!editor->files_arena) {
        NEED(editor->files_arena = arena_child(editor->arena, error));
        if (source_is_remote(editor->files->runtime, editor->table))
            NEED(editor->closer = file_closer_create(editor->files, editor->arena, error));
    }
    EditList edits = {0};
    TRY(list_edits(editor, changes, &edits, error));

    const TableFiles *files = editor->files;
    const uint32_t threads_per_file =
        (thread_pool_size(files->runtime->pool) - 1) / edits.count + 1;
    editor->waiting_bytes = 2 * files->thread_bytes * threads_per_file;
    TRY(apply_edits(editor, &edits, error));

    editor->removal->copied_rows += atomic_exchange(&editor->copied_rows, 0);
    for (uint32_t i = 0; editor->uses_vectors && i < edits.count; i++) {
        if (edits.items[i].finishes) TRY(count_marked_file(edits.items[i].file, error));
    }
    return STATUS_OK;
}
