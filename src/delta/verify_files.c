/* verify_files.c: statistics are judged as a scan takes them, so after the allowances that
 * statistics.h makes for other writers. A fault is thus one that could give wrong rows. */
#include "delta/verify.h"

#include "column/value_text.h"
#include "delta/deletion_vector.h"
#include "delta/measure.h"
#include "delta/statistics.h"
#include "delta/table_properties.h"
#include "store/bulk.h"

#include <inttypes.h>
#include <stdlib.h>

/* What the log says of a field that is no struct, in all files. */
typedef struct {
    const char *name;
    ColumnPath path; /* Among the data columns. */
    Bounds safe, exact;
} Leaf;

typedef struct {
    Verification *verification;
    const Snapshot *snapshot;
    const Type *columns;
    LIST(Leaf) leaves;
    uint32_t steps[TYPE_MAX_DEPTH + 1]; /* To the current field in the table's schema. */
} Audit;

static Status add_leaves(Audit *audit, const char *name, const Type *type, uint32_t data_column,
                         uint32_t depth)
{
    Arena *arena = audit->verification->arena;
    Error *error = audit->verification->error;
    NEED(name);
    if (type->id == TYPE_STRUCT) {
        for (uint32_t i = 0; i < type->field_count; i++) {
            const Field *field = &type->fields[i];
            audit->steps[depth] = i;
            TRY(add_leaves(audit, arena_printf(arena, error, "%s.%s", name, field->name),
                           field->type, data_column, depth + 1));
        }
        return STATUS_OK;
    }
    uint32_t *steps = arena_copy(arena, audit->steps, depth * sizeof *steps, error);
    NEED(steps);
    Leaf leaf = {name, {steps, depth}};
    const Zones *zones = &audit->snapshot->zones;
    TRY(zones->bounds(zones, leaf.path, arena, &leaf.safe, error));
    TRY(file_zones_exact_bounds(zones, leaf.path, arena, &leaf.exact, error));
    steps[0] = data_column;
    return LIST_APPEND(arena, error, &audit->leaves, leaf);
}

static Status read_logged_bounds(Audit *audit)
{
    Verification *verification = audit->verification;
    const Snapshot *snapshot = audit->snapshot;
    const Type *schema = snapshot->metadata.schema;
    for (uint32_t i = 0, data_column = 0; i < schema->field_count; i++) {
        audit->steps[0] = i;
        if (metadata_stores_column(&snapshot->metadata, i)) {
            TRY(add_leaves(audit, schema->fields[i].name, schema->fields[i].type, data_column++,
                           1));
        } else if (snapshot->zones.bounds(&snapshot->zones, (ColumnPath){&i, 1},
                                          verification->arena, &(Bounds){0},
                                          verification->error) != STATUS_OK) {
            TRY(verify_note_error(verification, (Fault){"log", snapshot->version}));
        }
    }
    return STATUS_OK;
}

static bool is_known(const Vector *logged, uint32_t file)
{
    return logged && !vector_is_null(logged, file);
}

/* `sign` is -1 for a minimum and 1 for a maximum. */
static bool bound_holds(const Vector *safe, const Vector *exact, uint32_t file,
                        const Vector *actual, int sign)
{
    if (!actual) return true;
    if (is_known(exact, file)) return vector_compare_rows(actual, 0, exact, file) == 0;
    return !is_known(safe, file) || sign * vector_compare_rows(actual, 0, safe, file) <= 0;
}

static Status note_statistic(Verification *verification, Fault place, const char *statistic,
                             const Leaf *leaf, const Vector *actual, Arena *scratch)
{
    Buffer *text = buffer_create(scratch, verification->error);
    NEED(text);
    format_value(actual, 0, NULL, text);
    return VERIFY_NOTE(verification, place, "the log has a wrong %s for %s: the data gives %.*s",
                       statistic, leaf->name, TEXT_ARGUMENT(buffer_text(text)));
}

static Status compare_leaf(const Audit *audit, const Leaf *leaf, uint32_t file,
                           const Zones *measured, Fault place, Arena *scratch)
{
    Verification *verification = audit->verification;
    Bounds actual = {0};
    TRY(measured->bounds(measured, leaf->path, scratch, &actual, verification->error));
    if (!bound_holds(leaf->safe.minimum, leaf->exact.minimum, file, actual.minimum, -1))
        TRY(note_statistic(verification, place, "minimum", leaf, actual.minimum, scratch));
    if (!bound_holds(leaf->safe.maximum, leaf->exact.maximum, file, actual.maximum, 1))
        TRY(note_statistic(verification, place, "maximum", leaf, actual.maximum, scratch));
    if (!is_known(leaf->safe.null_count, file)) return STATUS_OK;
    Int128 expected = vector_integer(leaf->safe.null_count, file);
    if (expected == audit->snapshot->files.items[file]->record_count) {
        expected = vector_integer(measured->row_count, 0);
    }
    if (expected == vector_integer(actual.null_count, 0)) return STATUS_OK;
    return note_statistic(verification, place, "count of NULLs", leaf, actual.null_count, scratch);
}

