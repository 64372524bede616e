/* plan.h: the logical plan of a query.
 *
 * Every column in a statement has an id of its own, which expressions name and which passes
 * unchanged through filters and joins. So the optimizer moves nodes without renumbering anything;
 * only the executor turns ids into positions. A plan is a tree that the optimizer changes in
 * place. */
#ifndef SILT_PLAN_PLAN_H
#define SILT_PLAN_PLAN_H

#include "expr/aggregate.h"
#include "expr/generator.h"
#include "expr/prune_top.h"
#include "expr/window_function.h"
#include "plan/source.h"
#include "sql/ast.h"

/* Deeper plans are refused, which bounds every recursion over them. */
enum { PLAN_MAX_DEPTH = 2000 };

typedef enum {
    PLAN_SCAN,
    PLAN_ROWS, /* Rows in memory, or those of a shared plan. */
    PLAN_RANGE,
    PLAN_FILTER,
    PLAN_PROJECT,
    PLAN_AGGREGATE,
    PLAN_JOIN,
    PLAN_SORT,
    PLAN_LIMIT,
    PLAN_UNION,  /* Of all inputs, column by column. */
    PLAN_REPEAT, /* Each row as often as `times` says. */
    PLAN_CHECK,  /* Passes rows on, and fails at one that breaks a rule. */
    PLAN_WINDOW,
    PLAN_UNNEST,  /* A row for each element of a list. */
    PLAN_RECURSE, /* The first input, and then the second over the rows of the round before. */
} PlanKind;

/* A scan offers these after the columns of its source's schema. */
enum {
    SCAN_FILE,     /* INT: the file's position in the source. */
    SCAN_POSITION, /* BIGINT: the row's position in its file. */
    SCAN_ROW_ID,   /* BIGINT, like the next; NULL unless the table tracks rows. */
    SCAN_ROW_VERSION,
    SCAN_METADATA, /* STRUCT: `_metadata`. */
    SCAN_EXTRA_COLUMNS
};

#define NO_LIMIT INT64_MAX

typedef struct Plan Plan;

typedef struct SpilledRows SpilledRows;

/* Rows that several PLAN_ROWS may read. With a `plan`, they are computed at the first use. */
typedef struct {
    BatchList batches;
    SpilledRows *spilled; /* Those that follow `batches`; may be NULL. */
    struct Frame *frame;  /* The application's rows instead; then `row_count` may be a guess. */
    uint64_t row_count;
    Plan *plan;
    uint32_t reader_count;
    bool may_merge; /* Into the plan of its reader, if it has only one. */
    bool is_volatile;
    bool is_optimized;
    bool is_explained; /* Under its first reader. */
    bool is_computed;
} SharedRows;

typedef struct {
    const Aggregate *function;
    ExprList arguments;
    bool distinct;
    const Expr *filter; /* May be NULL. */
} AggregateCall;

typedef struct {
    const Expr *left;
    const Expr *right;
    bool nulls_match; /* <=> */
} JoinKey;

typedef struct {
    const Expr *value;
    bool descending;
    bool nulls_first;
} SortKey;

typedef LIST(SortKey) SortKeyList;
typedef LIST(AggregateCall) AggregateCallList;

/* The right input is held in memory, and the left one streams past it. Two rows match if their
 * keys are equal and all conditions are true.
 *
 * JOIN_RIGHT_SEMI and JOIN_RIGHT_ANTI give the right rows with, or without, a match.
 * JOIN_MARK gives each left row once, and in `mark`, whether it has a match.
 * JOIN_SINGLE is a left join in which a second match is an error.
 *
 * A join with `parameters` is dependent: its right input names those columns, which take the values
 * of `arguments` for each left row. The optimizer leaves no such join (rules/decorrelate.c). */
typedef struct {
    JoinKind kind;
    LIST(JoinKey) keys;
    ExprList conditions;
    const Expr *mark;
    bool mark_is_in; /* As for IN, the mark is NULL where only NULL keys stand in a match's way. */
    int32_t sql_position;
    ExprList parameters;
    ExprList arguments;
} Join;

typedef struct {
    EdgeKind kind;
    int64_t rows;      /* In a frame of ROWS: its distance from the current row, with a sign. */
    const Expr *key;   /* In a RANGE with a distance: the sort key, and in the same type, */
    const Expr *limit; /* the value that it may reach. */
} FrameEdge;

typedef struct {
    WindowFunction function;
    ExprList arguments;
    bool is_range;
    FrameEdge edges[2];
} WindowCall;

/* Rows that the order leaves tied keep the order in which they came. */
typedef struct {
    ExprList partition;
    SortKeyList order;
    LIST(WindowCall) calls;
} Window;

