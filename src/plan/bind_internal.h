/* bind_internal.h: what the files of the binder share. */
#ifndef SILT_PLAN_BIND_INTERNAL_H
#define SILT_PLAN_BIND_INTERNAL_H

#include "plan/bind.h"

/* A call of grouping or grouping_id, which is bound before the keys are known. */
typedef struct {
    const Expr *column;
    ExprList keys;
    bool is_id;
} GroupingTest;

/* Each has a bit for every key that it groups by. */
typedef LIST(uint64_t) KeySets;

/* The aggregation of one SELECT. While its clauses are bound, each aggregate call becomes one of
 * `call_columns`; afterward, grouping_lift turns what equals a key into one of `key_columns`. */
struct Grouping {
    ExprList keys;
    ExprList key_columns;
    AggregateCallList calls;
    ExprList call_columns;
    bool is_inferred; /* GROUP BY ALL */

    KeySets sets; /* None in a plain GROUP BY. */
    const Expr *set_id;
    LIST(GroupingTest) tests;

    ExprList inputs; /* The columns that grouping_plan has put out of reach. */
};

/* What the keys of a GROUP BY are bound in. */
typedef struct {
    Grouping *grouping;
    Scope scope;
    const NamedColumns *numbered; /* What a position refers to. */
    ExprList later;               /* Columns that are computed only after the groups. */
} KeyBinder;

/* The calls with OVER of one SELECT, each bound as one of `columns`. */
struct Windows {
    const WindowSpecs *named;
    LIST(Window) calls;
    ExprList columns;
};

/* The one `window` or `session_window` of a SELECT. */
struct TimeWindow {
    const Node *call;  /* NULL if there is none. */
    const Expr *value; /* The array of a row's windows, or the session that it has by itself. */
    const Expr *column;
};

typedef struct {
    Generator generator;
    ExprList columns;
} Generated;

/* A subquery, waiting to be joined to the plan that evaluates its expression or that stands before
 * its LATERAL. What it names of that plan are the arguments of its join. */
struct Subquery {
    const Expr *column;
    Plan *plan; /* NULL once it is joined. */
    Join join;

    /* An earlier one with the same spelling, scope and outer values has the same answer. */
    const char *spelling;
    const NamedColumns *scope_columns;
    const Subquery *twin;

    /* The binder's `open_subquery` and `outer` when it was opened. */
    Subquery *enclosing;
    const Scope *enclosing_outer;
};

/* Counts a level of recursion; the caller lowers `depth` again. */
MUST_CHECK Status binder_descend(Binder *binder, int32_t position);

MUST_CHECK Status bind_add_column(Binder *binder, NamedColumns *columns, NamedColumn column);

/* Adds each under its own name. */
MUST_CHECK Status bind_add_columns(Binder *binder, NamedColumns *columns, const ExprList *added);

/* Whether the name leads to a column of the scope, rather than to one of an outer query. */
bool scope_has_name(const Scope *scope, const Name *name);

/* A column, or a field inside one (bind_name.c). */
MUST_CHECK const Expr *bind_column(Binder *binder, const Scope *scope, const Name *name);

/* Appends the columns that `*`, `t.*` or `s.*` stands for (bind_name.c). */
MUST_CHECK Status bind_star(Binder *binder, const Scope *scope, const Node *star,
                            NamedColumns *out);

/* What a select item or a struct's field is called if it has no alias. */
MUST_CHECK const char *derived_name(Binder *binder, const Node *node, const Expr *value);

/* bind_lambda.c */
bool call_has_lambda(const Node *call);
MUST_CHECK const Expr *bind_call_with_lambdas(Binder *binder, const Scope *scope, const Node *call);

/* The variable that the name starts with, or NULL. */
const Expr *find_lambda_variable(const Scope *scope, const Name *name);

/* Takes out of `columns`, from `first` on, what the star's EXCEPT names (bind_except.c). */
MUST_CHECK Status exclude_columns(Binder *binder, const Scope *scope, const Node *star,
                                  NamedColumns *columns, uint32_t first);

