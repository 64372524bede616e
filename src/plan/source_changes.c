/* source_changes.c: a list of changed files as a source. What is the same for all rows of a file,
 * such as the version, is a partition column of it, so filters on that prune files too. */
#include "column/builder.h"
#include "delta/statistics.h"
#include "plan/source.h"

typedef struct {
    Zones files;
    FileActionList actions;
    uint32_t table_width;
    Bounds added[FEED_COLUMN_COUNT];
} ChangeZones;

static Status change_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                            Error *error)
{
    const ChangeZones *source = zones->source;
    if (path.steps[0] < source->table_width) {
        return source->files.bounds(&source->files, path, arena, out, error);
    }
    *out = source->added[path.steps[0] - source->table_width];
    return STATUS_OK;
}

static Status append_feed_values(Builder *rows, const ChangedFile *change, Error *error)
{
    Builder *types = rows->children[FEED_CHANGE_TYPE];
    TRY(change->change_type ? builder_append_text(types, text_of(change->change_type), error)
                            : builder_append_null(types, error));
    TRY(builder_append_integer(rows->children[FEED_VERSION], change->version, error));
    TRY(builder_append_integer(rows->children[FEED_TIMESTAMP], (Int128)change->millis * 1000,
                               error));
    return builder_close_row(rows, error);
}

/* A struct of the feed's columns, with a row per file. */
static const Vector *feed_values(const ChangedFileList *changes, Arena *arena, Error *error)
{
    static const TypeId types[FEED_COLUMN_COUNT] = {TYPE_STRING, TYPE_BIGINT, TYPE_TIMESTAMP};
    Field *fields = ARENA_ARRAY(arena, Field, FEED_COLUMN_COUNT, error);
    if (!fields) return NULL;
    for (size_t i = 0; i < FEED_COLUMN_COUNT; i++) {
        fields[i] = (Field){feed_column_names[i], type_of(types[i])};
    }
    const Type *type = type_nested(TYPE_STRUCT, fields, FEED_COLUMN_COUNT, arena, error);
    Builder *rows = type ? builder_create(type, changes->count, arena, error) : NULL;
    for (uint32_t i = 0; rows && i < changes->count; i++) {
        TRY_OR_NULL(append_feed_values(rows, &changes->items[i], error));
    }
    return rows ? &rows->vector : NULL;
}

static Status add_columns(Source *source, const Metadata *metadata, ChangeZones *zones,
                          Arena *arena, Error *error)
{
    const Vector *values = feed_values(&source->changes, arena, error);
    NEED(values);
    FieldList fields = {0};
    for (uint32_t i = 0; i < zones->table_width; i++) {
        TRY(LIST_APPEND(arena, error, &fields, metadata->schema->fields[i]));
        if (metadata_partition_position(metadata, i) < 0) continue;
        TRY(LIST_APPEND(arena, error, &source->partition_columns, i));
    }
    bool has_change_data = false;
    for (uint32_t i = 0; i < source->changes.count; i++) {
        has_change_data |= !source->changes.items[i].change_type;
    }
    for (uint32_t i = 0; i < FEED_COLUMN_COUNT; i++) {
        const Vector *column = values->children[i];
        if (i == FEED_CHANGE_TYPE && has_change_data) {
            zones->added[i] = (Bounds){.minimum = column, .maximum = column};
        } else {
            zones->added[i] = (Bounds){.value = column};
            TRY(LIST_APPEND(arena, error, &source->partition_columns, fields.count));
        }
        TRY(LIST_APPEND(arena, error, &fields, values->type->fields[i]));
    }
    NEED(source->schema = type_nested(TYPE_STRUCT, fields.items, fields.count, arena, error));
    return STATUS_OK;
}

const Source *source_of_changes(const Snapshot *reading, const ChangedFileList *changes,
                                const char *name, Arena *arena, Error *error)
{
    enum { BYTES_PER_ROW = 32 };
    Source *source = ARENA_NEW(arena, Source, 1, error);
    Layout *layout = ARENA_NEW(arena, Layout, 1, error);
    Zones *zones = ARENA_NEW(arena, Zones, 1, error);
    ChangeZones *bounds = ARENA_NEW(arena, ChangeZones, 1, error);
    if (!source || !layout || !zones || !bounds) return NULL;
    *source = (Source){.name = name,
                       .format = &parquet_format,
                       .zones = zones,
                       .layout = layout,
                       .changes = *changes,
                       .folder = reading->folder};
    for (uint32_t i = 0; i < changes->count; i++) {
        const FileAction *action = changes->items[i].action;
        const FileInfo file = {
            .path = decoded_path_resolve(reading->runtime->store, reading->folder,
                                         action->decoded_path, arena, error),
            .size = (uint64_t)action->size,
            .modified_millis = action->is_remove ? 0 : MAX(action->millis, 0),
            /* A remove need not state the size. */
            .table = action->size > 0 ? metadata_identity(&reading->metadata) : 0};
        if (!file.path) return NULL;
        TRY_OR_NULL(LIST_APPEND(arena, error, &source->files, file));
        TRY_OR_NULL(LIST_APPEND(arena, error, &bounds->actions, action));
        layout->estimated_rows += file.size / BYTES_PER_ROW;
    }
    bounds->table_width = reading->metadata.schema->field_count;
    TRY_OR_NULL(file_zones_create(reading->runtime, &reading->metadata, &bounds->actions, arena,
                                  &bounds->files, error));
    *zones = (Zones){changes->count, bounds->files.row_count, change_bounds, bounds};
    TRY_OR_NULL(add_columns(source, &reading->metadata, bounds, arena, error));
    return source;
}