typedef struct {
    SharedRows *round; /* The rows of the round before, which the second input reads. */
    int64_t max_level;
    int64_t max_rows;
} Recursion;

typedef struct {
    const Expr *condition; /* Must be true. */
    ErrorClass error_class;
    const char *message;
    ExprList shown; /* Columns whose offending values the message goes on to give. */

    /* If given, it counts the rows that break the rule, and they pass on like the others. */
    atomic_uint_fast64_t *tally;
} Check;

typedef struct {
    const Expr *column;
    const Expr *value; /* Over the other columns of the scan. */
} GeneratedColumn;

typedef struct {
    const Source *source;
    ExprList filters;
    ExprList hints;     /* Only rows that meet them matter. They skip data, but test no row. */
    const TopRows *top; /* If only the first rows in some order matter; else NULL. */
    LIST(GeneratedColumn) generated; /* See generated_partitions.h. */
    const uint8_t *chosen; /* A byte per file, once the optimizer has pruned them; else NULL. */
    uint32_t files_read;   /* Counted when it runs, like `row_groups_read`. */
    uint64_t row_groups_read;
    uint64_t row_groups_pruned; /* In the files that were read. */
} Scan;

struct Plan {
    PlanKind kind;
    uint32_t depth;
    ExprList outputs; /* Each an EXPR_COLUMN. */
    LIST(Plan *) inputs;

    /* Of a window or an unnest: the columns that it puts after those of its input. */
    ExprList added;

    /* Of a scan or of rows: the id of their first column. The others follow it. */
    uint32_t first_column;

    bool is_stream; /* Its rows are one batch of many. Only the planning of a flow looks at this. */
    double estimated_rows;

    /* Counted for EXPLAIN ANALYZE. */
    atomic_uint_fast64_t actual_rows;
    atomic_int_fast64_t actual_nanos;     /* With that of its inputs, but not of its consumers. */
    uint64_t bytes_read, cache_hit_bytes; /* While it ran, so with those of its inputs. */

    union {
        Scan scan;
        SharedRows *rows;
        struct {
            int64_t start, step;
            uint64_t count;
        } range;
        ExprList conditions; /* FILTER: all must be true. */
        ExprList values;     /* PROJECT: one for each output. */
        struct {
            ExprList keys; /* The outputs are the keys, then the calls. */
            AggregateCallList calls;
        } aggregate;
        Join join;
        struct {
            SortKeyList keys;
            int64_t limit;
        } sort;
        struct {
            int64_t count, offset;
        } limit;
        const Expr *times;
        Check check;
        Window window;
        Generator generator;
        Recursion recursion;
    };
};

/* What building and rewriting the plans of one statement needs. */
typedef struct {
    ExprContext exprs;
    Runtime *runtime;
    Arena *arena;
    Error *error;
    uint32_t column_count; /* The ids given out so far. */
    LIST(Plan *) scans;    /* All that were made, even if they proved needless to run. */
} Planner;

/* The constructors give NULL after an error, and pass a NULL argument on. They borrow lists. */

MUST_CHECK const Expr *plan_new_column(Planner *planner, const char *name, const Type *type);

MUST_CHECK Plan *plan_scan(Planner *planner, const Source *source);
MUST_CHECK Plan *plan_rows(Planner *planner, const Type *schema, SharedRows *rows);

/* The fields of a flat vector of structs, as columns. */
MUST_CHECK Plan *plan_structs(Planner *planner, const Vector *structs);

/* No rows, under the same columns as `plan`. */
MUST_CHECK Plan *plan_nothing_like(Planner *planner, const Plan *plan);

MUST_CHECK Plan *plan_range(Planner *planner, int64_t start, int64_t step, uint64_t count);

/* `input` itself if there is no condition. */
MUST_CHECK Plan *plan_filter(Planner *planner, Plan *input, ExprList conditions);

/* A projection with no output yet. */
MUST_CHECK Plan *plan_project(Planner *planner, Plan *input);

/* Adds `value` as a new column, and gives that column. */
MUST_CHECK const Expr *plan_project_value(Planner *planner, Plan *project, const char *name,
                                          const Expr *value);

/* A projection that starts out with all of the input's columns, under their ids. */
MUST_CHECK Plan *plan_extend(Planner *planner, Plan *input);

/* `outputs` has a column for each key and then for each call. */
MUST_CHECK Plan *plan_aggregate(Planner *planner, Plan *input, ExprList keys,
                                AggregateCallList calls, ExprList outputs);
MUST_CHECK Plan *plan_join(Planner *planner, Plan *left, Plan *right, Join join);
MUST_CHECK Plan *plan_sort(Planner *planner, Plan *input, SortKeyList keys);
MUST_CHECK Plan *plan_limit(Planner *planner, Plan *input, int64_t count, int64_t offset);

