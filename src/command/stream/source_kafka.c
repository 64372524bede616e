/* source_kafka.c: read_kafka(...), whose position is an offset in each partition. */
#include "command/stream/source_kafka.h"

#include "command/stream/kafka_client.h"
#include "plan/table_options.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The rows of a batch are held in memory, and leave most of it to the query. */
enum { MOST_BATCH_BYTES = 128 << 20, SHARES_OF_MEMORY = 8 };

/* For `first`, once a flow has gone on in a topic that was created anew. */
enum { FIRST_OF_ANOTHER_TOPIC = -1 };

#define START_OVER_HINT "To start over all the same, drop the table and create it again."

typedef struct {
    Command *command;
    Cursor *cursor; /* NULL without STREAM. */
    KafkaOptions options;
    KafkaClient client;
    KafkaPartitions partitions; /* In order: those that have a position, and those that are live. */
    SharedRows *rows;
} KafkaSource;

static void sort_partitions(KafkaPartitions *partitions)
{
    if (partitions->count)
        qsort(partitions->items, partitions->count, sizeof *partitions->items,
              kafka_partition_compare);
}

static KafkaPartition *find_partition(const KafkaPartitions *sorted, const KafkaPartition *wanted)
{
    return sorted->count ? bsearch(wanted, sorted->items, sorted->count, sizeof *wanted,
                                   kafka_partition_compare)
                         : NULL;
}

/* The state */

static Status read_positions(KafkaSource *source)
{
    Command *command = source->command;
    const Json *list = json_member(source->cursor->before, "partitions");
    if (!list || list->kind != JSON_ARRAY) return flow_state_fail(source->cursor->flow, "offsets");
    for (const Json *item = list->first; item; item = item->next) {
        KafkaPartition partition = {.is_known = true};
        Text topic;
        int64_t number;
        if (!json_as_text(json_member(item, "topic"), &topic) ||
            !json_as_integer(json_member(item, "partition"), &number) ||
            !json_as_integer(json_member(item, "first"), &partition.first) ||
            !json_as_integer(json_member(item, "next"), &partition.next) ||
            !json_as_integer(json_member(item, "last"), &partition.last) ||
            !json_as_integer(json_member(item, "fingerprint"), &partition.fingerprint) ||
            number < 0 || number > INT32_MAX || partition.next < 0 ||
            partition.last >= partition.next)
            return flow_state_fail(source->cursor->flow, "offsets");
        json_as_boolean(json_member(item, "isGone"), &partition.is_gone);
        partition.number = (int32_t)number;
        NEED(partition.topic = arena_text(command->arena, topic, command->error));
        TRY(LIST_APPEND(command->arena, command->error, &source->partitions, partition));
    }
    sort_partitions(&source->partitions);
    return STATUS_OK;
}

/* A partition that is no longer selected keeps its position, in case it is selected again. */
static void write_positions(const KafkaSource *source)
{
    Flow *flow = source->cursor->flow;
    Buffer *out = source->cursor->after;
    json_write_key(out, text_of("partitions"));
    const size_t start = out->length;
    json_begin_array(out);
    for (uint32_t i = 0; i < source->partitions.count; i++) {
        const KafkaPartition *partition = &source->partitions.items[i];
        json_begin_object(out);
        json_put_string(out, "topic", partition->topic);
        json_put_integer(out, "partition", partition->number);
        json_put_integer(out, "first", partition->first);
        json_put_integer(out, "next", partition->next);
        json_put_integer(out, "last", partition->last);
        json_put_integer(out, "fingerprint", partition->fingerprint);
        if (partition->is_gone) json_put_boolean(out, "isGone", true);
        json_end_object(out);
        if (!partition->is_live) continue;
        flow->backlog += (uint64_t)(partition->high - partition->next);
        flow->has_more |= partition->next < partition->high;
    }
    json_end_array(out);
    const Json *before = json_member(source->cursor->before, "partitions");
    flow->has_news |=
        !before || !text_equal(before->source, text_slice(buffer_text(out), start, out->length));
}

/* Which partitions */

