/* bind.h: resolves the names in a syntax tree, checks it, and makes its plan.
 *
 * One Binder serves one statement. It opens the latest version of each table only once, so every
 * mention of a table, as a write's target too, sees the same snapshot. */
#ifndef SILT_PLAN_BIND_H
#define SILT_PLAN_BIND_H

#include "catalog/catalog.h"
#include "expr/usage.h"
#include "plan/plan.h"
#include "plan/recent.h"

typedef struct Binder Binder;
typedef struct Bound Bound;

/* A table function's arguments, which are constants. */
typedef struct {
    const char *name; /* The name before `=>`, or NULL. */
    const Vector *value;
} TableArgument;

typedef LIST(TableArgument) TableArguments;

typedef struct {
    Usage usage; /* With one name. It is for the reader alone. */
    uint32_t least_arguments, most_arguments;
    Plan *(*plan)(Binder *binder, const TableArguments *arguments);
} TableFunction;

typedef struct {
    const char *name;
    const Vector *value; /* Flat, of one row. Its type is the variable's. */
    const char *default_sql;
    Arena arena; /* Holds all of those. */
} Variable;

typedef LIST(Variable) VariableList;

/* What the session hands down. */
typedef struct {
    Catalog catalog;
    SnapshotCache *snapshots;
    Recent *recent;
    EntryList temporary_views;
    EntryList temporary_functions;
    VariableList variables;

    const TableFunction *table_functions; /* More of them; a NULL name ends the list. */

    /* Gives the rows of a view of information_schema. */
    Plan *(*plan_information)(Binder *binder, const char *view);

    /* Runs a command that stands in FROM, and gives its rows. */
    Plan *(*plan_command)(Binder *binder, const Statement *statement);

    /* A STREAM or a WATERMARK. */
    Status (*bind_stream)(Binder *binder, const Relation *relation, Bound *out);

    /* Unless NULL, it sees each table, view or function that is looked up, and may refuse it. The
     * entry may have just a name or just a location. */
    Status (*watch)(void *context, const CatalogEntry *entry, Error *error);
    void *watch_context;
} Environment;

typedef struct CommonTableScope CommonTableScope;
typedef struct Subquery Subquery;
typedef struct Scope Scope;

typedef struct {
    uint32_t column;
    int32_t length;
} PaddedColumn;

/* What names can stand for, besides tables and columns. See definition.h. */
typedef enum {
    SEES_SESSION,
    REFUSES_SESSION, /* In a stored view or function that is being made, */
    SEES_CATALOG,    /* and in one that is being used. */
    SEES_BUILT_INS,  /* In a table's definition, which other engines read too. */
} Sight;

/* The most uses of views and functions that one use of another may unfold into. */
enum { MAX_INNER_DEFINITIONS = 10000 };

typedef struct NamedColumn NamedColumn;

/* A LIST that only bind_add_column appends to. Whoever moves or renames its items sets `names` to
 * NULL. */
typedef struct {
    NamedColumn *items;
    uint32_t count;
    uint32_t capacity;
    NameIndex *names;
} NamedColumns;

struct Binder {
    Planner planner;
    const Environment *environment;
    const char *database; /* Where a name without one is looked up. */

    EntryList required_entries;
    LIST(const Snapshot *) latest_snapshots;
    const Snapshot *pinned; /* Unless NULL, it stands for every version of its table. */
    LIST(Subquery *) subqueries;
    LIST(PaddedColumn) padded_columns; /* See char_type.h. */
    CommonTableScope *common_tables;
    Subquery *open_subquery; /* The innermost one that is being bound. */
    const Scope *outer;      /* Of the query that it stands in; NULL where that may not be named. */

    NameList open_definitions;
    uint32_t inner_definitions;      /* Entered since the outermost of those. */
    const NameList *temporary_views; /* Inside a definition, those that it can name; else NULL. */
    Sight sight;
    const NamedColumns *arguments; /* Of the function whose body this is, or NULL. */
    EntryList stored_functions;    /* Each is looked up only once. */

    /* What the rows depend on besides the scans, for a materialized view. */
    uint64_t definitions_hash; /* Of all views and functions that were entered. */
    bool runs_commands;

    uint32_t depth;
};

/* A column as SQL can name it. */
struct NamedColumn {
    const char *database; /* May be NULL, like `table`. */
    const char *table;
    const char *name;
    const Expr *value;
    bool is_hidden; /* Only a qualified name finds it, as after USING. */
};

/* A bound relation. The plan may have more outputs than have names. */
struct Bound {
    Plan *plan;
    NamedColumns columns;
};

typedef struct Grouping Grouping;
typedef struct Windows Windows;
typedef struct TimeWindow TimeWindow;
typedef struct LambdaScope LambdaScope;

/* What an expression can see. */
struct Scope {
    const NamedColumns *columns;
    const char *clause; /* For messages: "WHERE". */

    const NamedColumns *aliases; /* Select items, found where no column is. May be NULL. */
    bool prefers_aliases;        /* They are found before columns instead, */
    bool keys_hide_aliases;      /* but perhaps not before those that are grouping keys. */
    Grouping *grouping;          /* Gathers aggregates. NULL where none is allowed. */
    Windows *windows;            /* Likewise for calls with OVER, */
    TimeWindow *time_window;     /* and for `window`. */
    bool in_aggregate;
    const LambdaScope *lambda; /* The innermost one around the expression, or NULL. */
};

