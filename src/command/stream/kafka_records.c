/* kafka_records.c: fetches ranges of offsets, and makes rows of their records.
 *
 * Not every offset has a record: some were compacted away, some belong to aborted transactions, and
 * some mark the end of a transaction. So a range ends at its last offset, at any later record, or
 * at the end of the partition, whichever shows first. */
#include "base/system.h"
#include "column/builder.h"
#include "command/stream/kafka_client.h"

#include <stdlib.h>
#include <xxhash.h>

enum { KEY, VALUE, TOPIC, PARTITION, OFFSET, TIMESTAMP, TIMESTAMP_TYPE, HEADERS };

enum { WAIT_MILLIS = 50 };

#define COLUMNS                                                                                    \
    "key BINARY, value BINARY, topic STRING, partition INT, offset BIGINT, timestamp TIMESTAMP, "  \
    "timestampType INT"

typedef struct {
    KafkaClient *client;
    const KafkaLibrary *library;
    Arena *arena;
    Error *error;

    KafkaPartitions *partitions;
    rd_kafka_topic_t **topics; /* For each partition while it is being fetched, else NULL. */
    uint32_t open_count;
    uint32_t latest; /* The partition of the record before, which the next mostly shares. */
    rd_kafka_queue_t *queue;

    const Type *schema;
    Builder *builder; /* Of the rows that are not in `rows` yet; NULL if there are none. */
    SharedRows *rows;
} Reader;

int kafka_partition_compare(const void *left, const void *right)
{
    const KafkaPartition *one = left, *other = right;
    const int order = strcmp(one->topic, other->topic);
    return order ? order : (one->number > other->number) - (one->number < other->number);
}

const Type *kafka_schema(Command *command, const KafkaOptions *options)
{
    const char *columns = options->has_headers ? COLUMNS
                              ", headers ARRAY<STRUCT<key: STRING, value: BINARY>>"
                                               : COLUMNS;
    return sql_parse_schema(&command->binder.planner.exprs, text_of(columns));
}

/* Rows */

static Status append_bytes(Builder *builder, const void *bytes, size_t size, Error *error)
{
    return bytes ? builder_append_text(builder, (Text){bytes, size}, error)
                 : builder_append_null(builder, error);
}

static Status append_headers(Reader *reader, const rd_kafka_message_t *record, Builder *list)
{
    const KafkaLibrary *library = reader->library;
    rd_kafka_headers_t *headers;
    const rd_kafka_resp_err_t code = library->rd_kafka_message_headers(record, &headers);
    if (code == RD_KAFKA_RESP_ERR__NOENT) return builder_append_null(list, reader->error);
    if (code) return kafka_fail(reader->client, library->rd_kafka_err2str(code));
    Builder *pairs = list->children[0];
    const char *name;
    const void *value;
    size_t size;
    for (size_t i = 0; !library->rd_kafka_header_get_all(headers, i, &name, &value, &size); i++) {
        TRY(builder_append_text(pairs->children[KEY], text_of(name), reader->error));
        TRY(append_bytes(pairs->children[VALUE], value, size, reader->error));
        TRY(builder_close_row(pairs, reader->error));
    }
    return builder_close_row(list, reader->error);
}

static Status close_batch(Reader *reader)
{
    if (!reader->builder) return STATUS_OK;
    const Vector *structs = &reader->builder->vector;
    reader->builder = NULL;
    reader->rows->row_count += structs->count;
    return LIST_APPEND(reader->arena, reader->error, &reader->rows->batches,
                       (Batch){structs->count, reader->schema->field_count, structs->children});
}

static Status append_row(Reader *reader, const rd_kafka_message_t *record, const char *topic)
{
    Error *error = reader->error;
    Runtime *runtime = reader->client->command->runtime;
    if (!reader->builder)
        NEED(reader->builder =
                 builder_create(reader->schema, runtime->batch_rows, reader->arena, error));
    Builder **columns = reader->builder->children;
    TRY(append_bytes(columns[KEY], record->key, record->key_len, error));
    TRY(append_bytes(columns[VALUE], record->payload, record->len, error));
    TRY(builder_append_text(columns[TOPIC], text_of(topic), error));
    TRY(builder_append_value(columns[PARTITION], &record->partition, error));
    TRY(builder_append_value(columns[OFFSET], &record->offset, error));

    /* A producer can send any time, and one such record must not stop the stream. */
    rd_kafka_timestamp_type_t type;
    const int64_t millis = reader->library->rd_kafka_message_timestamp(record, &type);
    int64_t micros;
    TRY(__builtin_mul_overflow(millis, 1000, &micros)
            ? builder_append_null(columns[TIMESTAMP], error)
            : builder_append_value(columns[TIMESTAMP], &micros, error));
    TRY(builder_append_integer(columns[TIMESTAMP_TYPE],
                               (int)type - (int)RD_KAFKA_TIMESTAMP_CREATE_TIME, error));
    if (reader->client->options->has_headers) TRY(append_headers(reader, record, columns[HEADERS]));
    TRY(builder_close_row(reader->builder, error));
    if (reader->builder->vector.count < runtime->batch_rows) return STATUS_OK;
    TRY(runtime_check_canceled(runtime, error));
    return close_batch(reader);
}

/* Fetching */

static int64_t fingerprint_of(const Reader *reader, const rd_kafka_message_t *record)
{
    const int64_t millis = reader->library->rd_kafka_message_timestamp(record, NULL);
    return (int64_t)((XXH3_64bits(record->payload, record->len) ^ (uint64_t)millis) & INT64_MAX);
}

