#include "command/stream/kafka_client.h"

#include "base/system.h"

#include <stdio.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 16,
    REASON_SIZE = 600,
    VERSION_WITH_RIGHT_SCRAM = 0x02060100,

    /* A request cannot be interrupted, so it gets little time at first, and more when repeated. */
    FIRST_ATTEMPT_MILLIS = 250,
    LONGEST_ATTEMPT_MILLIS = 2000,
    PAUSE_MICROS = 50000,
};

static const Property fixed_settings[] = {
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"auto.offset.reset", "error"},
    {"allow.auto.create.topics", "false"},
    {"enable.partition.eof", "true"},
    {"check.crcs", "true"},
    {"enable.ssl.certificate.verification", "true"},
    {"ssl.endpoint.identification.algorithm", "https"},
    {"socket.keepalive.enable", "true"},
    {"socket.nagle.disable", "true"},
    {"reconnect.backoff.max.ms", "1000"},
    /* Only records that exist are fetched, and a fetch that waits holds up all other requests. */
    {"fetch.wait.max.ms", "5"},
    {"fetch.error.backoff.ms", "50"},
    /* A full queue stops fetching for a second, so let only its bytes count, and fetch less. */
    {"queued.min.messages", "10000000"},
    {"queued.max.messages.kbytes", "65536"},
    {"fetch.max.bytes", "16777216"},
};

struct KafkaConnection {
    Arena arena;
    Properties settings;
    rd_kafka_t *handle; /* NULL if this one is free. */
    int64_t used_nanos;

    /* What went wrong in the background. librdkafka reports it during rd_kafka_poll. */
    char trouble[REASON_SIZE];
    bool is_refused;
};

struct KafkaConnections {
    KafkaLibrary library;
    KafkaConnection items[MOST_CONNECTIONS];
};

static void close_connection(const KafkaLibrary *library, KafkaConnection *connection)
{
    if (connection->handle) library->rd_kafka_destroy(connection->handle);
    arena_release(&connection->arena);
    *connection = (KafkaConnection){connection->arena};
}

static void close_all(void *resource)
{
    KafkaConnections *all = resource;
    for (int i = 0; i < MOST_CONNECTIONS; i++) {
        close_connection(&all->library, &all->items[i]);
    }
}

static KafkaConnections *connections_of(Session *session, Error *error)
{
    static const char *const names[] = {KAFKA_FUNCTIONS(LIBRARY_NAME) NULL};
    if (session->kafka) return session->kafka;
    KafkaLibrary library;
    TRY_OR_NULL(shared_library_load("librdkafka.so.1", names, &library, error));
    KafkaConnections *all = ARENA_NEW(&session->arena, KafkaConnections, 1, error);
    if (!all) return NULL;
    all->library = library;
    for (int i = 0; i < MOST_CONNECTIONS; i++) {
        all->items[i].arena.memory = &session->memory;
    }
    TRY_OR_NULL(arena_defer(&session->arena, close_all, all, error));
    return session->kafka = all;
}

static void drop_log(const rd_kafka_t *handle, int level, const char *facility, const char *message)
{
}

static void note_trouble(rd_kafka_t *handle, int code, const char *reason, void *context)
{
    KafkaConnection *connection = context;
    /* That all brokers are down says less than why. */
    if (connection->is_refused ||
        (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && *connection->trouble))
        return;
    snprintf(connection->trouble, sizeof connection->trouble, "%s", reason);
    connection->is_refused =
        code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
}

Status kafka_fail(const KafkaClient *client, const char *reason)
{
    char shown[REASON_SIZE];
    snprintf(shown, sizeof shown, "%s", reason);
    const NameList *secrets = &client->options->secrets;
    for (uint32_t i = 0; i < secrets->count; i++) {
        const size_t length = strlen(secrets->items[i]);
        for (char *at = shown; (at = strstr(at, secrets->items[i])); at += length) {
            memset(at, '*', length);
        }
    }
    return FAIL(client->command->error, ERROR_STREAM_SOURCE_UNAVAILABLE, "Kafka at %s: %s",
                client->options->servers, shown);
}

static bool configure(const KafkaLibrary *library, rd_kafka_conf_t *configuration,
                      const Property *settings, size_t count, char reason[REASON_SIZE])
{
    for (size_t i = 0; i < count; i++) {
        if (library->rd_kafka_conf_set(configuration, settings[i].key, settings[i].value, reason,
                                       REASON_SIZE) != RD_KAFKA_CONF_OK)
            return false;
    }
    return true;
}

