/* ast.h: the syntax tree of a statement.
 *
 * It holds what was written, with no name resolved. Sugar such as BETWEEN or a simple CASE is
 * already spelled out, and literals already have their types. A `position` is a byte offset in
 * the text. An optional part that was left out is NULL or empty. */
#ifndef SILT_SQL_AST_H
#define SILT_SQL_AST_H

#include "expr/expr.h"

typedef struct Node Node;
typedef struct Relation Relation;
typedef struct Statement Statement;
typedef struct Alteration Alteration;
typedef struct CopyClauses CopyClauses;
typedef struct FlowClauses FlowClauses;
typedef struct Routine Routine;
typedef struct WindowSpec WindowSpec;
typedef LIST(const Node *) NodeList;

/* `a`, `a.b` or `a.b.c`; for a table also delta.`path`. */
typedef struct {
    NameList parts;
    int32_t position;
} Name;

typedef LIST(Name) Names;

/* Expressions */

typedef enum {
    NODE_LITERAL,
    NODE_NAME,
    NODE_STAR, /* `*`, or with a name, `t.*` */
    NODE_CALL, /* The function or operator `text`. */
    NODE_ROW,  /* `(a, b)` */
    NODE_FORM, /* `form` over the arguments, as expr_form takes them. */
    NODE_COMPARE,
    NODE_BETWEEN, /* The value, then its bounds. */
    NODE_NOT,
    NODE_IS_NULL,
    NODE_CAST,
    NODE_EXTRACT,      /* `a[b]`, or `a.b` with the name as a literal */
    NODE_LAMBDA,       /* The parts of `name` are its variables, and the argument its body. */
    NODE_SCALAR_QUERY, /* `(query)` */
    NODE_EXISTS,
    NODE_IN_QUERY, /* The argument IN `query`. */
    NODE_ROLLUP,   /* These three stand in GROUP BY. An argument that is a row is a set of keys. */
    NODE_CUBE,
    NODE_GROUPING_SETS,
} NodeKind;

struct Node {
    NodeKind kind;
    int32_t position;
    NodeList arguments;
    const char *alias; /* On a select item: AS. On an argument: the name before `=>`. */
    union {
        const Expr *literal;
        struct {
            Name name;
            Names excluded;          /* After a star: EXCEPT (...) */
            const Node *replacement; /* Takes the place of the one excluded column. */
        };
        ExprKind form;
        Comparison comparison;
        struct {
            const Relation *query;
            const char *spelling; /* Equal only for equal queries; may be NULL. */
        };
        NodeList listed_keys; /* Those before GROUPING SETS, with no comma between. */
        struct {
            const Type *type;
            CastMode cast_mode;
        };
        struct {
            const char *text;
            const Name *function_name; /* NULL for an operator. `text` has its parts joined. */
            bool distinct;
            bool ignore_nulls;
            const char *last_key; /* Of a path after `:`, which it names. */
            const Node *filter;   /* FILTER (WHERE ...) */
            const WindowSpec *over;
            const NameList *aliases; /* Of a generator in a select list: AS (a, b) */
        };
    };
};

/* Queries, and what stands in FROM */

typedef struct {
    const Node *version;
    const Node *timestamp;
} TimeTravel;

typedef struct {
    const Node *value;
    bool descending;
    bool nulls_first;
} SortItem;

typedef LIST(SortItem) SortItems;

/* In the order of the rows that they name. */
typedef enum {
    EDGE_UNBOUNDED_PRECEDING,
    EDGE_PRECEDING,
    EDGE_CURRENT_ROW,
    EDGE_FOLLOWING,
    EDGE_UNBOUNDED_FOLLOWING,
} EdgeKind;

typedef enum { FRAME_NONE, FRAME_ROWS, FRAME_RANGE } FrameKind;

struct WindowSpec {
    const char *name; /* In a WINDOW clause, the name that it defines. */
    const char *base; /* The named window that it extends. */
    int32_t position;
    NodeList partition;
    SortItems order;
    FrameKind frame;
    EdgeKind edges[2];
    const Node *distances[2];
};

typedef LIST(const WindowSpec *) WindowSpecs;

typedef struct {
    const char *name;
    int32_t position;
    NameList columns;
    const Relation *query;
    bool may_recur;    /* WITH RECURSIVE */
    int64_t max_level; /* MAX RECURSION LEVEL, or -1. */
    bool seems_reused; /* Only a guess, from the words that follow. */
} CommonTable;

typedef enum {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI,
    JOIN_ANTI,
    /* No syntax names the rest: they arise in plans (plan/plan.h). */
    JOIN_RIGHT_SEMI,
    JOIN_RIGHT_ANTI,
    JOIN_MARK,
    JOIN_SINGLE,
} JoinKind;

typedef enum { SET_UNION, SET_INTERSECT, SET_EXCEPT } SetOperation;

