/* flow_definition.c: a flow's statement is kept in a table property, as JSON with its context. */
#include "base/time_zone.h"
#include "command/stream/flow.h"
#include "sql/lexer.h"

enum { FORMAT_VERSION = 1, LONGEST_NAME = 100 };

bool is_materialized_view(const Metadata *metadata)
{
    const char *kind = properties_get(&metadata->configuration, KIND_PROPERTY);
    return kind && strcmp(kind, "MATERIALIZED_VIEW") == 0;
}

static bool is_flow_name(const char *name)
{
    return *name && name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0';
}

const char *flow_name_of(Command *command, const char *written)
{
    char *name =
        arena_text(command->arena, (Text){written, MIN(strlen(written), (size_t)LONGEST_NAME)},
                   command->error);
    for (char *letter = name; letter && *letter; letter++) {
        if (*letter >= 'A' && *letter <= 'Z') *letter += 'a' - 'A';
        if (!is_flow_name((char[]){*letter, '\0'})) *letter = '_';
    }
    return name;
}

Status flow_names(const Metadata *metadata, Arena *arena, NameList *out, Error *error)
{
    *out = (NameList){0};
    const Properties *configuration = &metadata->configuration;
    if (properties_get(configuration, FLOW_PROPERTY_PREFIX MAIN_FLOW))
        TRY(LIST_APPEND(arena, error, out, MAIN_FLOW));
    for (uint32_t i = 0; i < configuration->count; i++) {
        if (!text_starts_with(text_of(configuration->items[i].key), FLOW_PROPERTY_PREFIX)) continue;
        const char *name = configuration->items[i].key + strlen(FLOW_PROPERTY_PREFIX);
        if (!is_flow_name(name) || strcmp(name, MAIN_FLOW) == 0) continue;
        NEED(name = arena_text(arena, text_of(name), error));
        TRY(LIST_APPEND(arena, error, out, name));
    }
    return STATUS_OK;
}

/* Space and comments aside. */
static bool says_the_same(Text left, Text right)
{
    for (size_t left_offset = 0, right_offset = 0;;) {
        const Token one = lexer_next(left, &left_offset), other = lexer_next(right, &right_offset);
        if (one.kind != other.kind || !text_equal(one.text, other.text)) return false;
        if (one.kind == TOKEN_END) return true;
    }
}

static Status read_string(Command *command, const Json *json, const char *key, const char **out)
{
    Text text;
    if (json_as_text(json_member(json, key), &text))
        NEED(*out = arena_text(command->arena, text, command->error));
    return STATUS_OK;
}

static Status parse_kept(Command *command, const char *kept, FlowDefinition *out)
{
    const Json *json = json_parse(text_of(kept), command->arena, command->error);
    NEED(json);
    int64_t version = 0;
    const char *sql = NULL;
    json_as_integer(json_member(json, "formatVersion"), &version);
    TRY(read_string(command, json, "sql", &sql));
    TRY(read_string(command, json, "database", &out->database));
    TRY(read_string(command, json, "timeZone", &out->time_zone));
    if (version > FORMAT_VERSION)
        return FAIL(command->error, ERROR_UNSUPPORTED_FEATURE,
                    "it is from a later version of silt");
    if (version != FORMAT_VERSION || !sql || !out->database)
        return FAIL(command->error, ERROR_INVALID_FLOW, "it is incomplete");

    Runtime *runtime = command->runtime;
    const TimeZone *current = runtime->time_zone, *zone = NULL;
    if (out->time_zone) TRY(time_zone_load(out->time_zone, command->arena, &zone, command->error));
    runtime->time_zone = zone;
    out->statement = sql_parse_statement(&command->binder.planner.exprs, text_of(sql),
                                         &(SqlInputs){.is_quoted = true, .position = -1});
    runtime->time_zone = current;
    NEED(out->statement);
    return out->statement->flow ? STATUS_OK
                                : FAIL(command->error, ERROR_INVALID_FLOW, "it defines no flow");
}

Status flow_definition_find(Command *command, const Metadata *metadata, const char *name,
                            const Statement *given, FlowDefinition *out)
{
    *out = (FlowDefinition){0};
    const char *key = arena_printf(command->arena, command->error, FLOW_PROPERTY_PREFIX "%s", name);
    NEED(key);
    const char *kept = metadata ? properties_get(&metadata->configuration, key) : NULL;
    if (kept && parse_kept(command, kept, out) != STATUS_OK) {
        error_prefix(command->error, "the table property %s", key);
        return STATUS_FAILED;
    }
    if (!given) return STATUS_OK;
    if (kept && says_the_same(text_of(out->statement->flow->text), text_of(given->flow->text)))
        return STATUS_OK;
    if (kept && given->flow->is_unnamed) {
        error_set(command->error, ERROR_INVALID_FLOW,
                  "another statement already reads this stream into the table, as the flow %s",
                  name);
        error_hint(command->error,
                   "Put `CREATE FLOW %s AS` before this one to go on from where that stands, or "
                   "use another name to start afresh.",
                   name);
        return STATUS_FAILED;
    }
    const TimeZone *zone = command->runtime->time_zone;
    *out = (FlowDefinition){given, command->runtime->database, zone ? time_zone_name(zone) : NULL,
                            .is_new = true};
    return STATUS_OK;
}

Status flow_definition_keep(Command *command, const char *name, const FlowDefinition *definition,
                            Properties *configuration)
{
    const char *key = arena_printf(command->arena, command->error, FLOW_PROPERTY_PREFIX "%s", name);
    NEED(key);
    Buffer json = {.memory = command->arena->memory};
    json_begin_object(&json);
    json_put_integer(&json, "formatVersion", FORMAT_VERSION);
    json_put_string(&json, "sql", definition->statement->flow->text);
    json_put_string(&json, "database", definition->database);
    json_put_string(&json, "timeZone", definition->time_zone);
    json_end_object(&json);
    return properties_set(configuration, key, buffer_finish(&json, command->arena, command->error),
                          command->arena, command->error);
}
