/* show_streams.c: SHOW STREAMS. It reads the state that each flow has committed, so it needs no
 * word from the process that runs the flow. */
#include "command/catalog_names.h"
#include "command/result.h"
#include "command/stream/flow.h"
#include "delta/history.h"
#include "delta/log_entry.h"

/* How far a flow is behind its Delta sources now. */
typedef struct {
    int64_t versions;
    int64_t millis; /* The age of the oldest commit that it has yet to read. */
    bool has_table;
    bool is_unknown; /* A source cannot be read. */
} Lag;

typedef struct {
    const char *name;
    const Json *state; /* NULL before its first batch. */
    int64_t batch;
} FlowFigures;

typedef LIST(FlowFigures) FlowFigureList;

/* ABSENT unless it is a count that can be reckoned with. */
static int64_t count_of(const Json *json)
{
    int64_t count;
    return json_as_integer(json, &count) && count >= 0 && count < INT64_MAX / 1000 ? count : ABSENT;
}

/* Not through the binder, which would give a second look the same version. */
static Status open_latest(Command *command, const char *folder, const Snapshot **out)
{
    return snapshot_open(command->runtime, command->binder.environment->snapshots, folder,
                         (AsOf){0}, command->arena, out, command->error);
}

static Status measure_source(Command *command, Text folder, int64_t next_version, Lag *lag)
{
    const char *path = arena_text(command->arena, folder, command->error);
    const Snapshot *source;
    NEED(path);
    TRY(open_latest(command, path, &source));
    if (next_version > source->version) return STATUS_OK;
    CommitTime commit = {next_version};
    TRY(history_commit_time(source, &commit, command->arena, command->error));
    lag->versions += source->version + 1 - next_version;
    lag->millis =
        MAX(lag->millis, command->runtime->statement_micros / 1000 - MAX(commit.millis, 0));
    return STATUS_OK;
}

/* The flow has yet to read what follows `version`, and unless `is_read`, that one too. */
static Status add_source(Command *command, const Json *folder, const Json *version, bool is_read,
                         Lag *lag)
{
    Text text;
    if (!json_as_text(folder, &text) || count_of(version) == ABSENT) return STATUS_OK;
    lag->has_table = true;
    if (measure_source(command, text, count_of(version) + is_read, lag) == STATUS_OK)
        return STATUS_OK;
    lag->is_unknown = true;
    return error_is_in_file(command->error) ? STATUS_OK : STATUS_FAILED;
}

static const Json *first_of(const Json *state, const char *key)
{
    const Json *array = json_member(state, key);
    return array && array->kind == JSON_ARRAY ? array->first : NULL;
}

static Status measure_lag(Command *command, const Json *state, Lag *out)
{
    *out = (Lag){0};
    for (const Json *source = first_of(state, "sources"); source; source = source->next) {
        TRY(add_source(command, json_member(source, "folder"), json_member(source, "version"),
                       false, out));
    }
    /* A materialized view has these. */
    const Json *folder = first_of(state, "folders"), *version = first_of(state, "versions");
    for (; folder && version; folder = folder->next, version = version->next) {
        TRY(add_source(command, folder, version, true, out));
    }
    return STATUS_OK;
}

static Status show_flow(Command *command, const FlowFigures *flow, Result *result)
{
    const Json *state = flow->state;
    Lag lag;
    TRY(measure_lag(command, state, &lag));
    const int64_t rows = count_of(json_member(state, "rows"));
    const int64_t time = count_of(json_member(state, "time"));
    const int64_t earlier_time = count_of(json_member(state, "earlierTime"));
    const int64_t backlog = count_of(json_member(state, "backlog"));
    const bool has_rate = rows != ABSENT && time != ABSENT && earlier_time != ABSENT;
    int64_t watermark = INT64_MIN;
    json_as_integer(json_member(state, "watermark"), &watermark);

    result_integer(result, flow->batch);
    result_integer(result, state ? count_of(json_member(state, "totalRows")) : 0);
    result_integer(result, rows);
    result_integer(result, has_rate ? rows * 1000 / MAX(time - earlier_time, 1) : ABSENT);
    result_integer(result, time == ABSENT ? ABSENT : time * 1000);
    result_integer(result, lag.is_unknown || !state ? ABSENT : MAX(lag.versions, backlog));
    result_integer(result, lag.is_unknown || !lag.has_table ? ABSENT : lag.millis);
    result_integer(result, watermark == INT64_MIN ? ABSENT : watermark);
    return STATUS_OK;
}

static Status read_flows(Command *command, const Snapshot *table, FlowFigureList *out)
{
    NameList names;
    *out = (FlowFigureList){0};
    TRY(flow_names(&table->metadata, command->arena, &names, command->error));
    if (flow_state_version(table, COPY_FLOW))
        TRY(LIST_APPEND(command->arena, command->error, &names, COPY_FLOW));
    for (uint32_t i = 0; i < names.count; i++) {
        FlowFigures flow = {names.items[i]};
        TRY(flow_state_read(table, flow.name, command->arena, &flow.state, &flow.batch,
                            command->error));
        TRY(LIST_APPEND(command->arena, command->error, out, flow));
    }
    return STATUS_OK;
}

/* A state goes as soon as the next batch has committed, so a busy table may need another look. */
static Status read_table(Command *command, const char *folder, const Snapshot **table,
                         FlowFigureList *out)
{
    for (int64_t tried_version = -1;; tried_version = (*table)->version) {
        TRY(open_latest(command, folder, table));
        if (read_flows(command, *table, out) == STATUS_OK) return STATUS_OK;
        if (command->error->error_class != ERROR_PATH_NOT_FOUND ||
            (*table)->version == tried_version)
            return STATUS_FAILED;
        TRY(runtime_check_canceled(command->runtime, command->error));
    }
}

static Status show_table(Command *command, const CatalogEntry *entry, Result *result)
{
    const Snapshot *table;
    FlowFigureList flows;
    if (read_table(command, entry->location, &table, &flows) != STATUS_OK) {
        if (!error_is_in_file(command->error)) return STATUS_FAILED;
        runtime_warn(command->runtime, "`%s` is left out: %s", entry->name,
                     command->error->message);
        return STATUS_OK;
    }
    const char *kind = properties_get(&table->metadata.configuration, KIND_PROPERTY);
    for (uint32_t i = 0; i < flows.count; i++) {
        result_string(result, entry->name);
        result_string(result, flows.items[i].name);
        result_string(result, kind ? kind : "TABLE");
        TRY(show_flow(command, &flows.items[i], result));
    }
    return STATUS_OK;
}

Status command_show_streams(Command *command, const Statement *statement)
{
    CatalogEntry database;
    EntryList entries;
    TRY(find_database(command, &statement->name, true, &database));
    TRY(catalog_list(command_catalog(command), database.database, command->arena, &entries,
                     command->error));
    Result result = result_begin(
        command, "table_name STRING, flow STRING, kind STRING, num_batches BIGINT, total_rows "
                 "BIGINT, last_rows BIGINT, rows_per_second BIGINT, last_batch_at TIMESTAMP, lag "
                 "BIGINT, lag_millis BIGINT, watermark TIMESTAMP");
    for (uint32_t i = 0; i < entries.count; i++) {
        const CatalogEntry *entry = &entries.items[i];
        if (entry_is_table(entry) && !entry->format &&
            show_pattern_matches(statement->pattern, entry->name))
            TRY(show_table(command, entry, &result));
    }
    return result_finish(&result);
}
