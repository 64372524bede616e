/* describe_layout.c: DESCRIBE LAYOUT: how a table's rows lie in its files, and what would help.
 * It reads the log and lists the folder, but opens no data file. */
#include "command/optimize.h"
#include "command/result.h"
#include "delta/features.h"
#include "delta/vacuum.h"
#include "exec/radix_sort.h"
#include "exec/sort_key.h"
#include "sql/lexer.h"

#include <stdio.h>

enum {
    BAR_WIDTH = 30,
    PURGED_PERCENT = 5,     /* Of deleted rows. */
    SEPARATED_PERCENT = 50, /* Of the pairs of files, for a column that is worth filtering on. */
    LEAST_FILES_TO_ORDER = 4,
};

typedef struct {
    Command *command;
    const Snapshot *snapshot;
    Result result;

    /* What the advice goes by. */
    double deleted_percent;
    uint32_t files_without_statistics;
    int64_t best_separation;
    uint64_t garbage_files;
} Report;

static void add_row(Report *report, const char *topic, const char *item, int64_t value,
                    const char *detail)
{
    result_string(&report->result, topic);
    result_string(&report->result, item);
    result_integer(&report->result, value);
    result_string(&report->result, detail);
}

static void report_rows(Report *report)
{
    const FileActionList *files = &report->snapshot->files;
    add_row(report, "table", "files", files->count, NULL);
    add_row(report, "table", "bytes", (int64_t)report->snapshot->size, NULL);
    Int128 stored = 0, deleted = 0;
    for (uint32_t i = 0; i < files->count; i++) {
        const FileAction *file = files->items[i];
        report->files_without_statistics += file->record_count == ABSENT;
        stored += MAX(file->record_count, 0);
        if (file->deletion_vector) deleted += file->deletion_vector->cardinality;
    }
    const int64_t live = snapshot_row_count(report->snapshot, NULL);
    add_row(report, "table", "rows", live, NULL);
    report->deleted_percent = stored ? 100 * (double)deleted / (double)stored : 0;
    char share[64];
    snprintf(share, sizeof share, "%.1f%% of the stored rows", report->deleted_percent);
    add_row(report, "table", "deleted rows", (int64_t)deleted, live == ABSENT ? NULL : share);
}

static void report_sizes(Report *report)
{
    static const char *const classes[] = {"under 64 KB",  "64 to 256 KB",   "256 KB to 1 MB",
                                          "1 to 4 MB",    "4 to 16 MB",     "16 to 64 MB",
                                          "64 to 256 MB", "256 MB to 1 GB", "1 GB and more"};
    uint32_t counts[COUNT_OF(classes)] = {0};
    uint32_t first = COUNT_OF(classes), end = 0, most = 0;
    for (uint32_t i = 0; i < report->snapshot->files.count; i++) {
        uint32_t size_class = 0;
        for (int64_t size = report->snapshot->files.items[i]->size >> 16;
             size > 0 && size_class + 1 < COUNT_OF(classes); size /= 4) {
            size_class += 1;
        }
        counts[size_class]++;
        first = MIN(first, size_class);
        end = MAX(end, size_class + 1);
        most = MAX(most, counts[size_class]);
    }
    for (uint32_t i = first; i < end; i++) {
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '#', ((size_t)counts[i] * BAR_WIDTH + most - 1) / most);
        add_row(report, "file size", classes[i], counts[i], bar);
    }
}

typedef struct {
    const String *keys;
    const uint32_t *order;
} SortedFiles;

static Status sort_files(const Report *report, const Batch *columns, SortedFiles *out)
{
    const Command *command = report->command;
    const Vector *keys = sort_keys_encode(columns, NULL, command->arena, command->error);
    NEED(keys);
    out->keys = keys->values;
    NEED(out->order = radix_sort(command->runtime, keys, command->arena, command->error));
    return STATUS_OK;
}

/* The pairs of files in which one ends before the other begins. */
static Status count_separate_pairs(const Report *report, const Vector *minima, const Vector *maxima,
                                   uint64_t *out)
{
    const uint32_t count = minima->count;
    SortedFiles starts, ends;
    TRY(sort_files(report, &(Batch){count, 1, &minima}, &starts));
    TRY(sort_files(report, &(Batch){count, 1, &maxima}, &ends));
    uint32_t passed = 0, ended = 0;
    for (uint32_t i = 0; i < count; i++) {
        /* An unknown minimum sorts first, so nothing ends before it. */
        const String *start = &starts.keys[starts.order[i]];
        while (passed < count && string_compare(&ends.keys[ends.order[passed]], start) < 0) {
            ended += !vector_is_null(maxima, ends.order[passed++]);
        }
        *out += ended;
    }
    return STATUS_OK;
}

static Status report_column(Report *report, ColumnPath path, const char *name)
{
    const Zones *zones = &report->snapshot->zones;
    Bounds bounds = {0};
    TRY(zones->bounds(zones, path, report->command->arena, &bounds, report->command->error));
    const Vector *minima = bounds.value ? bounds.value : bounds.minimum;
    const Vector *maxima = bounds.value ? bounds.value : bounds.maximum;
    bool has_bounds = false;
    for (uint32_t i = 0; minima && maxima && i < zones->count; i++) {
        has_bounds |= !vector_is_null(minima, i) || !vector_is_null(maxima, i);
    }
    if (!has_bounds) {
        add_row(report, "separation", name, ABSENT, "no bounds");
        return STATUS_OK;
    }
    uint64_t separate = 0;
    TRY(count_separate_pairs(report, minima, maxima, &separate));
    const uint64_t pairs = (uint64_t)zones->count * (zones->count - 1) / 2;
    const int64_t percent = (int64_t)(100 * (UInt128)separate / pairs);
    if (!bounds.value) report->best_separation = MAX(report->best_separation, percent);
    add_row(report, "separation", name, percent, "% of the pairs of files do not overlap");
    return STATUS_OK;
}

