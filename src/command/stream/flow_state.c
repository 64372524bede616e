/* flow_state.c: the files in TABLE/_silt_state/FLOW/.
 *
 * Each name starts with the `txn` version of the batch that wrote it. VERSION.json is the state;
 * it names the other files that it needs. Once a batch has committed, no other with its number or a
 * lower one can, so all such files that its state does not name are litter. */
#include "base/system.h"
#include "column/value_text.h"
#include "command/stream/flow.h"
#include "delta/log_entry.h"
#include "delta/log_segment.h"
#include "store/path.h"

#include <inttypes.h>

/* A number that grows each time the table is replaced. A state holds for one generation. */
#define GENERATION_PROPERTY "silt.generation"

enum { FORMAT_VERSION = 1, RANDOM_BITS = 24 };

static const char *state_folder(const char *table, const char *flow, Arena *arena, Error *error)
{
    return path_join(path_join(table, FLOW_STATE_FOLDER, arena, error), flow, arena, error);
}

static const char *state_name(int64_t version, Arena *arena, Error *error)
{
    return arena_printf(arena, error, "%020" PRId64 ".json", version);
}

/* NULL if the application is no flow. */
static const char *flow_of(const ApplicationVersion *application)
{
    const char *name = application->application;
    return text_starts_with(text_of(name), FLOW_PROPERTY_PREFIX)
               ? name + strlen(FLOW_PROPERTY_PREFIX)
               : NULL;
}

int64_t flow_state_version(const Snapshot *table, const char *flow)
{
    for (uint32_t i = 0; table && i < table->applications.count; i++) {
        const char *name = flow_of(&table->applications.items[i]);
        if (name && strcmp(name, flow) == 0) return table->applications.items[i].version;
    }
    return 0;
}

bool flow_ran_between(const Snapshot *earlier, const Snapshot *later)
{
    for (uint32_t i = 0; i < later->applications.count; i++) {
        const ApplicationVersion *last = &later->applications.items[i];
        if (flow_of(last) && last->version != flow_state_version(earlier, flow_of(last)))
            return true;
    }
    return false;
}

static int64_t generation_of(const Metadata *metadata)
{
    const char *text = properties_get(&metadata->configuration, GENERATION_PROPERTY);
    int64_t generation;
    return text && parse_integer(text_of(text), &generation) && generation < INT64_MAX ? generation
                                                                                       : 0;
}

Status flow_states_void(const Snapshot *table, Properties *configuration, Arena *arena,
                        Error *error)
{
    if (!flow_ran_between(NULL, table)) return STATUS_OK;
    /* By the clock, so that no number comes twice after a RESTORE. */
    const int64_t generation = MAX(clock_wall_micros(), generation_of(&table->metadata) + 1);
    return properties_set(configuration, GENERATION_PROPERTY,
                          arena_printf(arena, error, "%" PRId64, generation), arena, error);
}

Status flow_state_read(const Snapshot *table, const char *flow, Arena *arena, const Json **out,
                       int64_t *batch, Error *error)
{
    const int64_t named = flow_state_version(table, flow);
    *out = NULL;
    *batch = named >> RANDOM_BITS;
    if (named == 0) return STATUS_OK;
    const char *path = path_join(state_folder(table->folder, flow, arena, error),
                                 state_name(named, arena, error), arena, error);
    NEED(path);
    Text text;
    TRY(store_read(table->runtime->store, path, arena, &text, error));
    const Json *state = json_parse(text, arena, error);
    if (!state && !error_is_in_file(error)) return STATUS_FAILED;
    int64_t version = 0, generation;
    json_as_integer(json_member(state, "formatVersion"), &version);
    if (version > FORMAT_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "%s is from a later version of silt", path);
    if (version != FORMAT_VERSION ||
        !json_as_integer(json_member(state, "generation"), &generation))
        return FAIL(error, ERROR_INVALID_STREAM_STATE, "%s is damaged", path);
    if (generation > generation_of(&table->metadata)) {
        return FAIL(error, ERROR_INVALID_STREAM_STATE,
                    "the flow's position does not fit the table, which was restored to before a "
                    "full refresh or replaced by another program");
    }
    if (generation == generation_of(&table->metadata)) *out = state;
    return STATUS_OK;
}