static Status open_file(const Audit *audit, const FileInfo *logged, Arena *scratch,
                        const DataFile **out)
{
    Runtime *runtime = audit->verification->runtime;
    Error *error = audit->verification->error;
    FileInfo found;
    TRY(runtime->store->stat(runtime->store, logged->path, &found, error));
    if (found.size != logged->size) {
        return FAIL(error, ERROR_INVALID_DELTA_LOG,
                    "it has %" PRIu64 " bytes, but the log says %" PRIu64, found.size,
                    logged->size);
    }
    /* Without its identity, so that the bytes come from the store and not from the disk cache. */
    found.etag = 0;
    return parquet_format.open(runtime, &(OpenRequest){&found, .wanted = audit->columns}, scratch,
                               out, error);
}

static Status verify_file(const Audit *audit, uint32_t file, Arena *scratch)
{
    Verification *verification = audit->verification;
    Error *error = verification->error;
    const Snapshot *snapshot = audit->snapshot;
    const FileAction *action = snapshot->files.items[file];
    FileInfo info;
    const DataFile *data;
    if (snapshot_data_file(snapshot, file, scratch, &info, error) != STATUS_OK ||
        open_file(audit, &info, scratch, &data) != STATUS_OK) {
        return verify_note_error(verification, (Fault){"file", snapshot->version, info.path});
    }
    uint64_t row_count = 0;
    for (uint32_t split = 0; split < data->split_count; split++) {
        row_count += (uint64_t)vector_integer(data->zones->row_count, split);
    }
    const Fault statistics = {"statistics", snapshot->version, info.path};
    if (action->record_count != ABSENT && (uint64_t)action->record_count != row_count) {
        TRY(VERIFY_NOTE(verification, statistics,
                        "it has %" PRIu64 " rows, but the log says %" PRId64, row_count,
                        action->record_count));
    }
    const RowSet *deleted = NULL;
    if (action->deletion_vector &&
        !(deleted = deletion_vector_read(snapshot->runtime->store, action->deletion_vector,
                                         snapshot->folder, row_count, scratch, error))) {
        return verify_note_error(verification,
                                 (Fault){"deletion_vector", snapshot->version, info.path});
    }
    Zones measured;
    if (measure_file(snapshot->runtime, data, audit->columns, deleted, scratch, &measured, error) !=
        STATUS_OK) {
        return verify_note_error(verification, (Fault){"file", snapshot->version, info.path});
    }
    for (uint32_t i = 0; i < audit->leaves.count; i++) {
        TRY(compare_leaf(audit, &audit->leaves.items[i], file, &measured, statistics, scratch));
    }
    return STATUS_OK;
}

static int compare_paths(const void *left, const void *right)
{
    return text_compare(((const FileAction *)left)->decoded_path,
                        ((const FileAction *)right)->decoded_path);
}

static int compare_row_ids(const void *left_pointer, const void *right_pointer)
{
    const FileAction *left = left_pointer, *right = right_pointer;
    return (left->base_row_id > right->base_row_id) - (left->base_row_id < right->base_row_id);
}

/* No two live files may share a path, or under row tracking, a row id. */
static Status verify_distinct(Verification *verification, const Snapshot *snapshot, Arena *scratch)
{
    const uint32_t count = snapshot->files.count;
    FileAction *files = ARENA_ARRAY(scratch, FileAction, count, verification->error);
    NEED(files);
    for (uint32_t i = 0; i < count; i++) {
        files[i] = *snapshot->files.items[i];
    }
    const Fault place = {"log", snapshot->version};
    qsort(files, count, sizeof *files, compare_paths);
    for (uint32_t i = 1; i < count; i++) {
        if (compare_paths(&files[i - 1], &files[i]) != 0) continue;
        TRY(VERIFY_NOTE(verification, place, "%.*s is live twice, with different deletion vectors",
                        TEXT_ARGUMENT(files[i].decoded_path)));
    }
    if (!table_flag(&snapshot->metadata, "delta.enableRowTracking", false)) return STATUS_OK;
    qsort(files, count, sizeof *files, compare_row_ids);
    Int128 next_free = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (files[i].record_count == 0) continue;
        if (files[i].base_row_id < next_free) {
            TRY(VERIFY_NOTE(verification, place, "%.*s has no row ids of its own",
                            TEXT_ARGUMENT(files[i].decoded_path)));
        }
        next_free = MAX(next_free, (Int128)files[i].base_row_id + MAX(files[i].record_count, 0));
    }
    return STATUS_OK;
}

Status verify_files(Verification *verification, const Snapshot *snapshot)
{
    Error *error = verification->error;
    Audit audit = {verification, snapshot};
    NEED(audit.columns = metadata_data_columns(&snapshot->metadata, verification->arena, error));
    TRY(read_logged_bounds(&audit));
    Arena *scratch = arena_child(verification->arena, error);
    Arena *ahead = arena_child(verification->arena, error);
    NEED(scratch && ahead);
    TRY(verify_distinct(verification, snapshot, scratch));
    for (uint32_t file = 0; file < snapshot->files.count; file++) {
        arena_reset(scratch);
        TRY(runtime_check_canceled(snapshot->runtime, error));
        Store *store = snapshot->runtime->store;
        const uint32_t count =
            store_look_ahead(store, snapshot->folder, file, snapshot->files.count, ahead);
        for (uint32_t i = file; i < file + count; i++) {
            TRY(store_expect(store, &(FileInfo){snapshot_file_path(snapshot, i, ahead, error)},
                             ahead, error));
        }
        TRY(verify_file(&audit, file, scratch));
    }
    return STATUS_OK;
}