static Status open_connection(KafkaClient *client)
{
    const KafkaLibrary *library = client->library;
    KafkaConnection *connection = client->connection;
    const Properties *settings = &client->options->settings;
    close_connection(library, connection);
    TRY(properties_merge(&connection->settings, settings, &connection->arena,
                         client->command->error));
    char reason[REASON_SIZE];
    rd_kafka_conf_t *configuration = library->rd_kafka_conf_new();
    library->rd_kafka_conf_set_opaque(configuration, connection);
    library->rd_kafka_conf_set_log_cb(configuration, drop_log);
    library->rd_kafka_conf_set_error_cb(configuration, note_trouble);
    if (configure(library, configuration, fixed_settings, COUNT_OF(fixed_settings), reason) &&
        configure(library, configuration, settings->items, settings->count, reason)) {
        connection->handle =
            library->rd_kafka_new(RD_KAFKA_CONSUMER, configuration, reason, sizeof reason);
    }
    if (connection->handle) return STATUS_OK;
    library->rd_kafka_conf_destroy(configuration);
    kafka_fail(client, reason);
    client->command->error->error_class = ERROR_INVALID_OPTIONS;
    return STATUS_FAILED;
}

static bool serves(const KafkaConnection *connection, const Properties *settings)
{
    bool is_same = connection->handle && connection->settings.count == settings->count;
    for (uint32_t i = 0; is_same && i < settings->count; i++) {
        const char *value = properties_get(&connection->settings, settings->items[i].key);
        is_same = value && strcmp(value, settings->items[i].value) == 0;
    }
    return is_same;
}

Status kafka_connect(Command *command, const KafkaOptions *options, KafkaClient *out)
{
    KafkaConnections *all = connections_of(command->session, command->error);
    NEED(all);
    KafkaConnection *found = NULL, *oldest = all->items;
    for (int i = 0; i < MOST_CONNECTIONS; i++) {
        if (serves(&all->items[i], &options->settings)) found = &all->items[i];
        if (all->items[i].used_nanos < oldest->used_nanos) oldest = &all->items[i];
    }
    KafkaConnection *connection = found ? found : oldest;
    *out = (KafkaClient){command, options, &all->library, connection};
    if (found) {
        /* What happened while nobody was asking may be over. */
        all->library.rd_kafka_poll(connection->handle, 0);
        connection->trouble[0] = '\0';
        connection->is_refused = false;
    } else {
        TRY(open_connection(out));
    }
    connection->used_nanos = clock_steady_nanos();
    out->handle = connection->handle;
    return STATUS_OK;
}

void kafka_disconnect(KafkaClient *client)
{
    close_connection(client->library, client->connection);
}

/* Another class tells a runner that waiting will not help. */
static Status fail_as_refused(const KafkaClient *client, const char *reason)
{
    kafka_fail(client, reason);
    client->command->error->error_class = ERROR_STORE_ACCESS_DENIED;
    if (strstr(reason, "SCRAM") && client->library->rd_kafka_version() < VERSION_WITH_RIGHT_SCRAM)
        error_hint(client->command->error, "If the password is right: for SCRAM, Kafka 4 needs "
                                           "librdkafka 2.6.1 or later, and this one is older.");
    return STATUS_FAILED;
}

Status kafka_check_wait(KafkaClient *client, int64_t since_nanos, const char *reason)
{
    Command *command = client->command;
    const KafkaConnection *connection = client->connection;
    TRY(runtime_check_canceled(command->runtime, command->error));
    client->library->rd_kafka_poll(client->handle, 0);
    if (connection->is_refused) return fail_as_refused(client, connection->trouble);
    const uint32_t timeout = client->options->timeout_millis;
    if ((clock_steady_nanos() - since_nanos) / 1000000 < timeout) return STATUS_OK;
    kafka_fail(client, *connection->trouble ? connection->trouble : reason);
    error_hint(command->error,
               "It gave no answer within %u ms (kafka.request.timeout.ms). Check the address and "
               "kafka.security.protocol.",
               timeout);
    return STATUS_FAILED;
}

/* One try of a request. */
typedef rd_kafka_resp_err_t Attempt(KafkaClient *client, void *request, int millis);