Status flow_fail_for_good(const Flow *flow)
{
    if (flow->table_definition.statement) {
        error_hint(flow->command->error, "REFRESH STREAMING TABLE with FULL builds the table anew, "
                                         "from what its sources hold now.");
    } else {
        error_hint(flow->command->error, "After CREATE OR REPLACE TABLE, loading starts afresh.");
    }
    return STATUS_FAILED;
}

Status flow_state_fail(const Flow *flow, const char *what)
{
    error_set(flow->command->error, ERROR_INVALID_STREAM_STATE,
              "the state of the flow has no valid %s", what);
    return flow_fail_for_good(flow);
}

static Status list_state_files(const Flow *flow, FileList *out, Error *error)
{
    Arena *arena = flow->command->arena;
    Store *store = flow->command->runtime->store;
    const char *folder = state_folder(flow->entry.location, flow->name, arena, error);
    NEED(folder);
    return store->list(store, folder, (ListOptions){.names_only = true}, arena, out, error);
}

/* -1 for a file that is none of ours. */
static int64_t batch_of(const FileInfo *file)
{
    int64_t version;
    return versioned_name_parse(path_name(file->path), &version, &(const char *){0})
               ? version >> RANDOM_BITS
               : -1;
}

/* With delta.setTransactionRetentionDuration, a checkpoint may drop a `txn`. Starting afresh would
 * then write every row again. A kept definition or a second batch proves that there was a first. */
static Status check_never_ran(const Flow *flow)
{
    Error *error = flow->command->error;
    const char *key =
        arena_printf(flow->command->arena, error, FLOW_PROPERTY_PREFIX "%s", flow->name);
    NEED(key);
    if (properties_get(&flow->table->metadata.configuration, key)) {
        error_set(error, ERROR_INVALID_STREAM_STATE,
                  "the table has the flow's definition, but not its position, as after a CLONE");
        return flow_fail_for_good(flow);
    }
    FileList files;
    TRY(list_state_files(flow, &files, error));
    const bool may_expire = properties_get(&flow->table->metadata.configuration,
                                           "delta.setTransactionRetentionDuration");
    for (uint32_t i = 0; i < files.count; i++) {
        if (batch_of(&files.items[i]) < (may_expire ? 1 : 2)) continue;
        error_set(error, ERROR_INVALID_STREAM_STATE,
                  "%s is a state of the flow, but the table's log no longer names any",
                  files.items[i].path);
        return flow_fail_for_good(flow);
    }
    return STATUS_OK;
}

static Status read_before(Flow *flow)
{
    Error *error = flow->command->error;
    if (flow_state_read(flow->table, flow->name, flow->command->arena, &flow->before, &flow->batch,
                        error) == STATUS_OK) {
        if (flow->is_full) flow->before = NULL;
        return flow->batch || flow->is_full || flow->is_checking ? STATUS_OK
                                                                 : check_never_ran(flow);
    }
    if (error->error_class != ERROR_PATH_NOT_FOUND &&
        error->error_class != ERROR_INVALID_STREAM_STATE)
        return STATUS_FAILED;
    if (flow->is_full || flow->is_checking) return STATUS_OK;
    error->error_class = ERROR_INVALID_STREAM_STATE;
    return flow_fail_for_good(flow);
}

Status flow_state_open(Flow *flow)
{
    if (flow->table) TRY(read_before(flow));
    uint32_t random;
    TRY(random_bytes(&random, sizeof random, flow->command->error));
    if (flow->batch < 0 || flow->batch >= INT64_MAX >> (RANDOM_BITS + 1))
        return flow_state_fail(flow, "number");
    flow->version = ++flow->batch << RANDOM_BITS | random >> (32 - RANDOM_BITS);
    return STATUS_OK;
}

void flow_state_forget(Flow *flow)
{
    flow->before = NULL;
    flow->after.count = flow->files.count = flow->row_set_count = 0;
}

Status flow_state_set(Flow *flow, const char *key, const char *json)
{
    return properties_set(&flow->after, key, json, flow->command->arena, flow->command->error);
}

static const char *list_file(Flow *flow, const char *name)
{
    return name && LIST_APPEND(flow->command->arena, flow->command->error, &flow->files, name) ==
                       STATUS_OK
               ? name
               : NULL;
}

const char *flow_file_add(Flow *flow, const char *extension)
{
    return list_file(flow, arena_printf(flow->command->arena, flow->command->error,
                                        "%020" PRId64 ".%u.%s", flow->version, flow->file_count++,
                                        extension));
}