static Status is_selected(KafkaSource *source, const KafkaPartition *partition, bool *out)
{
    const KafkaOptions *options = &source->options;
    const char *topic = partition->topic;
    *out = false;
    if (options->pattern) {
        Search search = {options->pattern, text_of(topic)};
        TRY(regex_next(&search, source->command->error));
        *out = search.found && strcmp(topic, "__consumer_offsets") != 0 &&
               strcmp(topic, "__transaction_state") != 0 &&
               strcmp(topic, "__share_group_state") != 0;
    } else if (options->assigned) {
        const Json *numbers = json_member(options->assigned, topic);
        for (const Json *item = numbers ? numbers->first : NULL; item; item = item->next) {
            int64_t number;
            *out |= json_as_integer(item, &number) && number == partition->number;
        }
    } else {
        for (uint32_t i = 0; i < options->topics.count; i++) {
            *out |= strcmp(options->topics.items[i], topic) == 0;
        }
    }
    return STATUS_OK;
}

static uint32_t count_in_topic(const KafkaPartitions *partitions, const char *topic)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < partitions->count; i++) {
        count += strcmp(partitions->items[i].topic, topic) == 0;
    }
    return count;
}

/* What the flow has read before and is gone now is a loss, and no misspelling. */
static Status check_named(const KafkaSource *source)
{
    const KafkaOptions *options = &source->options;
    for (uint32_t i = 0; i < options->topics.count; i++) {
        const char *topic = options->topics.items[i];
        if (count_in_topic(&source->partitions, topic) == 0)
            return FAIL(source->command->error, ERROR_STREAM_SOURCE_UNAVAILABLE,
                        "Kafka at %s has no topic %s%s", options->servers, topic,
                        options->assigned ? " with those partitions" : "");
        const Json *numbers = json_member(options->assigned, topic);
        for (const Json *item = numbers ? numbers->first : NULL; item; item = item->next) {
            int64_t number = 0;
            json_as_integer(item, &number);
            if (number > INT32_MAX ||
                !find_partition(&source->partitions, &(KafkaPartition){topic, (int32_t)number}))
                return FAIL(source->command->error, ERROR_STREAM_SOURCE_UNAVAILABLE,
                            "the topic %s has no partition %" PRId64, topic, number);
        }
    }
    return STATUS_OK;
}

static Status add_live_partitions(KafkaSource *source, const KafkaPartitions *listed)
{
    Command *command = source->command;
    const uint32_t known_count = source->partitions.count;
    for (uint32_t i = 0; i < listed->count; i++) {
        KafkaPartition partition = listed->items[i];
        TRY(is_selected(source, &partition, &partition.is_live));
        if (!partition.is_live) continue;
        KafkaPartition *known =
            find_partition(&(KafkaPartitions){source->partitions.items, known_count}, &partition);
        if (known) {
            known->is_live = true;
            known->is_gone = false;
        } else {
            partition.last = -1;
            TRY(LIST_APPEND(command->arena, command->error, &source->partitions, partition));
        }
    }
    sort_partitions(&source->partitions);
    return check_named(source);
}

/* Its brokers may change their addresses, so a cluster goes by its id. */
static Status claim_cluster(KafkaSource *source)
{
    Command *command = source->command;
    const char *id = kafka_cluster_id(&source->client);
    NEED(id);
    if (cursor_claim(source->cursor, arena_printf(command->arena, command->error,
                                                  "the Kafka cluster '%s'", id)) == STATUS_OK)
        return STATUS_OK;
    error_hint(command->error, START_OVER_HINT);
    return STATUS_FAILED;
}

static Status survey(KafkaSource *source)
{
    KafkaPartitions listed = {0};
    if (source->options.pattern) TRY(kafka_list_partitions(&source->client, NULL, &listed));
    for (uint32_t i = 0; i < source->options.topics.count; i++) {
        TRY(kafka_list_partitions(&source->client, source->options.topics.items[i], &listed));
    }
    if (source->cursor) TRY(claim_cluster(source));
    if (source->cursor && source->cursor->before) TRY(read_positions(source));
    TRY(add_live_partitions(source, &listed));

    const int64_t *lows, *highs;
    NEED(lows = kafka_find_offsets(&source->client, &source->partitions, KAFKA_EARLIEST));
    NEED(highs = kafka_find_offsets(&source->client, &source->partitions, KAFKA_LATEST));
    for (uint32_t i = 0; i < source->partitions.count; i++) {
        source->partitions.items[i].low = lows[i];
        source->partitions.items[i].high = MAX(lows[i], highs[i]);
    }
    return STATUS_OK;
}

/* Where to start */

