/* kafka_client.h: asks a Kafka cluster, through librdkafka, which is loaded at the first use.
 *
 * A client joins no group and commits no offset. Each call waits for at most the options' timeout
 * and can be canceled; it fails with ERROR_STORE_ACCESS_DENIED if either side refuses the other,
 * and with ERROR_STREAM_SOURCE_UNAVAILABLE for any other fault of the cluster.
 */
#ifndef SILT_COMMAND_STREAM_KAFKA_CLIENT_H
#define SILT_COMMAND_STREAM_KAFKA_CLIENT_H

#include "base/shared_library.h"
#include "command/command.h"
#include "command/stream/kafka_options.h"

#include <librdkafka/rdkafka.h>

/* clang-format off */
#define KAFKA_FUNCTIONS(X)                                                                         \
    X(rd_kafka_conf_new) X(rd_kafka_conf_set) X(rd_kafka_conf_set_opaque)                          \
    X(rd_kafka_conf_set_log_cb) X(rd_kafka_conf_set_error_cb) X(rd_kafka_conf_destroy)             \
    X(rd_kafka_new) X(rd_kafka_destroy) X(rd_kafka_poll) X(rd_kafka_err2str)                       \
    X(rd_kafka_clusterid) X(rd_kafka_mem_free) X(rd_kafka_metadata) X(rd_kafka_metadata_destroy)   \
    X(rd_kafka_topic_new) X(rd_kafka_topic_name) X(rd_kafka_topic_destroy)                         \
    X(rd_kafka_topic_partition_list_new) X(rd_kafka_topic_partition_list_add)                      \
    X(rd_kafka_topic_partition_list_destroy) X(rd_kafka_offsets_for_times)                         \
    X(rd_kafka_queue_new) X(rd_kafka_queue_destroy) X(rd_kafka_consume_start_queue)                \
    X(rd_kafka_consume_queue) X(rd_kafka_consume_stop) X(rd_kafka_last_error)                      \
    X(rd_kafka_message_timestamp) X(rd_kafka_message_headers) X(rd_kafka_header_get_all)           \
    X(rd_kafka_message_errstr) X(rd_kafka_message_destroy) X(rd_kafka_version)
/* clang-format on */

typedef struct {
    KAFKA_FUNCTIONS(LIBRARY_MEMBER)
} KafkaLibrary;

typedef struct KafkaConnection KafkaConnection;

/* One use of a connection, which the session keeps for the next. */
typedef struct {
    Command *command;
    const KafkaOptions *options;
    const KafkaLibrary *library;
    KafkaConnection *connection;
    rd_kafka_t *handle;
} KafkaClient;

typedef struct {
    const char *topic;
    int32_t number;

    /* The position, which a flow keeps */
    int64_t first; /* Where reading began. */
    int64_t next;
    int64_t last;        /* The offset of the last record that was read, or -1; */
    int64_t fingerprint; /* if it has another now, the topic is not the one that was read. */
    bool is_gone;        /* And the user has been told. */

    /* As of this batch */
    bool is_known;     /* It has a position. */
    bool is_live;      /* The options select it, and the cluster has it. */
    int64_t low, high; /* It holds the offsets from `low` up to, but without, `high`. */
    int64_t stop;      /* The batch reads up to here. */
    bool is_replaced;  /* The fingerprint differs. */
} KafkaPartition;

typedef LIST(KafkaPartition) KafkaPartitions;

MUST_CHECK Status kafka_connect(Command *command, const KafkaOptions *options, KafkaClient *out);

/* After a failure, so that the next use starts from a new connection. */
void kafka_disconnect(KafkaClient *client);

/* Appends those of a topic, or of all if it is NULL. A topic that does not exist has none. */
MUST_CHECK Status kafka_list_partitions(KafkaClient *client, const char *topic,
                                        KafkaPartitions *out);

/* After kafka_list_partitions. It is empty if the cluster has none. */
MUST_CHECK const char *kafka_cluster_id(KafkaClient *client);

/* For each live partition, the offset at KAFKA_EARLIEST, at KAFKA_LATEST, or of the first record
 * since a time; -1 if there is no such record. */
MUST_CHECK const int64_t *kafka_find_offsets(KafkaClient *client, const KafkaPartitions *partitions,
                                             int64_t when);

/* For a wait that began at `since_nanos`: fails if it is canceled, hopeless or too long. */
MUST_CHECK Status kafka_check_wait(KafkaClient *client, int64_t since_nanos, const char *reason);

/* Fails with librdkafka's words, less any secret. */
Status kafka_fail(const KafkaClient *client, const char *reason);

/* Records (kafka_records.c) */

/* By topic, then by number. */
int kafka_partition_compare(const void *left, const void *right);

MUST_CHECK const Type *kafka_schema(Command *command, const KafkaOptions *options);

/* Reads each live partition from `next` towards `stop`, and moves its position. It ends early once
 * the rows take `most_bytes`. With `checks_all`, fingerprints are compared even where there is
 * nothing to read. `partitions` is in order. */
MUST_CHECK Status kafka_read(KafkaClient *client, KafkaPartitions *partitions, size_t most_bytes,
                             bool checks_all, SharedRows *out);

#endif
