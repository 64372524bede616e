/* actions.h: the records of a Delta log, as the protocol defines them. */
#ifndef SILT_DELTA_ACTIONS_H
#define SILT_DELTA_ACTIONS_H

#include "base/runtime.h"
#include "column/vector.h"

/* An optional number that the log does not give. */
#define ABSENT INT64_MIN

typedef struct {
    int32_t reader_version;
    int32_t writer_version;
    NameList reader_features; /* From reader version 3. */
    NameList writer_features; /* From writer version 7. */
} Protocol;

typedef LIST(uint32_t) PositionList;

typedef struct {
    const char *id;
    const char *name;        /* May be NULL. */
    const char *description; /* The table's comment. May be NULL. */
    int64_t created_millis;  /* May be ABSENT. */
    const Type *schema;      /* Partition columns included. */
    PositionList partition_columns;
    Properties configuration;
} Metadata;

/* For FileInfo.table. */
uint64_t metadata_identity(const Metadata *metadata);

/* The name under which partition values and statistics know a field. */
static inline const char *field_stored_name(const Field *field)
{
    return field->physical_name ? field->physical_name : field->name;
}

/* The position of a column of the schema among the partition columns, or -1. */
int32_t metadata_partition_position(const Metadata *metadata, uint32_t column);

/* Whether data files hold a column of the schema: it is no partition column, and not VOID. */
static inline bool metadata_stores_column(const Metadata *metadata, uint32_t column)
{
    return metadata_partition_position(metadata, column) < 0 &&
           metadata->schema->fields[column].type->id != TYPE_VOID;
}

typedef struct {
    Text storage_type;
    Text location;  /* `pathOrInlineDv` */
    int64_t offset; /* May be ABSENT. */
    int64_t size;
    int64_t cardinality;
} DeletionVector;

/* In actions, a Text whose `data` is NULL is a null or absent string. */
typedef struct {
    Text key;
    Text value;
} TextPair;

typedef LIST(TextPair) TextMap;

typedef struct CheckpointPart CheckpointPart;

/* An `add` or a `remove`. Its identity is its decoded path together with its deletion vector. */
typedef struct {
    Text path;         /* A URI, exactly as it was logged. */
    Text decoded_path; /* Relative to the table, absolute, or a URL of another scheme than file. */
    uint64_t identity_hash;
    const DeletionVector *deletion_vector;

    bool is_remove;
    bool changes_data;
    int64_t size;   /* ABSENT in a remove that does not give it. */
    int64_t millis; /* When the file was modified, or removed. May be ABSENT. */
    TextMap partition_values;
    TextMap tags;
    int64_t base_row_id;        /* May be ABSENT. */
    int64_t row_commit_version; /* May be ABSENT. */
    Text clustering_provider;

    /* Statistics are JSON text, or else stay in a row of a checkpoint's `stats_parsed` until they
     * are asked for. statistics.h reads both. */
    int64_t record_count; /* Deleted rows included. May be ABSENT. */
    Text stats;
    const CheckpointPart *stats_part;
    uint32_t stats_row;
} FileAction;

typedef LIST(const FileAction *) FileActionList;

/* A `txn`. */
typedef struct {
    const char *application;
    int64_t version;
    int64_t updated_millis; /* May be ABSENT. */
} ApplicationVersion;

typedef LIST(ApplicationVersion) ApplicationList;

/* A `domainMetadata`. */
typedef struct {
    const char *name;
    const char *configuration;
    bool is_removed;
} Domain;

typedef LIST(Domain) DomainList;

/* An action with nothing given, for a reader to fill. */
static inline FileAction file_action_empty(bool is_remove)
{
    return (FileAction){
        .is_remove = is_remove,
        .changes_data = true,
        .size = ABSENT,
        .millis = ABSENT,
        .base_row_id = ABSENT,
        .row_commit_version = ABSENT,
        .record_count = ABSENT,
    };
}

/* Marks a table as a STREAMING_TABLE or a MATERIALIZED_VIEW, */
#define KIND_PROPERTY "silt.kind"

/* and this folder in a table holds the state of what keeps it current. */
#define FLOW_STATE_FOLDER "_silt_state"

/* How the names of silt's data files end. The statistics of such a file have none of the faults
 * that those of other writers may have. */
#define OWN_FILE_SUFFIX ".silt.parquet"

/* Checks a filled action, and derives its decoded path, its hash and its record count. */
MUST_CHECK Status file_action_finish(FileAction *file, Arena *arena, Error *error);

/* The rows that are not deleted, or ABSENT. */
int64_t file_action_row_count(const FileAction *file);

bool file_action_same(const FileAction *left, const FileAction *right);

/* Decodes a logged path, exactly once. The result may point into `uri`. */
MUST_CHECK Status uri_decode(Text uri, Arena *arena, Text *out, Error *error);

/* A relative or absolute path as the log spells it. Passes a NULL `path` on. */
MUST_CHECK Status uri_encode(const char *path, Arena *arena, Text *out, Error *error);

/* The store's path for a decoded one, which may be relative to `folder`. It fails for one to
 * which a log may not lead (Store.check_lead). */
MUST_CHECK const char *decoded_path_resolve(Store *store, const char *folder, Text path,
                                            Arena *arena, Error *error);

/* A set of logical files. */
typedef struct {
    const FileAction **slots;
    size_t mask;
} FileSet;

/* Of several actions on one logical file, the last stands for it. */
MUST_CHECK Status file_set_create(const FileActionList *files, Arena *arena, FileSet *out,
                                  Error *error);

/* The set's action on the same logical file, or NULL. */
const FileAction *file_set_find(const FileSet *set, const FileAction *file);

#endif
