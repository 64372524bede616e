/* flow.h: one batch of a flow, which is a statement that is kept with a table and writes to it
 * again and again, each time what is new.
 *
 * A batch is one commit. Before it, the flow's whole state goes into a new file; the commit's `txn`
 * action names that file. So the rows and the position in their source land together or not at all,
 * and of two runners that start from one state, only one can commit. */
#ifndef SILT_COMMAND_STREAM_FLOW_H
#define SILT_COMMAND_STREAM_FLOW_H

#include "command/write.h"
#include "format/json/json.h"
#include "sql/ast_stream.h"

/* The flow that a table's own definition makes, and the one that holds what COPY INTO has loaded.
 */
#define MAIN_FLOW "main"
#define COPY_FLOW "copy_into"

/* Before a flow's name: the table property with its definition, and the application of its `txn`.
 */
#define FLOW_PROPERTY_PREFIX "silt.flow."

typedef struct {
    const Statement *statement; /* NULL if there is none. */
    const char *database;
    const char *time_zone; /* NULL for UTC. */
    bool is_new;           /* The table does not have it yet. */
} FlowDefinition;

/* A count that goes into the commit's metrics. */
typedef struct {
    const char *name;
    atomic_uint_fast64_t *count;
} Tally;

/* Where one STREAM of a flow stands. */
typedef struct {
    Flow *flow;
    const Relation *relation;
    const Json *before; /* An object; NULL at the start. */
    Buffer *after;      /* An open object, which the source gives its members. */
} Cursor;

typedef struct {
    const Expr *time; /* The column; NULL if the flow has no watermark. */
    int64_t delay;
    int64_t before, after; /* In microseconds, as of the batch's start and end; or INT64_MIN. */
} Watermark;

struct Flow {
    Command *command;
    Planner *planner;
    const char *name;
    void *context; /* From the request. */
    FlowDefinition definition;
    FlowDefinition table_definition; /* The same for the main flow. */
    CatalogEntry entry;
    const char *path_name[2]; /* The parts of flow_table_name. */
    const Snapshot *table;    /* NULL if this batch creates it. */
    bool is_full;             /* This batch replaces the table, and starts afresh. */

    /* No batch is written: each source only checks that it could start afresh without loss. */
    bool is_checking;

    /* The state (flow_state.c) */
    const Json *before; /* NULL at the start. */
    int64_t batch;      /* This one's number, from 1. */
    int64_t version;    /* For the `txn`: the batch, and then random bits. */
    Properties after;   /* Members, as JSON. */
    NameList files;     /* Those that the new state refers to. */

    uint32_t file_count;    /* Of the names given out. */
    uint32_t row_set_count; /* See state_rows.h. */

    /* What the sources say */
    bool takes_streams;         /* STREAM may stand in what is being bound. */
    const Source *given_source; /* COPY INTO's. */
    LIST(Cursor *) cursors;
    bool has_news;    /* A position has moved, so the batch must commit. */
    bool has_more;    /* It has left something for the next. */
    uint64_t backlog; /* How much: files, versions or records. */

    Watermark watermark;
    LIST(Tally) tallies;
    const char *method; /* For the user: "append", "incremental", "full". */
    const char *reason; /* Why a view was computed in full; may be NULL. */
    uint64_t row_count; /* Written, changed or deleted. */
    bool counts_rows;
    int64_t start_nanos;
    bool has_committed;
};

/* Does a flow's own part of a batch: binds its rows, and unless flow_is_idle, writes and commits
 * them, from flow_begin_write to write_commit. */
typedef Status FlowWork(Flow *flow);
FlowWork append_rows, merge_rows, apply_changes, refresh_view;

/* Running batches (batch.c) */

typedef struct {
    Name table;
    const char *flow;
    const Statement *given; /* A definition to take in place of the one that is kept, or NULL. */
    FlowWork *work;         /* For a `given` one that is not to be kept; else NULL. */
    void *context;          /* For that work. */
    bool is_full, is_checking;
} FlowRequest;

typedef struct {
    uint64_t batch_count, row_count;
    const char *method; /* NULL if the flow has nothing to run. */
    const char *reason;
    NameList flows; /* All that the table has. */
} FlowOutcome;

/* What a pipeline allows the flows of one statement in a round, and what they have made of it. */
struct Turn {
    int64_t deadline_nanos; /* After it, a batch that commits is its flow's last. */
    bool is_repeat;         /* The table has had the definition; the one that it keeps counts. */
    uint64_t batch_count, row_count, total_rows, backlog;
    bool has_more;
};

/* Runs batches until the flow has caught up, or its turn is over. A batch that loses to another
 * writer is run again. */
MUST_CHECK Status flow_run(Command *command, const FlowRequest *request, FlowOutcome *out);

/* Gives one batch to work that commits nothing, inside the statement itself. */
MUST_CHECK Status flow_try(Command *command, const FlowRequest *request);

/* Whether, with its sources bound, the batch has no reason to commit. */
bool flow_is_idle(const Flow *flow);

/* If the batch creates or replaces the table, that has the declared columns, or else those of
 * `rows`, which may be NULL. */
MUST_CHECK Status flow_begin_write(Flow *flow, const Plan *rows, const char *operation, Write *out);

/* Its table by its folder, which stays right when the table is renamed. */
Name flow_table_name(Flow *flow);