static Status find_given_start(KafkaSource *source, const KafkaPartition *partition, int64_t *out)
{
    char number[16];
    snprintf(number, sizeof number, "%d", partition->number);
    const Json *topic = json_member(source->options.start_offsets, partition->topic);
    if (json_as_integer(json_member(topic, number), out)) return STATUS_OK;
    /* One that came later has been read from its beginning. */
    *out = KAFKA_EARLIEST;
    if (partition->is_known) return STATUS_OK;
    error_set(source->command->error, ERROR_INVALID_OPTIONS,
              "startingOffsets has no offset for partition %d of %s", partition->number,
              partition->topic);
    error_hint(source->command->error, "-2 stands for the earliest, and -1 for the latest.");
    return STATUS_FAILED;
}

/* For each live partition, where the options say that reading begins. */
static const int64_t *find_starts(KafkaSource *source)
{
    Command *command = source->command;
    const KafkaOptions *options = &source->options;
    const int64_t *by_time = NULL;
    if (options->start >= 0 &&
        !(by_time = kafka_find_offsets(&source->client, &source->partitions, options->start)))
        return NULL;
    int64_t *starts = ARENA_NEW(command->arena, int64_t, source->partitions.count, command->error);
    for (uint32_t i = 0; starts && i < source->partitions.count; i++) {
        const KafkaPartition *partition = &source->partitions.items[i];
        if (!partition->is_live) continue;
        int64_t start = by_time ? MIN(by_time[i], partition->high) : options->start;
        if (options->start_offsets) TRY_OR_NULL(find_given_start(source, partition, &start));
        if (by_time && start < 0 && !options->starts_late_if_quiet) {
            error_set(command->error, ERROR_INVALID_OPTIONS,
                      "partition %d of %s has no record since the startingTimestamp",
                      partition->number, partition->topic);
            error_hint(
                command->error,
                "With startingOffsetsByTimestampStrategy => 'latest', it starts at its end.");
            return NULL;
        }
        starts[i] = start == KAFKA_EARLIEST ? partition->low : start < 0 ? partition->high : start;
    }
    return starts;
}

/* Losses */

static Status report_loss(KafkaSource *source, const KafkaPartition *partition, const char *what)
{
    Command *command = source->command;
    NEED(what);
    const bool is_checking = source->cursor && source->cursor->flow->is_checking;
    if (!is_checking && !source->options.fails_on_loss) {
        runtime_warn(command->runtime, "records may be lost: partition %d of %s %s",
                     partition->number, partition->topic, what);
        return STATUS_OK;
    }
    error_set(command->error, ERROR_STREAM_SOURCE_DATA_LOST, "%spartition %d of %s %s",
              is_checking ? "a full refresh would lose rows: " : "", partition->number,
              partition->topic, what);
    error_hint(command->error, is_checking ? START_OVER_HINT
                                           : "Add failOnDataLoss => false to go on with the "
                                             "records that Kafka holds now.");
    return STATUS_FAILED;
}

static void rewind_partition(KafkaPartition *partition)
{
    partition->next = partition->low;
    partition->last = -1;
}

/* Makes `next` one of the offsets that the partition has. */
static Status check_position(KafkaSource *source, KafkaPartition *partition)
{
    Command *command = source->command;
    if (!partition->is_live) {
        bool is_wanted;
        TRY(is_selected(source, partition, &is_wanted));
        if (!is_wanted || partition->is_gone) return STATUS_OK;
        partition->is_gone = true;
        return report_loss(source, partition, "no longer exists");
    }
    if (partition->next < partition->low) {
        TRY(report_loss(source, partition,
                        arena_printf(command->arena, command->error,
                                     "has dropped the offsets %" PRId64 " to %" PRId64,
                                     partition->next, partition->low - 1)));
        rewind_partition(partition);
    } else if (partition->next > partition->high) {
        TRY(report_loss(source, partition,
                        arena_printf(command->arena, command->error,
                                     "ends at offset %" PRId64 ", before %" PRId64
                                     ": the topic may have been created anew",
                                     partition->high, partition->next)));
        rewind_partition(partition);
        partition->first = FIRST_OF_ANOTHER_TOPIC;
    }
    return STATUS_OK;
}

static Status read_rows(KafkaSource *source, size_t most_bytes, bool checks_all)
{
    TRY(kafka_read(&source->client, &source->partitions, most_bytes, checks_all, source->rows));
    for (uint32_t i = 0; i < source->partitions.count; i++) {
        KafkaPartition *partition = &source->partitions.items[i];
        if (!partition->is_replaced) continue;
        TRY(report_loss(
            source, partition,
            "holds other records than were read: the topic may have been created anew"));
        rewind_partition(partition);
        partition->first = FIRST_OF_ANOTHER_TOPIC;
    }
    return STATUS_OK;
}

