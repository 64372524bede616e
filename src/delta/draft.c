#include "delta/draft.h"

#include "column/builder.h"
#include "delta/transaction_state.h"

/* A larger predicate is not kept, and counts as a read of every row. */
enum { MOST_PREDICATE_NODES = 100000 };

struct Draft {
    Transaction *joint; /* On the first snapshot. It gets its adds and removes at the commit. */
    const Snapshot *snapshot;
    Arena *holder;               /* Pins that snapshot, and no earlier one. */
    ChangedFileList whole_files; /* Of the statements that wrote no change data. */
};

Status draft_begin(const Snapshot *snapshot, Arena *arena, Draft **out, Error *error)
{
    Draft *draft = ARENA_NEW(arena, Draft, 1, error);
    NEED(*out = draft);
    draft->snapshot = snapshot;
    TRY(snapshot_retain(snapshot, arena, error));
    NEED(draft->holder = arena_child(arena, error));
    return transaction_begin_reading(snapshot, arena, &draft->joint, error);
}

const Snapshot *draft_snapshot(const Draft *draft)
{
    return draft->snapshot;
}

static const Expr *keep_expr(const Expr *expr, Arena *arena, Error *error)
{
    Expr *copy = arena_copy(arena, expr, sizeof *expr, error);
    const Expr **arguments =
        copy ? ARENA_NEW(arena, const Expr *, expr->argument_count, error) : NULL;
    if (!arguments || !(copy->type = type_copy(expr->type, arena, error))) return NULL;
    copy->arguments = arguments;
    copy->written = NULL;
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        if (!(arguments[i] = keep_expr(expr->arguments[i], arena, error))) return NULL;
    }
    if (expr->kind == EXPR_COLUMN) copy->name = "";
    if (expr->kind == EXPR_LITERAL) {
        Builder *value = builder_create(copy->type, 1, arena, error);
        if (!value) return NULL;
        TRY_OR_NULL(builder_append_range(value, expr->literal, 0, 1, error));
        copy->literal = &value->vector;
    }
    return copy;
}

Status draft_record_read(Draft *draft, const Snapshot *snapshot, const Expr *predicate,
                         Error *error)
{
    Transaction *joint = draft->joint;
    if (joint->reads_all || !predicate || predicate->size > MOST_PREDICATE_NODES ||
        expr_is_volatile(predicate) ||
        !type_equal(snapshot->metadata.schema, joint->snapshot->metadata.schema)) {
        return transaction_record_read(joint, NULL, error);
    }
    NEED(predicate = keep_expr(predicate, joint->arena, error));
    return transaction_record_read(joint, predicate, error);
}

/* The new snapshot ends in the part's adds, and its layers outlive the statement. */
static Status list_whole_files(Draft *draft, const Transaction *part, Error *error)
{
    Arena *arena = draft->joint->arena;
    for (uint32_t i = 0; i < part->removed.count; i++) {
        TRY(LIST_APPEND(arena, error, &draft->whole_files,
                        (ChangedFile){part->removed.items[i], .change_type = "delete"}));
    }
    const FileActionList *files = &draft->snapshot->files;
    for (uint32_t i = files->count - part->adds.count; i < files->count; i++) {
        TRY(LIST_APPEND(arena, error, &draft->whole_files,
                        (ChangedFile){files->items[i], .change_type = "insert"}));
    }
    return STATUS_OK;
}

static Status keep_change_file(Transaction *joint, const FileAction *file, Error *error)
{
    Arena *arena = joint->arena;
    FileAction *copy = ARENA_NEW(arena, FileAction, 1, error);
    NEED(copy);
    *copy = (FileAction){.path = file->path, .size = file->size};
    TRY(text_keep(&copy->path, arena, error));
    for (uint32_t i = 0; i < file->partition_values.count; i++) {
        TextPair pair = file->partition_values.items[i];
        TRY(text_keep(&pair.key, arena, error));
        TRY(text_keep(&pair.value, arena, error));
        TRY(LIST_APPEND(arena, error, &copy->partition_values, pair));
    }
    return LIST_APPEND(arena, error, &joint->change_files, copy);
}

/* All of `part` that a snapshot does not hold. */
static Status absorb_records(Draft *draft, const Transaction *part, Error *error)
{
    Transaction *joint = draft->joint;
    Arena *arena = joint->arena;
    joint->sets_metadata |= part->sets_metadata;
    joint->sets_protocol |= part->sets_protocol;
    joint->reads_all |= part->reads_all;
    for (uint32_t i = 0; i < part->read_predicates.count; i++) {
        TRY(draft_record_read(draft, part->snapshot, part->read_predicates.items[i], error));
    }
    for (uint32_t i = 0; i < part->change_files.count; i++) {
        TRY(keep_change_file(joint, part->change_files.items[i], error));
    }
    for (uint32_t i = 0; i < part->applications.count; i++) {
        const ApplicationVersion *item = &part->applications.items[i];
        TRY(transaction_set_application(joint, item->application, item->version, error));
    }
    for (uint32_t i = 0; i < part->new_files.count; i++) {
        const char *path = arena_text(arena, text_of(part->new_files.items[i]), error);
        NEED(path);
        TRY(LIST_APPEND(arena, error, &joint->new_files, path));
    }
    return STATUS_OK;
}

Status draft_absorb(Draft *draft, Transaction *part, Error *error)
{
    if (part->keeps_data || part->domains.count) {
        return FAIL(error, ERROR_TRANSACTION_NOT_SUPPORTED,
                    "a transaction can neither rearrange files nor set a metadata domain");
    }
    TRY(transaction_store_vectors(part, error));
    TRY(absorb_records(draft, part, error));
    part->new_files.count = 0;

    Buffer *actions = buffer_create(part->arena, error);
    NEED(actions);
    commit_content_draft(part, actions);
    TRY(buffer_check(actions, error));
    TRY(snapshot_amend(part->snapshot, buffer_text(actions), part->arena, &draft->snapshot, error));
    arena_reset(draft->holder);
    TRY(snapshot_retain(draft->snapshot, draft->holder, error));
    draft->joint->protocol = draft->snapshot->protocol;
    draft->joint->metadata = draft->snapshot->metadata;
    return part->change_files.count ? STATUS_OK : list_whole_files(draft, part, error);
}

Transaction *draft_lacking_change_data(Draft *draft, ChangedFileList *out)
{
    *out = draft->whole_files;
    return out->count && draft->joint->change_files.count ? draft->joint : NULL;
}

Status draft_commit(Draft *draft, const Operation *operation, Error *error)
{
    Transaction *joint = draft->joint;
    const FileActionList *before = &joint->snapshot->files, *after = &draft->snapshot->files;
    FileSet was_live, is_live;
    TRY(file_set_create(before, joint->arena, &was_live, error));
    TRY(file_set_create(after, joint->arena, &is_live, error));
    for (uint32_t i = 0; i < before->count; i++) {
        if (!file_set_find(&is_live, before->items[i]))
            TRY(transaction_remove_file(joint, i, error));
    }
    for (uint32_t i = 0; i < after->count; i++) {
        if (file_set_find(&was_live, after->items[i])) continue;
        TRY(transaction_append_add(joint, after->items[i], error));
    }
    return transaction_has_changes(joint) ? transaction_commit(joint, operation, NULL, error)
                                          : STATUS_OK;
}
