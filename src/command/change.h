/* change.h: what UPDATE, DELETE and MERGE share.
 *
 * Each of them is a plan of candidate rows and a list of clauses. The first clause whose condition
 * holds takes a row, and says what becomes of it. */
#ifndef SILT_COMMAND_CHANGE_H
#define SILT_COMMAND_CHANGE_H

#include "command/write.h"
#include "exec/changes.h"

typedef struct {
    Write write;
    Plan *scan;
    const Expr **old_values; /* The scan's columns, the extra ones included. */
    Bound rows;              /* At first the scan; in the end, the candidates. */
} Target;

typedef struct {
    Effect effect;
    const Expr *condition; /* NULL takes every row. */
    const Expr *
        *values; /* Per column. NULL stands for the old value, or in an insert, the default. */
} Clause;

typedef LIST(Clause) ClauseList;

MUST_CHECK Status target_open(Command *command, const Statement *statement, const char *operation,
                              Target *out);

/* The same for a write that has begun. */
MUST_CHECK Status target_of_write(const Write *write, const Statement *statement, Target *out);

/* Gives the target a new scan, under the schema that its write has adopted. The new columns get no
 * names, as the statement was written for the table as it was. */
MUST_CHECK Status target_rescan(Target *target);

/* Rows that no clause takes are left alone. `allows_repeats`, `key` and `removal` of `out` are the
 * caller's. */
MUST_CHECK Status target_change(Target *target, const ClauseList *clauses, Change *out);

/* Removes the files of the partitions for which `predicate` is true. It names only partition
 * columns, by their positions, and cannot fail. */
MUST_CHECK Status remove_partitions(Write *write, const Expr *predicate, Removal *removal);

/* Whether partition values alone decide a condition on the target, with no error. */
bool target_is_partition_predicate(const Target *target, const Expr *condition);

/* Binds a WHERE of that kind, and gives a byte for each file that tells whether it meets it. If
 * `where` is NULL, so are both results. */
MUST_CHECK Status target_choose_partitions(Target *target, const Node *where,
                                           const Expr **condition, const uint8_t **chosen);

/* Whether it depends on nothing else, such as chance, a subquery or `_metadata`. */
bool target_columns_decide(const Target *target, const Expr *condition);

/* For the history: a JSON array of the condition's text, or an empty one if it is NULL. */
MUST_CHECK const char *spell_predicate(Write *write, const Expr *condition);

/* A MERGE whose source, unless it is NULL, is bound already (merge.c). */
MUST_CHECK Status merge_bound_source(Command *command, const Statement *statement,
                                     const Bound *source);

/* Overwriting (overwrite.c) */

/* After write_rows: removes the old files of the partitions that pass all `matches`, which are over
 * the positions of the schema; in the dynamic mode, of the partitions that were written. */
MUST_CHECK Status overwrite_partitions(Write *write, const ExprList *matches);

/* The test for those partitions, over the positions of the schema. */
MUST_CHECK const Expr *overwritten_partitions(Write *write, const ExprList *matches);

/* Like write_rows, but the rows take the place of those that meet the statement's condition. */
MUST_CHECK Status replace_where(Write *write, const Statement *statement, Plan *plan,
                                const Expr *const *values);

/* Assignments (assignments.c) */

/* The name on the left of an assignment, without the target's own. */
NameList assigned_path(const Target *target, const Name *name);

/* The new value of each column of the target that `assignments` set, or set a field of. Unless
 * `is_insert`, the fields that they leave out keep their values. */
MUST_CHECK const Expr **bind_assignments(Target *target, const Scope *scope,
                                         const AssignmentList *assignments, bool is_insert);

Status fail_unknown_field(Write *write, const Type *type, const char *name, int32_t position);

#endif