static Status start_partition(Reader *reader, uint32_t index, bool checks_all)
{
    const KafkaLibrary *library = reader->library;
    const KafkaPartition *partition = &reader->partitions->items[index];
    const bool has_last = partition->last >= partition->low;
    if (!partition->is_live || !(partition->next < partition->stop || (checks_all && has_last)))
        return STATUS_OK;
    rd_kafka_topic_t *topic =
        library->rd_kafka_topic_new(reader->client->handle, partition->topic, NULL);
    if (topic && library->rd_kafka_consume_start_queue(topic, partition->number,
                                                       has_last ? partition->last : partition->next,
                                                       reader->queue) == 0) {
        reader->topics[index] = topic;
        reader->open_count++;
        return STATUS_OK;
    }
    kafka_fail(reader->client, library->rd_kafka_err2str(library->rd_kafka_last_error()));
    if (topic) library->rd_kafka_topic_destroy(topic);
    return STATUS_FAILED;
}

static void stop_partition(Reader *reader, uint32_t index)
{
    rd_kafka_topic_t *topic = reader->topics[index];
    if (!topic) return;
    reader->library->rd_kafka_consume_stop(topic, reader->partitions->items[index].number);
    reader->library->rd_kafka_topic_destroy(topic);
    reader->topics[index] = NULL;
    reader->open_count--;
}

/* NULL unless it is being fetched. Else `reader->latest` is its place. */
static KafkaPartition *find_partition(Reader *reader, const rd_kafka_message_t *message)
{
    KafkaPartition *all = reader->partitions->items;
    if (!message->rkt) return NULL;
    if (message->rkt != reader->topics[reader->latest] ||
        message->partition != all[reader->latest].number) {
        const KafkaPartition wanted = {reader->library->rd_kafka_topic_name(message->rkt),
                                       message->partition};
        const KafkaPartition *found =
            bsearch(&wanted, all, reader->partitions->count, sizeof *all, kafka_partition_compare);
        if (!found || !reader->topics[found - all]) return NULL;
        reader->latest = (uint32_t)(found - all);
    }
    return &all[reader->latest];
}

/* The offsets before this one are known to have no record. */
static void skip_to(KafkaPartition *partition, int64_t offset)
{
    partition->next = MAX(partition->next, MIN(offset, partition->high));
}

static Status take_record(Reader *reader, const rd_kafka_message_t *record,
                          KafkaPartition *partition, bool *is_done)
{
    if (record->offset < partition->next) {
        partition->is_replaced = record->offset == partition->last &&
                                 fingerprint_of(reader, record) != partition->fingerprint;
    } else if (record->offset >= partition->stop) {
        skip_to(partition, record->offset);
    } else {
        TRY(append_row(reader, record, partition->topic));
        partition->last = record->offset;
        partition->fingerprint = fingerprint_of(reader, record);
        partition->next = record->offset + 1;
    }
    *is_done = partition->is_replaced || partition->next >= partition->stop;
    return STATUS_OK;
}

static Status take_message(Reader *reader, const rd_kafka_message_t *message)
{
    const bool is_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    /* The offset has gone since this batch looked. The next will see that, and judge it. */
    const bool has_vanished = message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET;
    /* librdkafka goes on behind records that it cannot decode, so no other error may pass. */
    if (message->err && !is_end && !has_vanished)
        return kafka_fail(reader->client, reader->library->rd_kafka_message_errstr(message));
    KafkaPartition *partition = find_partition(reader, message);
    if (!partition) return STATUS_OK;

    bool is_done = has_vanished || is_end;
    if (is_end) skip_to(partition, message->offset);
    if (!is_done) TRY(take_record(reader, message, partition, &is_done));
    if (is_done) stop_partition(reader, reader->latest);
    return STATUS_OK;
}

static Status fetch(Reader *reader, size_t most_bytes, bool checks_all)
{
    for (uint32_t i = 0; i < reader->partitions->count; i++) {
        TRY(start_partition(reader, i, checks_all));
    }
    const size_t size_before = reader->arena->size;
    int64_t silent_since = 0;
    while (reader->open_count && reader->arena->size - size_before < most_bytes) {
        rd_kafka_message_t *message =
            reader->library->rd_kafka_consume_queue(reader->queue, WAIT_MILLIS);
        if (!message) {
            if (!silent_since) silent_since = clock_steady_nanos();
            TRY(kafka_check_wait(reader->client, silent_since, "the records do not come"));
            continue;
        }
        silent_since = 0;
        const Status status = take_message(reader, message);
        reader->library->rd_kafka_message_destroy(message);
        TRY(status);
    }
    return close_batch(reader);
}

Status kafka_read(KafkaClient *client, KafkaPartitions *partitions, size_t most_bytes,
                  bool checks_all, SharedRows *out)
{
    Command *command = client->command;
    Reader reader = {client,         client->library, command->arena,
                     command->error, partitions,      .rows = out};
    NEED(reader.schema = kafka_schema(command, client->options));
    NEED(reader.topics =
             ARENA_NEW(command->arena, rd_kafka_topic_t *, partitions->count, command->error));
    reader.queue = client->library->rd_kafka_queue_new(client->handle);
    const Status status = fetch(&reader, most_bytes, checks_all);
    for (uint32_t i = 0; i < partitions->count; i++) {
        stop_partition(&reader, i);
    }
    client->library->rd_kafka_queue_destroy(reader.queue);
    return status;
}
