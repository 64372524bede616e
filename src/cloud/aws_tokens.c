#include "cloud/aws_tokens.h"

#include "base/process.h"
#include "base/system.h"
#include "cloud/aws_signature.h"
#include "cloud/user_files.h"
#include "cloud/xml.h"
#include "column/value_text.h"
#include "format/json/json.h"

#include <arpa/inet.h>

#define RELATIVE_URI "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"
#define FULL_URI "AWS_CONTAINER_CREDENTIALS_FULL_URI"
#define ECS_AGENT "169.254.170.2"

static Status finish_secret(Secret *secret, const char *expiration, Error *error)
{
    if (!secret->id || !secret->key)
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "the answer holds no keys");
    if (!expiration) return STATUS_OK;
    if (!parse_timestamp(text_of(expiration), NULL, &secret->expires_micros))
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "the answer's Expiration is not a time");
    if (secret->expires_micros > clock_wall_micros()) return STATUS_OK;
    return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "the keys in the answer have expired");
}

static Status read_keys(const Json *json, const char *token_name, Arena *arena, Secret *out,
                        Error *error)
{
    *out = (Secret){0};
    const char *expiration = NULL;
    const char *const names[] = {"AccessKeyId", "SecretAccessKey", token_name, "Expiration"};
    const char **const values[] = {&out->id, &out->key, &out->token, &expiration};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Text text;
        if (json_as_text(json_member(json, names[i]), &text) && text.length)
            NEED(*values[i] = arena_text(arena, text, error));
    }
    return finish_secret(out, expiration, error);
}

/* Gives the body of a success. */
static Status ask(const Cloud *cloud, const HttpRequest *request, Arena *arena, Text *out,
                  Error *error)
{
    HttpReply reply;
    TRY(http_send(cloud->http, request, arena, &reply, error));
    *out = reply.body;
    if (http_is_success(&reply)) return STATUS_OK;
    const Xml *failure = xml_child(xml_parse(reply.body, arena, error), "Error");
    const char *code = xml_text(failure, "Code"), *message = xml_text(failure, "Message");
    /* This one names who may not do what; the others may quote the request. */
    if (!code || !message || strcmp(code, "AccessDenied") != 0) message = "";
    const bool is_passing = reply.status == 429 || reply.status >= 500;
    return FAIL(error, is_passing ? ERROR_STORE_UNAVAILABLE : ERROR_STORE_ACCESS_DENIED,
                "%.*s gave no keys, but answered %ld%s%.80s%s%.300s",
                TEXT_ARGUMENT(url_host(request->url)), reply.status, code ? " " : "",
                code ? code : "", *message ? ": " : "", message);
}

/* The caller proves who it is by its keys, or by a web token. */
static Status call_token_service(const Cloud *cloud, const AwsRole *role, Secret caller,
                                 const char *web_token, Arena *arena, Secret *out, Error *error)
{
    const Property fields[] = {
        {"Action", web_token ? "AssumeRoleWithWebIdentity" : "AssumeRole"},
        {"Version", "2011-06-15"},
        {"RoleArn", role->arn},
        {"RoleSessionName", role->session_name ? role->session_name : "silt"},
        {"DurationSeconds", role->seconds},
        {"Policy", role->policy},
        {"ExternalId", web_token ? NULL : role->external_id},
        {"WebIdentityToken", web_token},
    };
    Properties form = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].value) TRY(LIST_APPEND(arena, error, &form, fields[i]));
    }
    Buffer *body = buffer_create(arena, error);
    NEED(body);
    url_append_pairs(body, &form);
    TRY(buffer_check(body, error));
    HttpRequest request = {"POST", endpoint_resolve(role->endpoint, arena, error),
                           PAIRS({"Content-Type", "application/x-www-form-urlencoded"}),
                           buffer_text(body)};
    NEED(request.url);
    const AwsSigner signer = {caller, role->region, "sts", clock_wall_micros()};
    if (!web_token) TRY(aws_sign(cloud->crypto, &signer, &request, arena, error));

    Text answer;
    TRY(ask(cloud, &request, arena, &answer, error));
    const char *result = web_token ? "AssumeRoleWithWebIdentityResult" : "AssumeRoleResult";
    const Xml *keys = xml_child(xml_child(xml_parse(answer, arena, error), result), "Credentials");
    *out = (Secret){xml_text(keys, "AccessKeyId"), xml_text(keys, "SecretAccessKey"),
                    xml_text(keys, "SessionToken")};
    return finish_secret(out, xml_text(keys, "Expiration"), error);
}

Status aws_assume_role(const Cloud *cloud, const AwsRole *role, Secret caller, Arena *arena,
                       Secret *out, Error *error)
{
    if (!caller.id)
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "a role cannot be assumed without keys");
    return call_token_service(cloud, role, caller, NULL, arena, out, error);
}