static Status ask(KafkaClient *client, Attempt *attempt, void *request)
{
    const int64_t start = clock_steady_nanos();
    for (int millis = FIRST_ATTEMPT_MILLIS;; millis = MIN(2 * millis, LONGEST_ATTEMPT_MILLIS)) {
        const rd_kafka_resp_err_t code = attempt(client, request, millis);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return STATUS_OK;
        const char *reason = client->library->rd_kafka_err2str(code);
        if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
            return fail_as_refused(client, reason);
        TRY(kafka_check_wait(client, start, reason));
        usleep(PAUSE_MICROS);
    }
}

typedef struct {
    rd_kafka_topic_t *topic; /* NULL for all. */
    const rd_kafka_metadata_t *answer;
} MetadataRequest;

static rd_kafka_resp_err_t try_metadata(KafkaClient *client, void *context, int millis)
{
    MetadataRequest *request = context;
    rd_kafka_resp_err_t code = client->library->rd_kafka_metadata(
        client->handle, !request->topic, request->topic, &request->answer, millis);
    if (code) return code;
    for (int i = 0; !code && i < request->answer->topic_cnt; i++) {
        if (request->answer->topics[i].err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
            code = request->answer->topics[i].err;
    }
    if (code) client->library->rd_kafka_metadata_destroy(request->answer);
    return code;
}

static Status copy_partitions(const rd_kafka_metadata_t *answer, Arena *arena, KafkaPartitions *out,
                              Error *error)
{
    for (int i = 0; i < answer->topic_cnt; i++) {
        const rd_kafka_metadata_topic_t *topic = &answer->topics[i];
        const char *name = arena_text(arena, text_of(topic->topic), error);
        NEED(name);
        for (int j = 0; j < topic->partition_cnt; j++) {
            TRY(LIST_APPEND(arena, error, out, (KafkaPartition){name, topic->partitions[j].id}));
        }
    }
    return STATUS_OK;
}

Status kafka_list_partitions(KafkaClient *client, const char *topic, KafkaPartitions *out)
{
    const KafkaLibrary *library = client->library;
    MetadataRequest request = {0};
    if (topic && !(request.topic = library->rd_kafka_topic_new(client->handle, topic, NULL)))
        return kafka_fail(client, library->rd_kafka_err2str(library->rd_kafka_last_error()));
    Status status = ask(client, try_metadata, &request);
    if (status == STATUS_OK) {
        status =
            copy_partitions(request.answer, client->command->arena, out, client->command->error);
        library->rd_kafka_metadata_destroy(request.answer);
    }
    if (request.topic) library->rd_kafka_topic_destroy(request.topic);
    return status;
}

const char *kafka_cluster_id(KafkaClient *client)
{
    char *id = client->library->rd_kafka_clusterid(client->handle, 0);
    if (!id) return "";
    const char *copy = arena_text(client->command->arena, text_of(id), client->command->error);
    client->library->rd_kafka_mem_free(client->handle, id);
    return copy;
}

typedef struct {
    const KafkaPartitions *partitions;
    int64_t when;
    int64_t *offsets;
} OffsetRequest;

static rd_kafka_resp_err_t try_offsets(KafkaClient *client, void *context, int millis)
{
    const KafkaLibrary *library = client->library;
    const OffsetRequest *request = context;
    const KafkaPartitions *partitions = request->partitions;
    rd_kafka_topic_partition_list_t *list =
        library->rd_kafka_topic_partition_list_new((int)partitions->count);
    for (uint32_t i = 0; i < partitions->count; i++) {
        const KafkaPartition *partition = &partitions->items[i];
        if (!partition->is_live) continue;
        library->rd_kafka_topic_partition_list_add(list, partition->topic, partition->number)
            ->offset = request->when;
    }
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (list->cnt) code = library->rd_kafka_offsets_for_times(client->handle, list, millis);
    const rd_kafka_topic_partition_t *answer = list->elems;
    for (uint32_t i = 0; !code && i < partitions->count; i++) {
        if (!partitions->items[i].is_live) continue;
        code = answer->err;
        /* A partition that had no leader to ask comes back as it went in. */
        if (!code && answer->offset == request->when && request->when != 0)
            code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        request->offsets[i] = answer++->offset;
    }
    library->rd_kafka_topic_partition_list_destroy(list);
    return code;
}

const int64_t *kafka_find_offsets(KafkaClient *client, const KafkaPartitions *partitions,
                                  int64_t when)
{
    Command *command = client->command;
    OffsetRequest request = {partitions, when,
                             ARENA_NEW(command->arena, int64_t, partitions->count, command->error)};
    return request.offsets && ask(client, try_offsets, &request) == STATUS_OK ? request.offsets
                                                                              : NULL;
}