typedef enum {
    RELATION_TABLE,
    RELATION_FUNCTION,
    RELATION_VALUES,
    RELATION_STATEMENT, /* A command whose rows are queried. */
    RELATION_ALIAS,     /* `input` under another name. */
    RELATION_JOIN,      /* Of `input` and `right`. */
    RELATION_SET,       /* Likewise. */
    RELATION_SELECT,    /* FROM `input`, if there is one. */
    RELATION_ORDER,     /* ORDER BY, LIMIT and OFFSET on `input`. */
    RELATION_WITH,
    RELATION_SAMPLE,
    RELATION_PIVOT,
    RELATION_UNPIVOT,
    RELATION_STREAM, /* Of `input`, a table or a function; with none, COPY INTO's files. */
    RELATION_WATERMARK,
} RelationKind;

/* What a SELECT stands for that was written as a step after `|>`. */
typedef enum {
    PIPE_NONE,
    PIPE_ROWS,      /* It may not aggregate, and its stars keep the names of their tables. */
    PIPE_AGGREGATE, /* The keys go before its items. */
} PipeKind;

struct Relation {
    RelationKind kind;
    int32_t position;
    const Relation *input;
    const Relation *right;
    union {
        struct {
            Name name;
            TimeTravel as_of;
        } table;
        const Node *function;
        NodeList rows; /* Each a NODE_ROW. */
        const Statement *statement;
        struct {
            const char *name;
            NameList columns;
        } alias;
        struct {
            JoinKind kind;
            bool natural;
            bool lateral;
            NameList using_columns;
            const Node *condition;
        } join;
        struct {
            SetOperation operation;
            bool all;
        } set;
        struct {
            bool distinct;
            NodeList items;
            const Node *where;
            NodeList group_by;
            const Node *having;
            const Node *qualify;
            WindowSpecs windows;
            PipeKind pipe;
        } select;
        struct {
            SortItems keys;
            const Node *limit;
            const Node *offset;
        } order;
        LIST(CommonTable) common_tables;
        struct {
            const Node *fraction;
            const Node *seed;
        } sample;
        struct {
            NodeList aggregates;
            const Node *column; /* A row, if there are several. */
            NodeList values;
        } pivot;
        struct {
            bool includes_nulls;
            NameList value_names;
            const char *label_name;
            NodeList groups; /* Each a row of names, with its label as the alias. */
        } unpivot;
        Properties options; /* Of a stream. */
        struct {
            const Node *time;
            const char *name; /* For the time, as a new column. */
            const Node *delay;
            NodeList keys; /* DROP DUPLICATES ON */
        } watermark;
    };
};

/* Statements */

typedef struct {
    Name column; /* A column, or a field inside one. */
    const Node *value;
} Assignment;

typedef LIST(Assignment) AssignmentList;

typedef enum { WHEN_MATCHED, WHEN_NOT_MATCHED, WHEN_NOT_MATCHED_BY_SOURCE } MergeCase;
typedef enum { ACTION_UPDATE, ACTION_DELETE, ACTION_INSERT } MergeAction;

typedef struct {
    MergeCase when;
    MergeAction action;
    int32_t position;
    const Node *condition;
    bool star; /* UPDATE SET *, INSERT * */
    AssignmentList assignments;
} MergeClause;

