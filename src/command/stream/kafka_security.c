/* kafka_security.c: turns the options of SASL and TLS, in Java's spelling or librdkafka's, into
 * librdkafka's settings. Only those listed here pass: some of the others run programs. */
#include "command/stream/kafka_options.h"
#include "expr/functions/secret_reference.h"
#include "format/text/options.h"

#include <ctype.h>

typedef enum { NEVER_SECRET, MAY_BE_SECRET, ALWAYS_SECRET } Secrecy;

static const struct {
    const char *option, *setting;
    Secrecy secrecy;
} passed_on[] = {
    {"kafka.sasl.mechanism", "sasl.mechanism"},
    {"kafka.sasl.username", "sasl.username", MAY_BE_SECRET},
    {"kafka.sasl.password", "sasl.password", ALWAYS_SECRET},
    {"kafka.ssl.ca.location", "ssl.ca.location"},
    {"kafka.ssl.truststore.location", "ssl.ca.location"},
    {"kafka.ssl.truststore.certificates", "ssl.ca.pem", MAY_BE_SECRET},
    {"kafka.ssl.certificate.location", "ssl.certificate.location"},
    {"kafka.ssl.key.location", "ssl.key.location"},
    {"kafka.ssl.key.password", "ssl.key.password", ALWAYS_SECRET},
};

typedef struct {
    KafkaOptions *options;
    Arena *arena;
    Error *error;
} Security;

static Status set(Security *security, const char *setting, const char *value)
{
    Properties *settings = &security->options->settings;
    if (properties_get(settings, setting))
        return FAIL(security->error, ERROR_INVALID_OPTIONS, "two options give %s", setting);
    return properties_set(settings, setting, value, security->arena, security->error);
}

static const char *reveal(Security *security, const char *option, const char *value,
                          Secrecy secrecy)
{
    const bool has_secret = secret_reference_find(value).length > 0;
    if (secrecy == NEVER_SECRET && has_secret) {
        error_set(security->error, ERROR_INVALID_OPTIONS,
                  "the option `%s` takes no secret: only credentials do", option);
        return NULL;
    }
    if (secrecy == ALWAYS_SECRET && !has_secret) {
        error_set(security->error, ERROR_INVALID_OPTIONS,
                  "`%s` spells out a password, which a stored definition would show to all who "
                  "can read the table",
                  option);
        error_hint(security->error, "Write secret('scope', 'key') in its place, and set the "
                                    "environment variable SILT_SECRET_SCOPE_KEY.");
        return NULL;
    }
    return secret_references_expand(value, security->arena, &security->options->secrets,
                                    security->error);
}

/* JAAS: `LoginModule required username="name" password="word";` */

#define JAAS_OPTION "kafka.sasl.jaas.config"

/* A word, `=`, `;`, or a string without its quotes. At the end, or in an open string, it is "". */
static const char *next_jaas_token(Security *security, const char **rest)
{
    const char *at = *rest;
    while (isspace((uint8_t)*at)) {
        at++;
    }
    if (*at != '"' && *at != '\'') {
        const Text word = {at, *at == '=' || *at == ';' ? 1 : strcspn(at, " \t\r\n=;\"'")};
        *rest = at + word.length;
        return arena_text(security->arena, word, security->error);
    }
    const char quote = *at++;
    Buffer string = {.memory = security->arena->memory};
    for (; *at && *at != quote; at++) {
        if (*at == '\\' && at[1]) at++;
        buffer_append_byte(&string, *at);
    }
    if (!*at) string.length = 0;
    *rest = at + (*at == quote);
    return buffer_finish(&string, security->arena, security->error);
}

/* No message here quotes the text, which may come from a secret. */
static Status parse_jaas(Security *security, const char *text, const char **user,
                         const char **password)
{
    enum { MODULE, FLAG, FIRST_PAIR, PAIR_SIZE = 3, END = FIRST_PAIR + 2 * PAIR_SIZE, COUNT };
    const char *tokens[COUNT];
    for (int i = 0; i < COUNT; i++) {
        NEED(tokens[i] = next_jaas_token(security, &text));
    }
    if (!text_ends_with(text_of(tokens[MODULE]), ".PlainLoginModule") &&
        !text_ends_with(text_of(tokens[MODULE]), ".ScramLoginModule"))
        return FAIL(security->error, ERROR_INVALID_OPTIONS,
                    "in " JAAS_OPTION ", only PlainLoginModule and ScramLoginModule are supported");
    *user = *password = "";
    for (int i = FIRST_PAIR; i < END && strcmp(tokens[i + 1], "=") == 0; i += PAIR_SIZE) {
        if (strcmp(tokens[i], "username") == 0) *user = tokens[i + 2];
        if (strcmp(tokens[i], "password") == 0) *password = tokens[i + 2];
    }
    if (**user && **password && strcmp(tokens[END], ";") == 0 &&
        text_trim(text_of(text)).length == 0)
        return STATUS_OK;
    return FAIL(security->error, ERROR_INVALID_OPTIONS,
                JAAS_OPTION " takes the form: module required username=\"...\" password=\"...\";");
}