/* The inputs have the same types. The outputs are new columns, named like the left's. */
MUST_CHECK Plan *plan_union(Planner *planner, Plan *left, Plan *right);
MUST_CHECK Plan *plan_repeat(Planner *planner, Plan *input, const Expr *times);

MUST_CHECK Plan *plan_check(Planner *planner, Plan *input, Check check);

/* `columns` has one for each call, or for each part of a generated row. */
MUST_CHECK Plan *plan_window(Planner *planner, Plan *input, Window window, ExprList columns);
MUST_CHECK Plan *plan_unnest(Planner *planner, Plan *input, Generator generator, ExprList columns);

/* The inputs have the same types. The outputs are new columns, named like the anchor's. */
MUST_CHECK Plan *plan_recurse(Planner *planner, Plan *anchor, Plan *step, Recursion recursion);

/* Lets several readers have the rows of a plan, which then runs once. */
MUST_CHECK SharedRows *plan_share(Planner *planner, Plan *plan);

/* A reader of such rows, with new columns. */
MUST_CHECK Plan *plan_read_shared(Planner *planner, SharedRows *rows);

/* `input` with its outputs, one by one, under the ids of `columns`. */
MUST_CHECK Plan *plan_rename(Planner *planner, Plan *input, const ExprList *columns);

/* Makes a projection give `value` as `column`, which was made before. */
MUST_CHECK Status plan_project_as(Planner *planner, Plan *project, const Expr *column,
                                  const Expr *value);

/* `input`, projected to exactly these of its columns unless it has just those. */
MUST_CHECK Plan *plan_keep(Planner *planner, Plan *input, const ExprList *columns);

/* Sets the outputs of a node that passes its inputs' columns on, after those have changed. */
MUST_CHECK Status plan_inherit_outputs(Planner *planner, Plan *plan);

/* The outputs as a STRUCT. */
MUST_CHECK const Type *plan_schema(Planner *planner, const Plan *plan);

/* Shows `visit` the place of each expression of one node, where it may put another. */
typedef Status (*ExprVisitor)(const Expr **place, void *state);
MUST_CHECK Status plan_visit_exprs(Plan *plan, ExprVisitor visit, void *state);
MUST_CHECK Status window_visit_exprs(Window *window, ExprVisitor visit, void *state);

/* Whether one node, or with the second, any in its tree, names one of `columns`. */
bool plan_node_uses(Plan *plan, const ExprList *columns);
bool plan_uses(Plan *plan, const ExprList *columns);

/* Whether running the tree twice may give other rows. */
bool plan_is_volatile(Plan *plan);

bool join_outputs_left(JoinKind kind);
bool join_outputs_right(JoinKind kind);

/* Whether rows of that side appear in the result although they have no match. */
bool join_keeps_unmatched_left(JoinKind kind);
bool join_keeps_unmatched_right(JoinKind kind);

/* Appends the parts of an AND, or else `condition` itself. Passes a NULL one on. */
MUST_CHECK Status append_conjuncts(Planner *planner, ExprList *list, const Expr *condition);

/* Passes a NULL `expr` on. */
MUST_CHECK Status append_expr(Planner *planner, ExprList *list, const Expr *expr);
MUST_CHECK Status append_exprs(Planner *planner, ExprList *list, const ExprList *more);

/* Appends those of `columns` that `expr` names and `list` lacks. */
MUST_CHECK Status append_used_columns(Planner *planner, ExprList *list, const Expr *expr,
                                      const ExprList *columns);

/* The position of a column among `columns`, or -1. */
int32_t find_column(const ExprList *columns, uint32_t id);

/* Whether every column that `expr` names is among `columns`. */
bool uses_only(const Expr *expr, const ExprList *columns);

bool uses_any(const Expr *expr, const ExprList *columns);

/* Puts values[i] in the place of each use of columns[i]. */
MUST_CHECK const Expr *substitute_columns(Planner *planner, const Expr *expr,
                                          const ExprList *columns, const ExprList *values);

/* `expr`, which names columns of `scan`, over the positions of its source's schema. */
MUST_CHECK const Expr *scan_positions(Planner *planner, const Plan *scan, const Expr *expr);

/* Whether an expression over a scan depends on nothing but the columns of its source's schema. */
bool scan_can_judge(const Plan *scan, const Expr *expr);

/* The AND of a scan's `hints` and `filters` that bounds can judge, over the positions of its
 * source's schema: what prune_zones takes. */
MUST_CHECK const Expr *scan_predicate(Planner *planner, const Plan *scan);

/* Narrows `chosen` to the files that the filters do not rule out. */
MUST_CHECK Status scan_choose_files(Planner *planner, Plan *scan);

#endif