static Status check_replayable(KafkaSource *source)
{
    Command *command = source->command;
    const int64_t *starts = find_starts(source);
    NEED(starts);
    for (uint32_t i = 0; i < source->partitions.count; i++) {
        KafkaPartition *partition = &source->partitions.items[i];
        if (partition->first == partition->next) continue;
        if (!partition->is_live) return report_loss(source, partition, "is gone or not selected");
        if (partition->first == FIRST_OF_ANOTHER_TOPIC)
            return report_loss(source, partition, "has been created anew");
        const int64_t start = MAX(starts[i], partition->low);
        if (start > partition->first) {
            return report_loss(source, partition,
                               arena_printf(command->arena, command->error,
                                            "was read from offset %" PRId64
                                            ", but would now start at %" PRId64,
                                            partition->first, start));
        }
        TRY(check_position(source, partition));
    }
    return read_rows(source, SIZE_MAX, true);
}

/* A batch */

/* As in Spark, each partition gets its share of the limit, and at least one offset. */
static void choose_stops(KafkaSource *source)
{
    Int128 waiting = 0;
    for (uint32_t i = 0; i < source->partitions.count; i++) {
        const KafkaPartition *partition = &source->partitions.items[i];
        if (partition->is_live) waiting += partition->high - partition->next;
    }
    const uint32_t most = source->options.most_offsets;
    for (uint32_t i = 0; i < source->partitions.count; i++) {
        KafkaPartition *partition = &source->partitions.items[i];
        int64_t count = partition->is_live ? partition->high - partition->next : 0;
        if (count && most && waiting > most)
            count = MAX((int64_t)((Int128)count * most / waiting), 1);
        partition->stop = partition->next + count;
    }
}

static Status read_batch(KafkaSource *source)
{
    const Cursor *cursor = source->cursor;
    TRY(survey(source));
    if (cursor && cursor->flow->is_checking) return check_replayable(source);

    /* A partition that comes later starts at 0. */
    const int64_t *starts = NULL;
    if (!cursor || !cursor->before) NEED(starts = find_starts(source));
    for (uint32_t i = 0; i < source->partitions.count; i++) {
        KafkaPartition *partition = &source->partitions.items[i];
        if (starts) partition->next = starts[i];
        TRY(check_position(source, partition));
        if (!partition->is_known) partition->first = partition->next;
    }
    choose_stops(source);
    const size_t limit = source->command->runtime->memory->limit;
    const size_t most_bytes =
        limit ? MIN(limit / SHARES_OF_MEMORY, MOST_BATCH_BYTES) : MOST_BATCH_BYTES;
    TRY(read_rows(source, cursor ? most_bytes : SIZE_MAX, false));
    if (cursor) {
        write_positions(source);
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < source->partitions.count; i++) {
        const KafkaPartition *partition = &source->partitions.items[i];
        if (partition->next < partition->stop)
            TRY(report_loss(source, partition, "dropped records while it was being read"));
    }
    return STATUS_OK;
}

static Plan *plan_records(Command *command, Cursor *cursor, Properties given)
{
    KafkaSource source = {command, cursor};
    TRY_OR_NULL(
        kafka_options_read(given, cursor != NULL, command->arena, &source.options, command->error));
    const Type *schema = kafka_schema(command, &source.options);
    if (!schema || !(source.rows = ARENA_NEW(command->arena, SharedRows, 1, command->error)))
        return NULL;
    /* A flow that has read nothing has nothing to lose. */
    if (!cursor || cursor->before || !cursor->flow->is_checking) {
        TRY_OR_NULL(kafka_connect(command, &source.options, &source.client));
        if (read_batch(&source) != STATUS_OK) {
            kafka_disconnect(&source.client);
            return NULL;
        }
    }
    return plan_rows(&command->binder.planner, schema, source.rows);
}

Status stream_kafka(Cursor *cursor, Bound *out)
{
    Command *command = cursor->flow->command;
    Properties given;
    TRY(cursor_options(cursor, NULL, &given));
    Plan *plan = plan_records(command, cursor, given);
    NEED(plan);
    return bind_plan(&command->binder, plan, plan->outputs.count, out);
}

Plan *plan_read_kafka(Binder *binder, const TableArguments *arguments)
{
    Properties given = {0};
    TRY_OR_NULL(bind_named_options(
        binder, arguments, 0, "read_kafka takes options such as subscribe => 'topic'", &given));
    return plan_records(command_of(binder), NULL, given);
}