const char *flow_file_name(Flow *flow, const Json *name)
{
    Text text;
    if (json_as_text(name, &text) && text.length && !memchr(text.data, '/', text.length))
        return arena_text(flow->command->arena, text, flow->command->error);
    flow_state_fail(flow, "name of a file");
    return NULL;
}

const char *flow_file_keep(Flow *flow, const Json *name)
{
    return list_file(flow, flow_file_name(flow, name));
}

const char *flow_file_path(const Flow *flow, const char *name)
{
    Arena *arena = flow->command->arena;
    Error *error = flow->command->error;
    return path_join(state_folder(flow->entry.location, flow->name, arena, error), name, arena,
                     error);
}

static void spell_state(const Flow *flow, const Write *write, Buffer *out)
{
    int64_t earlier_rows = 0;
    json_as_integer(json_member(flow->before, "totalRows"), &earlier_rows);
    json_begin_object(out);
    json_put_integer(out, "formatVersion", FORMAT_VERSION);
    json_put_integer(out, "generation", generation_of(write->metadata));
    const int64_t now = clock_wall_micros() / 1000;
    const int64_t millis = (clock_steady_nanos() - flow->start_nanos) / 1000000;
    int64_t earlier_time = now - millis;
    json_as_integer(json_member(flow->before, "time"), &earlier_time);
    json_put_integer(out, "time", now);
    json_put_integer(out, "earlierTime", earlier_time);
    json_put_integer(out, "millis", millis);
    json_put_integer(out, "rows", (int64_t)flow->row_count);
    json_put_integer(out, "totalRows", (int64_t)((uint64_t)earlier_rows + flow->row_count));
    json_put_integer(out, "backlog", (int64_t)flow->backlog);
    json_put_boolean(out, "hasMore", flow->has_more);
    json_write_key(out, text_of("sources"));
    json_begin_array(out);
    for (uint32_t i = 0; i < flow->cursors.count; i++) {
        json_write_raw(out, buffer_text(flow->cursors.items[i]->after));
        json_end_object(out);
    }
    json_end_array(out);
    for (uint32_t i = 0; i < flow->after.count; i++) {
        json_write_key(out, text_of(flow->after.items[i].key));
        json_write_raw(out, text_of(flow->after.items[i].value));
    }
    json_end_object(out);
    buffer_append_byte(out, '\n');
}

Status flow_state_write(Flow *flow, Write *write)
{
    Arena *arena = flow->command->arena;
    Error *error = flow->command->error;
    for (uint32_t i = 0; i < flow->cursors.count; i++) {
        TRY(buffer_check(flow->cursors.items[i]->after, error));
    }
    Buffer *json = buffer_create(arena, error);
    const char *path =
        flow_file_path(flow, list_file(flow, state_name(flow->version, arena, error)));
    const char *application = arena_printf(arena, error, FLOW_PROPERTY_PREFIX "%s", flow->name);
    NEED(json && path && application);
    spell_state(flow, write, json);
    TRY(buffer_check(json, error));
    TRY(store_put(flow->command->runtime->store, path, PUT_IF_ABSENT, buffer_text(json), arena,
                  error));
    return transaction_set_application(write->transaction, application, flow->version, error);
}

static Status remove_litter(const Flow *flow, Error *error)
{
    FileList files;
    NameList litter = {0};
    TRY(list_state_files(flow, &files, error));
    for (uint32_t i = 0; i < files.count; i++) {
        const FileInfo *file = &files.items[i];
        const int64_t batch = batch_of(file);
        if (batch >= 0 && batch <= flow->batch &&
            name_list_find(&flow->files, path_name(file->path)) < 0)
            TRY(LIST_APPEND(flow->command->arena, error, &litter, file->path));
    }
    Store *store = flow->command->runtime->store;
    if (litter.count == 0) return STATUS_OK;
    const char *folder = path_parent(litter.items[0], flow->command->arena, error);
    NEED(folder);
    TRY(store_check_inside(store, flow->entry.location, folder, flow->command->arena, error));
    return store->remove(store, litter.items, litter.count, error);
}

void flow_state_tidy(Flow *flow)
{
    Error error;
    if (remove_litter(flow, &error) != STATUS_OK)
        runtime_warn(flow->command->runtime, "the batch is committed, but its old state stays: %s",
                     error.message);
}
