/* view.h: refreshes a materialized view from the changes of its table.
 *
 * That is done for a query of filters and projections, with at most one GROUP BY of sums, counts
 * and averages among them. The query runs over the rows that were added, and over those that were
 * removed; the difference of the two results is applied to the view's rows. */
#ifndef SILT_COMMAND_STREAM_VIEW_H
#define SILT_COMMAND_STREAM_VIEW_H

#include "command/stream/keyed_state.h"

/* One binding of such a query. */
typedef struct {
    Plan *root;
    Plan **groups; /* The place of the aggregate; NULL if there is none. */
    const Snapshot *table;
} ViewPlan;

/* The rows that a view gains and loses, under the query's columns. `lost` is NULL if it surely
 * loses none. A row may be among both. */
typedef struct {
    Plan *gained, *lost;
} RowChanges;

/* For a statement that would change the rows or columns of `table`, which may be NULL (view.c). */
MUST_CHECK Status check_is_no_view(Command *command, const Snapshot *table, const Name *name);

/* view_plan.c */

/* Gives NULL if the plan is of that kind, and else why not. */
const char *view_plan_analyze(Plan *root, ViewPlan *out);

/* Binds the query anew. `files` stand for those of `table`, unless they are NULL. */
MUST_CHECK Status view_plan_bind(Flow *flow, const Snapshot *table, const ChangedFileList *files,
                                 ViewPlan **out);

/* The rows that the table has gained and lost since a version. A row may be among both. */
MUST_CHECK Status find_changed_files(Flow *flow, const Snapshot *table, int64_t since,
                                     ChangedFileList *added, ChangedFileList *removed);

/* view_groups.c */

bool aggregate_can_follow_changes(const AggregateCall *call);

/* Brings the sums that the state keeps for each group up to date. `removed` may be NULL. */
MUST_CHECK Status change_groups(Flow *flow, ViewPlan *added, ViewPlan *removed, RowChanges *out);

/* Groups by the first columns, and sums each of the others, in its own type. */
MUST_CHECK Plan *plan_sums(Planner *planner, Plan *rows, uint32_t key_count);

/* view_rows.c */

/* Writes the changes, whose columns are the table's, but does not commit. */
MUST_CHECK Status write_row_changes(Flow *flow, Write *write, RowChanges changes);

#endif