/* After a failure: whether another runner has committed this batch, and so may have tidied away the
 * state that it was reading. */
bool flow_was_overtaken(const Flow *flow);

/* For write.c. The first gives the metadata that a write must set, or NULL if none. */
MUST_CHECK Status flow_amend_metadata(Flow *flow, const Metadata **metadata);
MUST_CHECK Status flow_before_commit(Flow *flow, Write *write);

/* For work whose rows are not just those in the new files. */
static inline void flow_set_row_count(Flow *flow, uint64_t count)
{
    flow->row_count = count;
    flow->counts_rows = true;
}

MUST_CHECK atomic_uint_fast64_t *flow_tally(Flow *flow, const char *name);

/* Definitions (flow_definition.c) */

bool is_materialized_view(const Metadata *metadata);

/* As a flow is known: in lower case, with `_` for all but ASCII letters and digits. */
MUST_CHECK const char *flow_name_of(Command *command, const char *written);

/* The main flow first, if the table has one. The names go into `arena`. */
MUST_CHECK Status flow_names(const Metadata *metadata, Arena *arena, NameList *out, Error *error);

/* `metadata` may be NULL. `given`, unless it is NULL or says the same, takes the kept one's place.
 */
MUST_CHECK Status flow_definition_find(Command *command, const Metadata *metadata, const char *name,
                                       const Statement *given, FlowDefinition *out);
MUST_CHECK Status flow_definition_keep(Command *command, const char *name,
                                       const FlowDefinition *definition, Properties *configuration);

/* The state (flow_state.c) */

/* The last committed state of a flow, or NULL if it has none in this generation of the table.
 * `*batch` is the number of its last batch in any generation. */
MUST_CHECK Status flow_state_read(const Snapshot *table, const char *flow, Arena *arena,
                                  const Json **out, int64_t *batch, Error *error);

/* The version of its `txn`, or 0. */
int64_t flow_state_version(const Snapshot *table, const char *flow);

/* For a table that replaces `table`: voids the state of every flow that has written to that. */
MUST_CHECK Status flow_states_void(const Snapshot *table, Properties *configuration, Arena *arena,
                                   Error *error);

/* Whether any flow has committed a batch between the two versions. `earlier` may be NULL. */
bool flow_ran_between(const Snapshot *earlier, const Snapshot *later);

MUST_CHECK Status flow_state_open(Flow *flow);

/* Starts the new state over, as if there had been no old one. */
void flow_state_forget(Flow *flow);

/* A member of the new state. Nothing carries over from the old one unless it is set again. */
MUST_CHECK Status flow_state_set(Flow *flow, const char *key, const char *json);

/* Names a new file of the state. It must be written before the commit. */
MUST_CHECK const char *flow_file_add(Flow *flow, const char *extension);

/* Keeps a file of the old state, whose name is a JSON string. Any other goes after the commit. */
MUST_CHECK const char *flow_file_keep(Flow *flow, const Json *name);
MUST_CHECK const char *flow_file_name(Flow *flow, const Json *name);
MUST_CHECK const char *flow_file_path(const Flow *flow, const char *name);

MUST_CHECK Status flow_state_write(Flow *flow, Write *write);
void flow_state_tidy(Flow *flow);

/* ERROR_INVALID_STREAM_STATE, for a state that lacks `what`. */
Status flow_state_fail(const Flow *flow, const char *what);

/* Adds the hint that REFRESH FULL starts over, and fails. */
Status flow_fail_for_good(const Flow *flow);

/* Queries (flow_query.c) */

/* The rows of this batch, which have met the table's expectations, under exactly their columns.
 * Nothing has run if flow_is_idle. Unless `is_per_batch`, what would give other rows for other
 * batches is refused. */
MUST_CHECK Status flow_bind_rows(Flow *flow, const Relation *relation, bool is_per_batch,
                                 Bound *out);

/* Counts, drops or fails on the rows that do not meet them. */
MUST_CHECK Status flow_apply_expectations(Flow *flow, Bound *rows);

typedef enum { UNKNOWN_COLUMNS_ADD, UNKNOWN_COLUMNS_IGNORE, UNKNOWN_COLUMNS_FAIL } UnknownColumns;

/* Gives the values for write_rows (append.c). */
MUST_CHECK const Expr **match_by_name(Write *write, const Plan *rows, UnknownColumns unknown);

/* A table that a flow defines grows to hold new columns, unless it has declared its own. */
UnknownColumns flow_unknown_columns(const Flow *flow);

/* Writes `rows` by that rule. */
MUST_CHECK Status flow_write_rows(Flow *flow, Write *write, Plan *rows);

/* Environment.bind_stream */
MUST_CHECK Status flow_bind_stream(Binder *binder, const Relation *relation, Bound *out);

/* Sources. Each binds what is new since `cursor->before`, and says how far that goes. */

typedef Status StreamSource(Cursor *cursor, Bound *out);
StreamSource stream_table, stream_files, stream_rate;

/* Notes what the stream reads, and refuses a state from another source. */
MUST_CHECK Status cursor_claim(Cursor *cursor, const char *source);

/* The named arguments of its function, and what follows WITH. Any before those are `unnamed`. */
MUST_CHECK Status cursor_options(Cursor *cursor, NameList *unnamed, Properties *out);

#endif
