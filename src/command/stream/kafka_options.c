#include "command/stream/kafka_options.h"

#include "column/value_text.h"
#include "expr/functions/secret_reference.h"
#include "format/text/options.h"

enum { DEFAULT_TIMEOUT_MILLIS = 30000, LONGEST_TOPIC = 249 };

static Status add_topic(Text name, Arena *arena, KafkaOptions *out, Error *error)
{
    const char *topic = arena_text(arena, name, error);
    NEED(topic);
    if (name.length == 0 || name.length > LONGEST_TOPIC ||
        strspn(topic, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") !=
            name.length)
        return FAIL(error, ERROR_INVALID_OPTIONS, "'%s' cannot be the name of a topic", topic);
    for (uint32_t i = 0; i < out->topics.count; i++) {
        if (strcmp(out->topics.items[i], topic) == 0)
            return FAIL(error, ERROR_INVALID_OPTIONS, "the topic %s is named twice", topic);
    }
    return LIST_APPEND(arena, error, &out->topics, topic);
}

static Status read_topics(const char *list, Arena *arena, KafkaOptions *out, Error *error)
{
    for (;;) {
        const Text name = {list, strcspn(list, ",")};
        TRY(add_topic(text_trim(name), arena, out, error));
        if (!list[name.length]) return STATUS_OK;
        list += name.length + 1;
    }
}

/* Whether it has one or more members, each a `kind` of one or more integers from `least`. */
static bool is_by_topic(const Json *json, JsonKind kind, int64_t least)
{
    if (!json || json->kind != JSON_OBJECT) return false;
    for (const Json *topic = json->first; topic; topic = topic->next) {
        if (topic->kind != kind || topic->count == 0) return false;
        for (const Json *item = topic->first; item; item = item->next) {
            int64_t number;
            if (!json_as_integer(item, &number) || number < least) return false;
        }
    }
    return json->count > 0;
}

static Status read_assigned(const char *text, Arena *arena, KafkaOptions *out, Error *error)
{
    out->assigned = json_parse(text_of(text), arena, error);
    if (!is_by_topic(out->assigned, JSON_ARRAY, 0))
        return FAIL(error, ERROR_INVALID_OPTIONS, "assign takes JSON such as {\"topic\": [0, 1]}");
    for (const Json *topic = out->assigned->first; topic; topic = topic->next) {
        TRY(add_topic(topic->key, arena, out, error));
    }
    return STATUS_OK;
}

static Status take_selection(Properties *given, Arena *arena, KafkaOptions *out, Error *error)
{
    const char *topics = NULL, *pattern = NULL, *assigned = NULL;
    const Option known[] = {{"subscribe", .text = &topics},
                            {"subscribePattern", .text = &pattern},
                            {"assign", .text = &assigned},
                            {0}};
    TRY(options_take("read_kafka", given, known, error));
    if (!!topics + !!pattern + !!assigned != 1)
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "read_kafka takes exactly one of subscribe, subscribePattern and assign");
    if (topics) return read_topics(topics, arena, out, error);
    if (assigned) return read_assigned(assigned, arena, out, error);
    NEED(pattern = arena_printf(arena, error, "\\A(?:%s)\\z", pattern));
    return regex_compile(text_of(pattern), false, arena, &out->pattern, error);
}

static Status take_start(Properties *given, bool is_stream, Arena *arena, KafkaOptions *out,
                         Error *error)
{
    const char *offsets = NULL, *time = NULL, *strategy = "error";
    const Option known[] = {{"startingOffsets", .text = &offsets},
                            {"startingTimestamp", .text = &time},
                            {"startingOffsetsByTimestampStrategy", .text = &strategy},
                            {0}};
    TRY(options_take("read_kafka", given, known, error));
    out->starts_late_if_quiet = name_equal(strategy, "latest");
    if (!out->starts_late_if_quiet && !name_equal(strategy, "error"))
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "startingOffsetsByTimestampStrategy is error or latest");
    if (time) {
        if (!offsets && parse_integer(text_of(time), &out->start) && out->start >= 0)
            return STATUS_OK;
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "startingTimestamp takes milliseconds since 1970, in place of startingOffsets");
    }
    if (!offsets) offsets = is_stream ? "latest" : "earliest";
    out->start = name_equal(offsets, "latest") ? KAFKA_LATEST : KAFKA_EARLIEST;
    if (out->start == KAFKA_LATEST && !is_stream)
        return FAIL(error, ERROR_INVALID_OPTIONS, "only a STREAM can start at the latest offsets");
    if (out->start == KAFKA_LATEST || name_equal(offsets, "earliest")) return STATUS_OK;
    out->start_offsets = json_parse(text_of(offsets), arena, error);
    if (is_by_topic(out->start_offsets, JSON_OBJECT, KAFKA_EARLIEST)) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_OPTIONS,
                "startingOffsets is earliest, latest, or JSON such as "
                "{\"topic\": {\"0\": 23, \"1\": -2}}");
}

static Status refuse_secrets(const Properties *given, Error *error)
{
    for (uint32_t i = 0; i < given->count; i++) {
        if (!secret_reference_find(given->items[i].value).length) continue;
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "the option `%s` takes no secret: only credentials do", given->items[i].key);
    }
    return STATUS_OK;
}

Status kafka_options_read(Properties given, bool is_stream, Arena *arena, KafkaOptions *out,
                          Error *error)
{
    *out = (KafkaOptions){.timeout_millis = DEFAULT_TIMEOUT_MILLIS};
    TRY(kafka_security_take(&given, arena, out, error));
    TRY(refuse_secrets(&given, error));
    TRY(take_selection(&given, arena, out, error));
    TRY(take_start(&given, is_stream, arena, out, error));

    const char *client = "silt", *isolation = "read_committed";
    Choice fails = CHOICE_YES, headers = CHOICE_NO;
    const Option known[] = {
        {"bootstrapServers", .text = &out->servers},
        {"kafka.bootstrap.servers", .text = &out->servers},
        {"failOnDataLoss", .choice = &fails},
        {"includeHeaders", .choice = &headers},
        {"kafka.client.id", .text = &client},
        {"kafka.isolation.level", .text = &isolation},
        {"kafka.request.timeout.ms", .count = &out->timeout_millis},
        /* It is that of a group, and none is joined. Event Hubs' examples all set it. */
        {"kafka.session.timeout.ms", .only = "*"},
        {0},
    };
    const Option of_streams[] = {{"maxOffsetsPerTrigger", .count = &out->most_offsets}, {0}};
    TRY(options_read_both(is_stream ? "read_kafka" : "read_kafka without STREAM", &given, known,
                          is_stream ? of_streams : NULL, error));
    out->fails_on_loss = fails == CHOICE_YES;
    out->has_headers = headers == CHOICE_YES;
    if (!out->servers || text_trim(text_of(out->servers)).length == 0)
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "read_kafka needs bootstrapServers => 'host:port'");
    if (out->timeout_millis == 0 ||
        (out->most_offsets == 0 && properties_get_folded(&given, "maxOffsetsPerTrigger")))
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "maxOffsetsPerTrigger and kafka.request.timeout.ms are 1 or more");
    TRY(properties_set(&out->settings, "bootstrap.servers", out->servers, arena, error));
    TRY(properties_set(&out->settings, "client.id", client, arena, error));
    return properties_set(&out->settings, "isolation.level", isolation, arena, error);
}