#define BIND_FAIL(binder, position, ...)                                                           \
    (error_set((binder)->planner.error, __VA_ARGS__),                                              \
     error_locate((binder)->planner.error, position), STATUS_FAILED)

Binder binder_start(Runtime *runtime, const Environment *environment, Arena *arena, Error *error);

/* Queries (bind_relation.c) */

/* A plan whose outputs are exactly the query's columns, under their names. */
MUST_CHECK Plan *bind_query(Binder *binder, const Relation *query);

MUST_CHECK Status bind_relation(Binder *binder, const Relation *relation, Bound *out);

/* Lets all that is bound from now on name the tables that a WITH defines (bind_with.c). */
MUST_CHECK Status bind_common_tables(Binder *binder, const Relation *with);

/* The same for one table that has a plan already, whose columns get these names. */
MUST_CHECK Status bind_define_table(Binder *binder, const char *name, NameList columns, Plan *plan);

/* Names the first `count` outputs of `plan`, which may be NULL after an error. */
MUST_CHECK Status bind_plan(Binder *binder, Plan *plan, uint32_t count, Bound *out);

/* Puts a relation's visible columns under a table's name, and renames them if `columns` has any. */
MUST_CHECK Status bind_alias(Binder *binder, Bound *bound, const char *table,
                             const NameList *columns, int32_t position);

/* Expressions (bind_expression.c) */

MUST_CHECK const Expr *bind_expression(Binder *binder, const Scope *scope, const Node *node);

/* The same, of type BOOLEAN. */
MUST_CHECK const Expr *bind_condition(Binder *binder, const Scope *scope, const Node *node);

/* The value of an expression that names no column. */
MUST_CHECK const Vector *bind_constant(Binder *binder, const Node *node, const char *clause);

/* A subquery is bound as a column that no plan has yet. This joins to `*plan` the subqueries that
 * `expr` uses. */
MUST_CHECK Status attach_subqueries(Binder *binder, Plan **plan, const Expr *expr);

/* The same for a join's condition: each goes to the side that it depends on. */
MUST_CHECK Status attach_subqueries_to_sides(Binder *binder, Plan **left, Plan **right,
                                             const Expr *expr);

/* `value`, or if it is volatile, a subquery that gives it: so each row draws it just once. */
MUST_CHECK const Expr *bind_once(Binder *binder, const Expr *value);

/* Filters `*plan` by a bound condition, which may be NULL after an error. */
MUST_CHECK Status apply_condition(Binder *binder, Plan **plan, const Expr *condition);

/* Tables (bind_table.c) */

/* What a table's name stands for. */
typedef struct {
    CatalogEntry entry;       /* For delta.`path`, ENTRY_EXTERNAL with just a location. */
    bool is_path;             /* Then `entry.location` is set. */
    bool is_temporary;        /* A temporary view. */
    const FileFormat *format; /* For parquet.`path` and the like, and names of such files. */
} ResolvedName;

/* Calls Environment.watch, if there is one. */
MUST_CHECK Status bind_announce(Binder *binder, const CatalogEntry *entry);

/* Unless it `must_exist`, a free name gives ENTRY_NONE. A path is never checked here. */
MUST_CHECK Status bind_name(Binder *binder, const Name *name, bool must_exist, ResolvedName *out);

/* The same, but blind to temporary views, as for a name that is to be created. */
MUST_CHECK Status bind_stored_name(Binder *binder, const Name *name, bool must_exist,
                                   ResolvedName *out);

/* Databricks has that schema in each catalog, and in one called `system`. Of the functions here,
 * only bind_table finds its views. */
bool is_in_information_schema(const Name *name);

/* The files that a name with a `format` stands for. */
MUST_CHECK const Source *bind_files(Binder *binder, const ResolvedName *name);

/* The table in `folder`. `as_of` may be NULL. */
MUST_CHECK const Snapshot *bind_snapshot_at(Binder *binder, const char *folder,
                                            const TimeTravel *as_of);

/* Its latest version as snapshot_open_to_append gives it. The statement reads that same version. */
MUST_CHECK const Snapshot *bind_snapshot_to_append(Binder *binder, const char *folder);

/* As bind_snapshot_at, by name. Anything but a Delta table is an error. */
MUST_CHECK const Snapshot *bind_snapshot(Binder *binder, const Name *name, const TimeTravel *as_of);

/* The plan of a view's query. */
MUST_CHECK Plan *bind_view_query(Binder *binder, const CatalogEntry *view, const Relation *query,
                                 bool is_new);

/* A table, view or file. For a Delta table, the plan is its scan. */
MUST_CHECK Status bind_table(Binder *binder, const Name *name, const TimeTravel *as_of, Bound *out);

/* Whether a built-in table function has that name (table_functions.c). */
bool table_function_exists(const Binder *binder, const char *name);

/* Each built-in table function in turn, and then NULL. */
const TableFunction *table_function_at(const Binder *binder, size_t index);

/* The text of a table function's argument; NULL and other types are errors. */
MUST_CHECK const char *bind_text_argument(Binder *binder, const TableArgument *argument);

#endif