/* The column that a name starts with, and how many of its parts that takes; NULL if there is none.
 */
const Expr *match_column(const NamedColumns *columns, const Name *name, uint32_t *parts_used);

/* bind_subquery.c */
MUST_CHECK const Expr *bind_subquery(Binder *binder, const Scope *scope, const Node *node);
Subquery *find_subquery(const Binder *binder, const Expr *expr);

/* Binds a relation that can name the columns of `outer`, and records those in `subquery`. */
MUST_CHECK Status bind_dependent(Binder *binder, const Scope *outer, const Relation *relation,
                                 Subquery *subquery, Bound *out);

/* What a subquery sees in the place of a value of the query around it. */
MUST_CHECK const Expr *correlate(Binder *binder, Subquery *subquery, const Expr *outer_value,
                                 const char *name);

/* Shows `visit` each value of the outer query that the subquery is tested against or names. */
MUST_CHECK Status subquery_visit_outer(Subquery *subquery, ExprVisitor visit, void *state);

typedef struct {
    Binder *binder;
    Plan **plan;
} Attachment;

/* attach_subqueries as an ExprVisitor, with an Attachment. */
MUST_CHECK Status attach_at(const Expr **place, void *state);

/* bind_with.c */
CommonTableScope *find_common_table(const Binder *binder, const Name *name);
MUST_CHECK Status bind_common_table(Binder *binder, CommonTableScope *scope, Bound *out);

/* bind_grouping.c */
MUST_CHECK const Expr *bind_aggregate(Binder *binder, const Scope *scope, const Node *call);

/* As bind_arguments, but count(*) has none. */
MUST_CHECK Status bind_aggregate_arguments(Binder *binder, const Scope *scope, const Node *call,
                                           ExprList *out);

/* `sum(x)` */
MUST_CHECK const char *call_name(Binder *binder, const Node *call, const ExprList *arguments);

/* Gives the call's column. */
MUST_CHECK const Expr *grouping_add_call(Binder *binder, Grouping *grouping, AggregateCall call,
                                         const char *name);

/* These give the key's place, which the first gives as -1 if it is none. */
int32_t grouping_find_key(const Grouping *grouping, const Expr *key);
MUST_CHECK Status grouping_add_key(Binder *binder, Grouping *grouping, const Expr *key,
                                   uint32_t *place);
MUST_CHECK Status bind_grouping_key(Binder *binder, const KeyBinder *keys, const Node *node,
                                    uint32_t *place);

MUST_CHECK Status bind_group_by(Binder *binder, const KeyBinder *keys, const NodeList *nodes);
bool grouping_is_used_by(const Grouping *grouping, const Expr *expr);
MUST_CHECK Plan *grouping_plan(Binder *binder, Grouping *grouping, Plan *input);

/* Restates an expression over the results of grouping_plan. */
MUST_CHECK const Expr *grouping_lift(Binder *binder, const Grouping *grouping, const Expr *expr);

/* bind_grouping_sets.c */
bool is_grouping_sets(const Node *node);
bool is_grouping_test(const Node *node);
MUST_CHECK Status bind_grouping_sets(Binder *binder, const KeyBinder *keys, const NodeList *groups);
MUST_CHECK const Expr *bind_grouping_test(Binder *binder, const Scope *scope, const Node *call);
MUST_CHECK const Expr *answer_grouping_test(ExprContext *context, const Grouping *grouping,
                                            const GroupingTest *test);

/* Turns the input, keys and key columns of a plain aggregation into those for all sets. */
MUST_CHECK Status join_grouping_sets(Planner *planner, const Grouping *grouping, Plan **input,
                                     ExprList *keys, ExprList *outputs);

/* bind_window.c */
MUST_CHECK const Expr *bind_window_call(Binder *binder, const Scope *scope, const Node *call);

/* Adds a window with one call, and gives its column. */
MUST_CHECK const Expr *windows_add(Binder *binder, Windows *windows, Window window,
                                   const char *name);
MUST_CHECK Status windows_plan(Binder *binder, Windows *windows, Plan **plan);

