/* catalog.h: the names of a warehouse: databases, tables, views and functions.
 *
 * The folder is the catalog: WAREHOUSE/name and WAREHOUSE/db.db/name are tables if they hold a
 * commit. An entry under WAREHOUSE/_catalog overrides the folder of its name. Entries are numbered
 * and written by put-if-absent, so of two changes to one name, exactly one succeeds.
 *
 * Names are taken in any case and kept in lower case. They consist of ASCII letters, digits and
 * underscores, so none can lead out of the warehouse. Results live in the arena. */
#ifndef SILT_CATALOG_CATALOG_H
#define SILT_CATALOG_CATALOG_H

#include "base/runtime.h"
#include "column/type.h"

#define DEFAULT_DATABASE "default"

/* No database can have this name. */
#define INFORMATION_SCHEMA "information_schema"

/* What Spark calls its one catalog. */
#define CATALOG_NAME "spark_catalog"

/* That name, or Databricks' for the same catalog. */
static inline bool catalog_has_name(const char *name)
{
    return name_equal(name, CATALOG_NAME) || name_equal(name, "hive_metastore");
}

/* An empty file that keeps the folder of a managed table of plain files from seeming free. */
#define PLAIN_TABLE_MARKER "_SUCCESS"

typedef struct {
    Runtime *runtime;
    const char *warehouse; /* A store's path. It need not exist. */
} Catalog;

typedef enum {
    ENTRY_NONE,     /* The name is free. */
    ENTRY_MANAGED,  /* A table whose folder DROP deletes. */
    ENTRY_EXTERNAL, /* A table made with LOCATION. */
    ENTRY_UNLISTED, /* A Delta folder in the warehouse that has no entry. */
    ENTRY_VIEW,
    ENTRY_DATABASE,
    ENTRY_FUNCTION,
} EntryKind;

/* The entry that will give a table or view its new name. */
typedef struct {
    const char *name;
    int64_t version;
} Rename;

typedef struct {
    EntryKind kind;
    const char *database;
    const char *name;     /* NULL for a database. */
    const char *location; /* The folder of a table or a database. */

    /* A Delta table has these in its log. */
    const char *comment; /* May be NULL. */
    Properties properties;

    /* Of a table or a temporary view over plain files. */
    const char *format; /* NULL for Delta. */
    Properties options;
    const Type *schema; /* With the partition columns last. A view may have none. */
    NameList partitioned_by;

    struct Frame *frame; /* Of a temporary view over the application's rows, which owns it. */

    /* VIEW and FUNCTION */
    const char *sql;           /* The query; or what follows a function's name. */
    NameList columns;          /* The names of its result's columns. */
    NameList query_columns;    /* What the query called them when the view was made. */
    const char *sql_time_zone; /* In which its literals are read; NULL for UTC. */
    const char *sql_database;  /* What was current when it was made; its names resolve there. */
    NameList temporary_views;  /* Those that it can name: none, unless it is temporary itself. */

    /* The catalog's own: what it saw when it looked the name up. */
    int64_t next_version;
    bool is_tombstone;
    bool is_function; /* The name is among those of functions, which are apart from the others. */
    const char *parent_folder;
    Rename rename;            /* One that has begun and not yet happened; else its name is NULL. */
    const char *renamed_from; /* Only in the entry that makes a rename happen. */
} CatalogEntry;

static inline bool entry_is_table(const CatalogEntry *entry)
{
    return entry->kind >= ENTRY_MANAGED && entry->kind <= ENTRY_UNLISTED;
}

typedef LIST(CatalogEntry) EntryList;

/* Looks up a table or view, or with a NULL `name`, the database. What does not exist, even for lack
 * of its database, is ENTRY_NONE. */
MUST_CHECK Status catalog_find(const Catalog *catalog, const char *database, const char *name,
                               Arena *arena, CatalogEntry *out, Error *error);

/* The same, but fails with ERROR_TABLE_OR_VIEW_NOT_FOUND or ERROR_SCHEMA_NOT_FOUND, and a hint at
 * the nearest name. */
MUST_CHECK Status catalog_require(const Catalog *catalog, const char *database, const char *name,
                                  Arena *arena, CatalogEntry *out, Error *error);

/* The tables and views of a database, or with NULL, the databases. In the order of their names. */
MUST_CHECK Status catalog_list(const Catalog *catalog, const char *database, Arena *arena,
                               EntryList *out, Error *error);

/* As catalog_find and catalog_list, for the functions of a database. */
MUST_CHECK Status catalog_find_function(const Catalog *catalog, const char *database,
                                        const char *name, Arena *arena, CatalogEntry *out,
                                        Error *error);
MUST_CHECK Status catalog_list_functions(const Catalog *catalog, const char *database, Arena *arena,
                                         EntryList *out, Error *error);

/* Everything that a database holds. */
MUST_CHECK Status catalog_list_contents(const Catalog *catalog, const char *database, Arena *arena,
                                        EntryList *out, Error *error);

/* To create a table: catalog_find gives ENTRY_NONE; catalog_prepare_table; commit version 0 at
 * `entry->location`, unless an external table is there already; catalog_put. */

/* Checks the name and its database, and makes `entry` an external table at `location`, a store's
 * path, or if that is NULL, a managed one. Refuses a managed folder that holds others' files. */
MUST_CHECK Status catalog_prepare_table(const Catalog *catalog, CatalogEntry *entry,
                                        const char *location, Arena *arena, Error *error);

/* Records an entry that catalog_find gave and the caller changed. A database's `location` may be
 * NULL. Fails with ERROR_CONCURRENT_CATALOG_CHANGE if the name has changed since. */
MUST_CHECK Status catalog_put(const Catalog *catalog, const CatalogEntry *entry, Arena *arena,
                              Error *error);

/* Gives a table or view a free name in its database. No file moves. One write decides, so whatever
 * fails or comes between, exactly one of the two names stands for it. */
MUST_CHECK Status catalog_rename(const Catalog *catalog, const CatalogEntry *entry,
                                 const char *name, Arena *arena, Error *error);

/* Frees the name at once, and then deletes the folder of a managed table, or with `purge`, of an
 * unlisted one. A database must hold nothing. */
MUST_CHECK Status catalog_drop(const Catalog *catalog, const CatalogEntry *entry, bool purge,
                               Arena *arena, Error *error);

#endif