typedef enum {
    STATEMENT_QUERY,
    STATEMENT_EXPLAIN,
    STATEMENT_SHOW_SPLITS,
    STATEMENT_RUN_SPLIT,
    STATEMENT_COMMIT_SPLITS,
    STATEMENT_SET,
    STATEMENT_RESET,
    STATEMENT_DECLARE,
    STATEMENT_SET_VARIABLE,
    STATEMENT_DROP_VARIABLE,
    STATEMENT_EXECUTE_IMMEDIATE,
    STATEMENT_CREATE_FUNCTION,
    STATEMENT_DROP_FUNCTION,
    STATEMENT_BEGIN,
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    STATEMENT_CHECKPOINT,
    STATEMENT_CREATE_TABLE,
    STATEMENT_CREATE_TABLE_LIKE,
    STATEMENT_ALTER_TABLE,
    STATEMENT_INSERT,
    STATEMENT_WRITE_DIRECTORY,
    STATEMENT_UPDATE,
    STATEMENT_DELETE,
    STATEMENT_MERGE,
    STATEMENT_TRUNCATE,
    STATEMENT_RESTORE,
    STATEMENT_REORG,
    STATEMENT_OPTIMIZE,
    STATEMENT_CREATE_STREAMING_TABLE,
    STATEMENT_CREATE_MATERIALIZED_VIEW,
    STATEMENT_CREATE_FLOW,
    STATEMENT_COPY_INTO,
    STATEMENT_REFRESH_KEPT_TABLE,
    STATEMENT_CREATE_DATABASE,
    STATEMENT_CREATE_VIEW,
    STATEMENT_ALTER_VIEW,
    STATEMENT_ALTER_DATABASE,
    STATEMENT_DROP_DATABASE,
    STATEMENT_DROP_TABLE,
    STATEMENT_DROP_VIEW,
    STATEMENT_GENERATE,
    STATEMENT_FSCK,
    STATEMENT_CONVERT,
    STATEMENT_VERIFY,
    STATEMENT_ANALYZE,
    STATEMENT_VACUUM,
    STATEMENT_USE,
    STATEMENT_USE_CATALOG,
    STATEMENT_LIST,
    STATEMENT_REFRESH,
    STATEMENT_CACHE,
    STATEMENT_UNCACHE,
    STATEMENT_CLEAR_CACHE,
    STATEMENT_SHOW_CATALOGS,
    STATEMENT_SHOW_PARTITIONS,
    STATEMENT_SHOW_DATABASES,
    STATEMENT_SHOW_TABLES,
    STATEMENT_SHOW_VIEWS,
    STATEMENT_SHOW_STREAMS,
    STATEMENT_SHOW_FUNCTIONS,
    STATEMENT_SHOW_SYSTEM_FUNCTIONS,
    STATEMENT_SHOW_USER_FUNCTIONS,
    STATEMENT_SHOW_PROPERTIES,
    STATEMENT_SHOW_COLUMNS,
    STATEMENT_SHOW_CREATE_TABLE,
    STATEMENT_DESCRIBE_DATABASE,
    STATEMENT_DESCRIBE_TABLE,
    STATEMENT_DESCRIBE_FUNCTION,
    STATEMENT_DESCRIBE_QUERY,
    STATEMENT_DESCRIBE_DETAIL,
    STATEMENT_DESCRIBE_LAYOUT,
    STATEMENT_DESCRIBE_HISTORY,
    STATEMENT_KIND_COUNT,
} StatementKind;

/* Statements share most of their clauses, so one struct serves all; each uses the members that
 * its syntax has. */
struct Statement {
    StatementKind kind;
    int32_t position;

    /* The table, view or database; for SHOW, the database after IN. A quoted path in the place of
     * a table, as in DESCRIBE HISTORY '/data/t', is given as delta.`/data/t`. */
    Name name;
    const char *alias;
    TimeTravel as_of;

    const Relation *with;   /* The WITH before a statement that changes rows; it has no input. */
    const Relation *query;  /* The rows of a query, a view, a new table, an INSERT or a MERGE. */
    const char *query_text; /* The definition of a view, a function or a variable's default. */
    NameList columns;       /* Of a view or an INSERT. */

    bool if_exists; /* IF EXISTS, and on CREATE, IF NOT EXISTS. */
    bool or_replace;
    bool or_refresh;
    bool must_exist; /* REPLACE TABLE */
    bool temporary;
    bool overwrite;
    bool by_name;
    bool evolves_schema; /* WITH SCHEMA EVOLUTION */
    bool cascade;
    bool purge;
    bool dry_run;
    bool lite;
    bool full;           /* Of OPTIMIZE and REFRESH. */
    uint32_t file_count; /* What a REPARTITION or COALESCE hint asks for, or 0. */
    bool lazy;
    bool no_statistics;
    bool shallow;
    Name cloned;   /* The source of a CLONE, which `as_of` then applies to. Else it has no parts. */
    bool extended; /* DESCRIBE EXTENDED, EXPLAIN ANALYZE */

    FieldList fields; /* With a comment in the metadata, as a Delta schema has it. */
    NameList partitioned_by;
    Names clustered_by; /* CLUSTER BY, or ZORDER BY. */
    const char *format; /* USING, in lower case. */
    const char *location;
    const char *comment;
    Properties properties;
    Properties options;
    Name like; /* The table whose definition a new one takes. */
    const Alteration *alteration;

    const Node *condition;      /* WHERE, or a MERGE's ON. */
    AssignmentList assignments; /* SET, or an INSERT's PARTITION; a dynamic one has no value. */
    LIST(MergeClause) clauses;

    /* The variables that DECLARE, SET VARIABLE and INTO name are in `assignments`. */
    const Node *operand; /* DECLARE's default, or the string of EXECUTE IMMEDIATE. */
    const Type *type;    /* Of DECLARE. */
    NodeList arguments;  /* USING */
    const Routine *routine;
    FlowClauses *flow; /* See ast_stream.h for these two. */
    const CopyClauses *copy;

    const char *key;        /* Of SET, RESET and SHOW TBLPROPERTIES. */
    const char *value;      /* Of SET. */
    const char *pattern;    /* SHOW ... LIKE */
    int64_t limit;          /* Of DESCRIBE HISTORY; or VACUUM's RETAIN, in milliseconds; or -1. */
    const Statement *inner; /* What EXPLAIN, or a statement on splits, is about. */
    const char *split;
};

/* The last part of a name. */
static inline const char *name_last(const Name *name)
{
    return name->parts.items[name->parts.count - 1];
}

#endif