/* Secrets inside it are filled in after parsing, so they may hold quotes. */
static Status read_jaas(Security *security, const char *text)
{
    const char *user, *password;
    if (text_is(secret_reference_find(text), text)) {
        NEED(text = reveal(security, JAAS_OPTION, text, ALWAYS_SECRET));
        TRY(parse_jaas(security, text, &user, &password));
        TRY(LIST_APPEND(security->arena, security->error, &security->options->secrets, user));
        TRY(LIST_APPEND(security->arena, security->error, &security->options->secrets, password));
    } else {
        TRY(parse_jaas(security, text, &user, &password));
        NEED(password = reveal(security, JAAS_OPTION, password, ALWAYS_SECRET));
        NEED(user = reveal(security, JAAS_OPTION, user, MAY_BE_SECRET));
    }
    TRY(set(security, "sasl.username", user));
    return set(security, "sasl.password", password);
}

/* librdkafka would ignore what the protocol does not use, and so send in clear what the user takes
 * to be protected. */
static Status check_protocol(const Security *security, const char *protocol)
{
    const Properties *settings = &security->options->settings;
    const bool has_both = name_equal(protocol, "SASL_SSL"),
               has_sasl = has_both || name_equal(protocol, "SASL_PLAINTEXT"),
               has_tls = has_both || name_equal(protocol, "SSL");
    if (!has_sasl && !has_tls && !name_equal(protocol, "PLAINTEXT"))
        return FAIL(security->error, ERROR_INVALID_OPTIONS,
                    "kafka.security.protocol is PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL");
    for (uint32_t i = 0; i < settings->count; i++) {
        const char *key = settings->items[i].key;
        if (text_starts_with(text_of(key), "sasl.") ? has_sasl : has_tls) continue;
        return FAIL(security->error, ERROR_INVALID_OPTIONS,
                    "%s has no use while kafka.security.protocol is %s", key, protocol);
    }
    if (!has_sasl) return STATUS_OK;
    const char *mechanism = properties_get(settings, "sasl.mechanism");
    if (!mechanism || (strcmp(mechanism, "PLAIN") != 0 && strcmp(mechanism, "SCRAM-SHA-256") != 0 &&
                       strcmp(mechanism, "SCRAM-SHA-512") != 0))
        return FAIL(security->error, ERROR_INVALID_OPTIONS,
                    "kafka.sasl.mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, not %s",
                    mechanism ? mechanism : "absent");
    if (properties_get(settings, "sasl.username") && properties_get(settings, "sasl.password"))
        return STATUS_OK;
    return FAIL(security->error, ERROR_INVALID_OPTIONS,
                "SASL needs kafka.sasl.username and kafka.sasl.password, or " JAAS_OPTION);
}

Status kafka_security_take(Properties *given, Arena *arena, KafkaOptions *out, Error *error)
{
    Security security = {out, arena, error};
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        const char *option = passed_on[i].option, *value = NULL;
        TRY(options_take("read_kafka", given, (Option[]){{option, .text = &value}, {0}}, error));
        if (!value) continue;
        NEED(value = reveal(&security, option, value, passed_on[i].secrecy));
        TRY(set(&security, passed_on[i].setting, value));
    }
    const char *protocol = "PLAINTEXT", *jaas = NULL;
    const Option known[] = {
        {"kafka.security.protocol", .text = &protocol},
        {JAAS_OPTION, .text = &jaas},
        {"kafka.ssl.endpoint.identification.algorithm", .only = "https"},
        {"kafka.ssl.truststore.type", .only = "PEM"},
        {0},
    };
    TRY(options_take("read_kafka", given, known, error));
    if (jaas) TRY(read_jaas(&security, jaas));
    TRY(check_protocol(&security, protocol));
    return set(&security, "security.protocol", protocol);
}
