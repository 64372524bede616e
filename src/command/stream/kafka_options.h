/* kafka_options.h: what the options of read_kafka ask for, checked and with secrets filled in. */
#ifndef SILT_COMMAND_STREAM_KAFKA_OPTIONS_H
#define SILT_COMMAND_STREAM_KAFKA_OPTIONS_H

#include "expr/functions/regex.h"
#include "format/json/json.h"

/* As Kafka's protocol and Spark's JSON spell them. */
enum { KAFKA_LATEST = -1, KAFKA_EARLIEST = -2 };

typedef struct {
    /* How to connect */
    const char *servers;
    Properties settings; /* librdkafka's. They hold the values of secrets, */
    NameList secrets;    /* which no message may show. */
    uint32_t timeout_millis;

    /* What to read: the topics that match `pattern`, or else `topics`. */
    Regex *pattern;
    NameList topics;
    const Json *assigned; /* The partitions of each topic; NULL for all. */

    /* Where to start: at `start_offsets`, or else at `start`. */
    const Json *start_offsets;
    int64_t start;             /* Milliseconds since 1970, KAFKA_LATEST or KAFKA_EARLIEST. */
    bool starts_late_if_quiet; /* In a partition that has no record since that time. */

    uint32_t most_offsets; /* In a batch; 0 for any number. */
    bool fails_on_loss;
    bool has_headers;
} KafkaOptions;

MUST_CHECK Status kafka_options_read(Properties given, bool is_stream, Arena *arena,
                                     KafkaOptions *out, Error *error);

/* Takes the `kafka.` options of SASL and TLS out of `given` (kafka_security.c). */
MUST_CHECK Status kafka_security_take(Properties *given, Arena *arena, KafkaOptions *out,
                                      Error *error);

#endif
