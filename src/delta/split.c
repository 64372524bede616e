#include "delta/split.h"

#include "delta/statistics.h"
#include "delta/transaction_state.h"

#include <inttypes.h>

#define SPLIT_KEY "siltSplit"
#define OUTCOME_KEY "siltOutcome"

enum { FORMAT_VERSION = 1 };

typedef struct {
    const char *folder;
    int64_t version;
    Text table_id;
} Header;

static void write_header(const char *key, const Snapshot *snapshot, Buffer *out)
{
    action_begin(key, out);
    json_begin_object(out);
    json_put_integer(out, "formatVersion", FORMAT_VERSION);
    json_put_string(out, "folder", snapshot->folder);
    json_put_integer(out, "version", snapshot->version);
    json_put_string(out, "tableId", snapshot->metadata.id);
    json_end_object(out);
    action_end(out);
}

static Status read_header(const char *key, Text text, Arena *arena, Header *out, Error *error)
{
    const char *end = text.length ? memchr(text.data, '\n', text.length) : NULL;
    const Json *line = end ? json_parse((Text){text.data, end - text.data}, arena, error) : NULL;
    const Json *json = json_member(line, key);
    int64_t format;
    Text folder;
    if (!json_as_integer(json_member(json, "formatVersion"), &format) || format != FORMAT_VERSION ||
        !json_as_text(json_member(json, "folder"), &folder) ||
        !json_as_integer(json_member(json, "version"), &out->version) || out->version < 0 ||
        !json_as_text(json_member(json, "tableId"), &out->table_id)) {
        return FAIL(error, ERROR_INVALID_SPLIT, "this is no %s of this release of silt",
                    strcmp(key, SPLIT_KEY) == 0 ? "split" : "outcome of RUN SPLIT");
    }
    NEED(out->folder = arena_text(arena, folder, error));
    return STATUS_OK;
}

static void write_record(const char *name, Text json, Buffer *out)
{
    action_begin(name, out);
    json_write_raw(out, json);
    action_end(out);
}

Status split_write(const Snapshot *snapshot, const FileActionList *files, bool keeps_bounds,
                   Arena *scratch, Buffer *out, Error *error)
{
    write_header(SPLIT_KEY, snapshot, out);
    write_record("protocol", snapshot->protocol_json, out);
    write_record("metaData", snapshot->metadata_json, out);
    log_entry_write(&(LogEntry){.domains = snapshot->domains}, out);
    const Text *statistics = NULL;
    if (keeps_bounds) {
        NEED(statistics =
                 statistics_as_json(snapshot->runtime, &snapshot->metadata, files, scratch, error));
    }
    for (uint32_t i = 0; i < files->count; i++) {
        FileAction add = *files->items[i];
        add.stats = statistics ? statistics[i] : (Text){0};
        if (!statistics && add.record_count != ABSENT) {
            const char *count =
                arena_printf(scratch, error, "{\"numRecords\":%" PRId64 "}", add.record_count);
            NEED(count);
            add.stats = text_of(count);
        }
        file_action_write(&add, out);
    }
    return buffer_check(out, error);
}

Status split_open(Runtime *runtime, Text split, Arena *arena, const Snapshot **out, Error *error)
{
    Header header;
    TRY(read_header(SPLIT_KEY, split, arena, &header, error));
    return snapshot_of_actions(runtime, header.folder, header.version, split, arena, out, error);
}

Status outcome_write(Transaction *transaction, Buffer *out, Error *error)
{
    if (transaction->sets_metadata || transaction->sets_protocol) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "a write on a split cannot change the table's definition, as schema evolution "
                    "and identity columns do");
    }
    write_header(OUTCOME_KEY, transaction->snapshot, out);
    commit_content_draft(transaction, out);
    TRY(buffer_check(out, error));
    transaction_keep_files(transaction);
    return STATUS_OK;
}

Status outcome_open_table(Runtime *runtime, Text outcome, Arena *arena, const Snapshot **out,
                          Error *error)
{
    Header header;
    TRY(read_header(OUTCOME_KEY, outcome, arena, &header, error));
    return snapshot_open(runtime, NULL, header.folder, (AsOf){AS_OF_VERSION, header.version}, arena,
                         out, error);
}

static Status read_outcome(Transaction *transaction, Text outcome, LogEntry *actions, Error *error)
{
    const Snapshot *snapshot = transaction->snapshot;
    Header header;
    TRY(read_header(OUTCOME_KEY, outcome, transaction->arena, &header, error));
    if (!text_is(header.table_id, snapshot->metadata.id)) {
        return FAIL(error, ERROR_DELTA_METADATA_CHANGED,
                    "an outcome is of another table than is now at %s", snapshot->folder);
    }
    if (header.version != snapshot->version || strcmp(header.folder, snapshot->folder) != 0)
        return FAIL(error, ERROR_INVALID_SPLIT, "the outcomes are not all of one SHOW SPLITS");
    return log_entry_parse(outcome, transaction->arena, actions, error);
}

/* Two outcomes of one split would double its rows. */
static Status check_actions(const Transaction *transaction, const FileActionList *files,
                            const FileSet *set, Error *error)
{
    for (uint32_t i = 0; i < files->count; i++) {
        const FileAction *file = files->items[i];
        if (file_set_find(set, file) != file) {
            return FAIL(error, ERROR_INVALID_SPLIT, "two outcomes name the file %.*s",
                        TEXT_ARGUMENT(file->decoded_path));
        }
        if (file->changes_data == transaction->keeps_data)
            return FAIL(error, ERROR_INVALID_SPLIT, "an outcome is of another kind of statement");
    }
    return STATUS_OK;
}

typedef struct {
    Store *store;
    NameList paths;
} Arrivals;

static Status check_arrival(void *context, size_t index, Error *error)
{
    const Arrivals *arrivals = context;
    FileInfo info;
    if (arrivals->store->stat(arrivals->store, arrivals->paths.items[index], &info, error) ==
        STATUS_OK)
        return STATUS_OK;
    if (error->error_class == ERROR_PATH_NOT_FOUND)
        error_hint(error, "Every machine must see the table's folder under the same path.");
    return STATUS_FAILED;
}

Status transaction_take_outcomes(Transaction *transaction, const OutcomeList *outcomes,
                                 Error *error)
{
    Arena *arena = transaction->arena;
    LogEntry actions = {0};
    for (uint32_t i = 0; i < outcomes->count; i++) {
        TRY(read_outcome(transaction, outcomes->items[i], &actions, error));
    }
    FileSet named;
    TRY(file_set_create(&actions.files, arena, &named, error));
    TRY(check_actions(transaction, &actions.files, &named, error));

    NEED(transaction->outcome_files = arena_copy(arena, &named, sizeof named, error));

    const FileActionList *old = &transaction->snapshot->files;
    for (uint32_t i = 0; i < old->count; i++) {
        const FileAction *action = file_set_find(&named, old->items[i]);
        if (action && action->is_remove) TRY(transaction_remove_file(transaction, i, error));
    }
    Arrivals arrivals = {transaction->runtime->store};
    for (uint32_t i = 0; i < actions.files.count; i++) {
        const FileAction *add = actions.files.items[i];
        if (add->is_remove) continue;
        TRY(transaction_append_add(transaction, add, error));
        const char *path = decoded_path_resolve(arrivals.store, transaction->folder,
                                                add->decoded_path, arena, error);
        NEED(path);
        TRY(LIST_APPEND(arena, error, &arrivals.paths, path));
    }
    return parallel_for(store_pool(arrivals.store, transaction->folder), arrivals.paths.count,
                        check_arrival, &arrivals, error);
}