Status aws_assume_role_by_token(const Cloud *cloud, const AwsRole *role, const char *token_file,
                                Arena *arena, Secret *out, Error *error)
{
    const char *token = user_file_read_token(cloud->runtime, token_file, arena, error);
    NEED(token);
    return call_token_service(cloud, role, (Secret){0}, token, arena, out, error);
}

Status aws_ask_process(const Cloud *cloud, const char *command, Arena *arena, Secret *out,
                       Error *error)
{
    Text output;
    if (process_run(cloud->runtime, (const char *[]){"/bin/sh", "-c", command, NULL}, arena,
                    &output, error) != STATUS_OK) {
        if (error->error_class == ERROR_IO_ERROR) {
            error->error_class = ERROR_CREDENTIALS_NOT_FOUND;
            error_hint(error, "Run the command in a terminal to see why it fails.");
        }
        error_prefix(error, "credential_process");
        return STATUS_FAILED;
    }
    const Json *json = json_parse(output, arena, error);
    int64_t version;
    if (!json_as_integer(json_member(json, "Version"), &version) || version != 1) {
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND,
                    "credential_process must print a JSON object with \"Version\": 1");
    }
    return read_keys(json, "SessionToken", arena, out, error);
}

bool aws_is_container(void)
{
    return ENVIRONMENT(RELATIVE_URI, FULL_URI) != NULL;
}

/* Without TLS, the agent must be on this machine, or where ECS and EKS have it. */
static bool is_near(Text authority)
{
    static const char *const hosts[] = {"localhost", "[::1]", ECS_AGENT, "169.254.170.23",
                                        "[fd00:ec2::23]"};
    const char *colon = memrchr(authority.data, ':', authority.length);
    if (colon && !text_ends_with(authority, "]"))
        authority.length = (size_t)(colon - authority.data);
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        if (text_is(authority, hosts[i])) return true;
    }
    char host[INET_ADDRSTRLEN] = {0};
    if (authority.length >= sizeof host) return false;
    memcpy(host, authority.data, authority.length);
    uint8_t address[4];
    return inet_pton(AF_INET, host, address) == 1 && address[0] == IN_LOOPBACKNET;
}

Status aws_ask_container(const Cloud *cloud, Arena *arena, Secret *out, Error *error)
{
    const char *path = ENVIRONMENT(RELATIVE_URI);
    HttpRequest request = {"GET", ENVIRONMENT(FULL_URI)};
    if (path) NEED(request.url = arena_printf(arena, error, "http://" ECS_AGENT "%s", path));
    if (!request.url)
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND,
                    "neither $" RELATIVE_URI " nor $" FULL_URI " is set");
    request.is_direct = is_near(url_host(request.url));
    if (!request.is_direct && !text_starts_with(text_of(request.url), "https://")) {
        return FAIL(error, ERROR_INVALID_CONF_VALUE,
                    "the agent's URL must use https, or name this machine or the platform's agent");
    }
    const char *file = ENVIRONMENT("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const char *token = ENVIRONMENT("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    if (file) NEED(token = user_file_read_token(cloud->runtime, file, arena, error));
    if (token) TRY(properties_set(&request.headers, "Authorization", token, arena, error));
    Text answer;
    TRY(ask(cloud, &request, arena, &answer, error));
    return read_keys(json_parse(answer, arena, error), "Token", arena, out, error);
}

Status aws_ask_instance(const Cloud *cloud, const char *endpoint, Arena *arena, Secret *out,
                        Error *error)
{
    const char *is_disabled = ENVIRONMENT("AWS_EC2_METADATA_DISABLED");
    if (is_disabled && name_equal(is_disabled, "true"))
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "$AWS_EC2_METADATA_DISABLED forbids it");
    NEED(endpoint = endpoint_resolve(endpoint ? endpoint : "http://169.254.169.254", arena, error));
    HttpRequest request = {"PUT", arena_printf(arena, error, "%s/latest/api/token", endpoint),
                           PAIRS({"X-aws-ec2-metadata-token-ttl-seconds", "300"}),
                           .is_direct = true};
    NEED(request.url);
    Text answer;
    TRY(ask(cloud, &request, arena, &answer, error));

    Property session = {"X-aws-ec2-metadata-token", arena_text(arena, text_trim(answer), error)};
    const char *roles =
        arena_printf(arena, error, "%s/latest/meta-data/iam/security-credentials/", endpoint);
    NEED(session.value && roles);
    request = (HttpRequest){"GET", roles, {&session, 1}, .is_direct = true};
    TRY(ask(cloud, &request, arena, &answer, error));

    const Text role = text_trim(answer);
    NEED(request.url = arena_printf(arena, error, "%s%.*s", roles, TEXT_ARGUMENT(role)));
    TRY(ask(cloud, &request, arena, &answer, error));
    return read_keys(json_parse(answer, arena, error), "Token", arena, out, error);
}
