/* bind_internal.h: what the files of the binder share. */
#ifndef SILT_PLAN_BIND_INTERNAL_H
#define SILT_PLAN_BIND_INTERNAL_H

#include "plan/bind.h"

/* The aggregation of one SELECT. While its clauses are bound, each aggregate call becomes one of
 * `call_columns`; afterward, grouping_lift turns what equals a key into one of `key_columns`. */
struct Grouping {
    ExprList keys;
    ExprList key_columns;
    AggregateCallList calls;
    ExprList call_columns;
};

/* A subquery in an expression, waiting to be joined to the plan that evaluates that expression. */
struct Subquery {
    const Expr *column;
    Plan *plan; /* NULL once it is joined. */
    Join join;

    /* Of a correlated one: what it names of the outer query, and the columns that stand for that.
     */
    ExprList outer_values;
    ExprList stand_ins;
    bool is_filter; /* Rows are dropped unless it is true, so NULL and false are alike. */
};

/* A table that WITH defines, and through `outer`, those that it can see. */
struct CommonTableScope {
    CommonTableScope *outer;
    const CommonTable *table;
    Plan *unused;       /* Bound to check it, and kept for the first use. */
    SharedRows *shared; /* If it must be computed only once. */
};

/* Counts a level of recursion; the caller lowers `depth` again. */
MUST_CHECK Status binder_descend(Binder *binder, int32_t position);

MUST_CHECK Status bind_add_column(Binder *binder, NamedColumns *columns, NamedColumn column);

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

/* bind_subquery.c */
MUST_CHECK const Expr *bind_subquery(Binder *binder, const Scope *scope, const Node *node);
Subquery *find_subquery(const Binder *binder, const Expr *expr);

/* correlation.c */

/* What the open subquery sees in the place of a column of the outer query. */
MUST_CHECK const Expr *correlate(Binder *binder, const Expr *outer_value, const char *name);

/* Moves what depends on the outer query from the subquery's plan into its join. */
MUST_CHECK Status decorrelate(Binder *binder, Subquery *subquery);

MUST_CHECK Status attach_correlated(Planner *planner, Plan **plan, const Subquery *subquery);

/* bind_grouping.c */
MUST_CHECK const Expr *bind_aggregate(Binder *binder, const Scope *scope, const Node *call);
MUST_CHECK Status grouping_add_key(Binder *binder, Grouping *grouping, const Expr *key);
bool grouping_is_used_by(const Grouping *grouping, const Expr *expr);
MUST_CHECK const Expr *grouping_lift(Binder *binder, const Grouping *grouping, const Expr *expr);
MUST_CHECK Plan *grouping_plan(Binder *binder, const Grouping *grouping, Plan *input);

/* Refuses a type whose values cannot be told apart, for `purpose`: "DISTINCT". */
MUST_CHECK Status check_comparable(Binder *binder, const Expr *value, const char *purpose);

/* The distinct rows of a plan; its outputs get new ids, in the same order. */
MUST_CHECK Plan *bind_distinct(Binder *binder, Plan *input);

/* Binds the arguments of a call, with `*` spelled out. */
MUST_CHECK Status bind_arguments(Binder *binder, const Scope *scope, const Node *call,
                                 ExprList *out);

/* A SELECT with the ORDER BY of `order`, which may be NULL (bind_select.c). */
MUST_CHECK Status bind_select(Binder *binder, const Relation *select, const Relation *order,
                              Bound *out);
MUST_CHECK Status bind_order(Binder *binder, const Relation *order, Bound *out);

MUST_CHECK Status bind_join(Binder *binder, const Relation *relation, Bound *out);
MUST_CHECK Status bind_set_operation(Binder *binder, const Relation *relation, Bound *out);
MUST_CHECK Status bind_table_function(Binder *binder, const Node *call, Bound *out);

/* table_changes.c */
MUST_CHECK Plan *plan_table_changes(Binder *binder, const TableArguments *arguments);
MUST_CHECK Plan *plan_table_changes_by_path(Binder *binder, const TableArguments *arguments);
MUST_CHECK Plan *plan_table_diff(Binder *binder, const TableArguments *arguments);

/* A plan whose outputs are exactly the visible columns. */
MUST_CHECK Plan *bound_output(Binder *binder, const Bound *bound);

#endif