/* bind_time_window.c */
bool is_time_window(const Node *node);
MUST_CHECK const Expr *bind_time_window(Binder *binder, const Scope *scope, const Node *call);
MUST_CHECK Status time_window_plan(Binder *binder, const TimeWindow *window,
                                   const Grouping *grouping, Plan **plan);

/* bind_generator.c */
bool is_generator(const Node *node);
MUST_CHECK Status bind_generator(Binder *binder, const Scope *scope, const Node *call,
                                 Generated *out);
MUST_CHECK Status generator_plan(Binder *binder, const Generated *generated, Plan **plan);
MUST_CHECK Status bind_generator_table(Binder *binder, const Node *call, Bound *out);

/* bind_pivot.c */
MUST_CHECK Status bind_pivot(Binder *binder, const Relation *relation, Bound *out);
MUST_CHECK Status bind_unpivot(Binder *binder, const Relation *relation, Bound *out);

/* bind_order.c */

/* The word ALL, with nothing else. */
bool is_word_all(const NodeList *nodes);

/* A whole number, which in GROUP BY and ORDER BY is the position of one of `items`. */
bool is_ordinal(const Node *node);
MUST_CHECK const Expr *item_at(Binder *binder, const NamedColumns *items, const Node *ordinal,
                               ErrorClass error_class);

/* Passes a NULL value on. */
MUST_CHECK Status append_sort_key(Binder *binder, SortKeyList *keys, const SortItem *item,
                                  const Expr *value);
MUST_CHECK Status bind_sort_keys(Binder *binder, const Scope *scope, const NamedColumns *items,
                                 const Relation *order, SortKeyList *out);
MUST_CHECK Status add_sort(Binder *binder, Plan **plan, SortKeyList keys);
MUST_CHECK Status bind_order(Binder *binder, const Relation *order, Bound *out);

/* Refuses a type whose values cannot be told apart, for `purpose`: "DISTINCT". */
MUST_CHECK Status check_comparable(Binder *binder, const Expr *value, const char *purpose);

/* The distinct rows of a plan; its outputs get new ids, in the same order. */
MUST_CHECK Plan *bind_distinct(Binder *binder, Plan *input);

/* Binds the arguments of a call, with `*` spelled out. */
MUST_CHECK Status bind_arguments(Binder *binder, const Scope *scope, const Node *call,
                                 ExprList *out);

/* The same with no `*`, and with the name before each `=>`, or NULL. */
MUST_CHECK Status bind_named_values(Binder *binder, const Scope *scope, const Node *call,
                                    ExprList *values, NameList *names);

/* A SELECT with the ORDER BY of `order`, which may be NULL (bind_select.c). */
MUST_CHECK Status bind_select(Binder *binder, const Relation *select, const Relation *order,
                              Bound *out);

/* bind_set.c */
MUST_CHECK Status bind_set_operation(Binder *binder, const Relation *relation, Bound *out);

/* The same of sides that are bound. Its outputs are exactly its columns. */
MUST_CHECK Plan *bind_set_of(Binder *binder, const Relation *relation, Plan *left, Plan *right);

/* The type that each column of the two widens to. */
MUST_CHECK const Type **set_operation_types(Binder *binder, const Relation *relation,
                                            const Plan *left, const Plan *right);

/* The plan with its columns cast to `types`, and if `from_left` is given, that as one more. */
MUST_CHECK Plan *conform_plan(Planner *planner, Plan *plan, const Type *const *types,
                              const Expr *from_left);

MUST_CHECK Status bind_join(Binder *binder, const Relation *relation, Bound *out);
MUST_CHECK Status bind_table_function(Binder *binder, const Node *call, Bound *out);

/* table_changes.c */
MUST_CHECK Plan *plan_table_changes(Binder *binder, const TableArguments *arguments);
MUST_CHECK Plan *plan_table_changes_by_path(Binder *binder, const TableArguments *arguments);
MUST_CHECK Plan *plan_table_diff(Binder *binder, const TableArguments *arguments);

/* A plan whose outputs are exactly the visible columns. */
MUST_CHECK Plan *bound_output(Binder *binder, const Bound *bound);

#endif