static Status report_fields(Report *report, const Type *type, uint32_t *steps, uint32_t depth,
                            const char *prefix)
{
    for (uint32_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        const char *name = arena_printf(report->command->arena, report->command->error, "%s%s%s",
                                        prefix, depth ? "." : "", field->name);
        NEED(name);
        steps[depth] = i;
        TRY(field->type->id == TYPE_STRUCT
                ? report_fields(report, field->type, steps, depth + 1, name)
                : report_column(report, (ColumnPath){steps, depth + 1}, name));
    }
    return STATUS_OK;
}

static Status report_garbage(Report *report)
{
    const Command *command = report->command;
    Error refusal;
    if (features_check_write(&report->snapshot->protocol, &report->snapshot->metadata, &refusal) !=
        STATUS_OK) {
        add_row(report, "vacuum", "bytes now", ABSENT, refusal.message);
        return STATUS_OK;
    }
    const int64_t retention = vacuum_default_retention(&report->snapshot->metadata);
    Garbage now, later;
    TRY(vacuum_find(report->snapshot, retention, false, command->arena, &now, command->error));
    TRY(vacuum_find(report->snapshot, 0, false, command->arena, &later, command->error));
    report->garbage_files = now.files.count;
    add_row(report, "vacuum", "bytes now", (int64_t)now.bytes, NULL);
    add_row(report, "vacuum", "bytes later", (int64_t)(later.bytes - MIN(now.bytes, later.bytes)),
            "once the retention has passed");
    return STATUS_OK;
}

/* Whether some partition has two files that together are still below the target size. */
static Status find_small_neighbours(const Report *report, bool *out)
{
    const Command *command = report->command;
    const Snapshot *snapshot = report->snapshot;
    const uint64_t target = optimize_target_size(command->runtime, &snapshot->metadata);
    const PositionList *columns = &snapshot->metadata.partition_columns;
    Batch partitions = {snapshot->files.count, columns->count,
                        ARENA_NEW(command->arena, const Vector *, columns->count, command->error)};
    NEED(partitions.columns);
    for (uint32_t i = 0; i < columns->count; i++) {
        NEED(partitions.columns[i] =
                 source_partition_values(&(Source){.zones = &snapshot->zones}, columns->items[i],
                                         command->arena, command->error));
    }
    SortedFiles sorted;
    TRY(sort_files(report, &partitions, &sorted));
    const String *previous = NULL;
    for (uint32_t i = 0; i < snapshot->files.count; i++) {
        const uint32_t file = sorted.order[i];
        if ((uint64_t)snapshot->files.items[file]->size >= target / 2) continue;
        *out |= previous && string_equal(previous, &sorted.keys[file]);
        previous = &sorted.keys[file];
    }
    return STATUS_OK;
}

static Status advise(Report *report, const char *before, const Name *name, const char *after,
                     const char *reason)
{
    Buffer text = {.memory = report->command->runtime->memory};
    buffer_print(&text, before);
    for (uint32_t i = 0; i < name->parts.count; i++) {
        buffer_append_byte(&text, i ? '.' : ' ');
        sql_quote_name(name->parts.items[i], &text);
    }
    buffer_print(&text, after);
    const char *statement = buffer_finish(&text, report->command->arena, report->command->error);
    NEED(statement);
    add_row(report, "advice", statement, ABSENT, reason);
    return STATUS_OK;
}

static Status report_advice(Report *report, const Name *name)
{
    const Snapshot *snapshot = report->snapshot;
    bool has_small_files = false;
    if (snapshot->files.count > 1) TRY(find_small_neighbours(report, &has_small_files));
    const bool is_clustered = protocol_is_clustered(&snapshot->protocol);
    const bool is_unordered = snapshot->files.count >= LEAST_FILES_TO_ORDER &&
                              report->best_separation < SEPARATED_PERCENT &&
                              !report->files_without_statistics;
    if (report->files_without_statistics) {
        TRY(advise(report, "ANALYZE TABLE", name, " COMPUTE DELTA STATISTICS",
                   "files without statistics are never skipped"));
    }
    if (has_small_files) {
        TRY(advise(report, "OPTIMIZE", name, "", "small files can be combined"));
    } else if (is_unordered && !snapshot->metadata.partition_columns.count) {
        TRY(advise(report, "OPTIMIZE", name, is_clustered ? "" : " ZORDER BY (...)",
                   "no column separates the files; order them by those that queries filter on"));
    }
    if (report->deleted_percent >= PURGED_PERCENT)
        TRY(advise(report, "REORG TABLE", name, " APPLY (PURGE)", "scans pass over deleted rows"));
    if (report->garbage_files)
        TRY(advise(report, "VACUUM", name, "", "no retained version needs some files"));
    return STATUS_OK;
}

Status command_describe_layout(Command *command, const Statement *statement)
{
    Report report = {command, bind_snapshot(&command->binder, &statement->name, NULL)};
    NEED(report.snapshot);
    report.result = result_begin(command, "topic STRING, item STRING, value BIGINT, detail STRING");
    report_rows(&report);
    report_sizes(&report);
    uint32_t steps[TYPE_MAX_DEPTH + 1];
    if (report.snapshot->files.count > 1)
        TRY(report_fields(&report, report.snapshot->metadata.schema, steps, 0, ""));
    TRY(report_garbage(&report));
    TRY(report_advice(&report, &statement->name));
    return result_finish(&report.result);
}
