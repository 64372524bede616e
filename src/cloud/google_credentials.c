#include "cloud/google_credentials.h"

#include "base/calendar.h"
#include "base/system.h"
#include "cloud/hadoop_settings.h"
#include "cloud/oauth.h"
#include "cloud/user_files.h"
#include "format/json/json.h"

#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define SCOPE "https://www.googleapis.com/auth/devstorage.read_write"
#define KEY_FILE_SETTING "auth.service.account.json.keyfile"
#define GCLOUD_FILE "application_default_credentials.json"

enum { ASSERTION_SECONDS = 3600 };

typedef struct {
    Service *service;
    Properties settings;
    bool is_emulator;
} Google;

/* One search for a token. */
typedef struct {
    Service *service;
    const Properties *settings;
    Arena *arena;
    Secret *out;
    const char *source; /* The one that was chosen. */
} Search;

static const char *setting(const Search *search, const char *name)
{
    return properties_get(search->settings, name);
}

/* A service account or a user is described by the members of a key file, wherever it was found. */
static Status need_members(const Properties *key, const char *const *names, Error *error)
{
    for (; *names; names++) {
        if (!properties_get(key, *names))
            return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "%s is missing", *names);
    }
    return STATUS_OK;
}

static const char *token_url(const Search *search, const Properties *key)
{
    const char *url = setting(search, "token.server.url");
    if (!url) url = properties_get(key, "token_uri");
    return url ? url : TOKEN_URL;
}

/* Base64 as RFC 7515 has it: safe in a URL, and not padded. */
static Status append_segment(Buffer *token, Text bytes, Arena *arena, Error *error)
{
    const char *digit = spell_base64(bytes, arena, error);
    NEED(digit);
    if (token->length) buffer_append_byte(token, '.');
    for (; *digit && *digit != '='; digit++) {
        buffer_append_byte(token, (char)(*digit == '+' ? '-' : *digit == '/' ? '_' : *digit));
    }
    return buffer_check(token, error);
}

static const char *sign_assertion(const Search *search, const Properties *key, Error *error)
{
    Arena *arena = search->arena;
    Buffer *header = buffer_create(arena, error), *claims = buffer_create(arena, error),
           *token = buffer_create(arena, error);
    if (!header || !claims || !token) return NULL;
    json_begin_object(header);
    json_put_string(header, "alg", "RS256");
    json_put_string(header, "typ", "JWT");
    json_put_string(header, "kid", properties_get(key, "private_key_id"));
    json_end_object(header);
    TRY_OR_NULL(buffer_check(header, error));

    const int64_t now = clock_wall_micros() / MICROS_PER_SECOND;
    json_begin_object(claims);
    json_put_string(claims, "iss", properties_get(key, "client_email"));
    json_put_string(claims, "scope", SCOPE);
    json_put_string(claims, "aud", TOKEN_URL); /* Always, by whatever URL it is reached. */
    json_put_integer(claims, "iat", now);
    json_put_integer(claims, "exp", now + ASSERTION_SECONDS);
    json_end_object(claims);
    TRY_OR_NULL(buffer_check(claims, error));

    TRY_OR_NULL(append_segment(token, buffer_text(header), arena, error));
    TRY_OR_NULL(append_segment(token, buffer_text(claims), arena, error));
    Text signature;
    TRY_OR_NULL(crypto_sign_rsa(search->service->cloud->crypto,
                                text_of(properties_get(key, "private_key")), buffer_text(token),
                                arena, &signature, error));
    TRY_OR_NULL(append_segment(token, signature, arena, error));
    return arena_text(arena, buffer_text(token), error);
}

static Status use_service_account(const Search *search, const Properties *key, Error *error)
{
    TRY(need_members(key, (const char *[]){"client_email", "private_key", NULL}, error));
    const char *assertion = sign_assertion(search, key, error);
    NEED(assertion);
    return oauth_post(search->service->cloud->http, token_url(search, key),
                      PAIRS({"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                            {"assertion", assertion}),
                      search->arena, search->out, error);
}

static Status use_user(const Search *search, const Properties *key, Error *error)
{
    TRY(need_members(key, (const char *[]){"client_id", "client_secret", "refresh_token", NULL},
                     error));
    return oauth_post(search->service->cloud->http, token_url(search, key),
                      PAIRS({"grant_type", "refresh_token"},
                            {"client_id", properties_get(key, "client_id")},
                            {"client_secret", properties_get(key, "client_secret")},
                            {"refresh_token", properties_get(key, "refresh_token")}),
                      search->arena, search->out, error);
}

static Status use_key_text(const Search *search, Text text, Error *error)
{
    Arena *arena = search->arena;
    const Json *json = json_parse(text, arena, error);
    if (!json || json->kind != JSON_OBJECT)
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "the file is not a JSON object");
    Properties key = {0};
    for (const Json *member = json->first; member; member = member->next) {
        if (member->kind != JSON_STRING) continue;
        const char *name = arena_text(arena, member->key, error);
        NEED(name);
        TRY(properties_set(&key, name, arena_text(arena, member->text, error), arena, error));
    }
    TRY(need_members(&key, (const char *[]){"type", NULL}, error));
    const char *type = properties_get(&key, "type");
    const char *universe = properties_get(&key, "universe_domain");
    if (universe && strcmp(universe, "googleapis.com") != 0)
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "the universe_domain %.80s is not supported",
                    universe);
    if (strcmp(type, "service_account") == 0) return use_service_account(search, &key, error);
    if (strcmp(type, "authorized_user") == 0) return use_user(search, &key, error);
    error_set(error, ERROR_UNSUPPORTED_FEATURE, "credentials of type %.80s are not supported",
              type);
    error_hint(error, "Use a service account's key file, or run "
                      "`gcloud auth application-default login`.");
    return STATUS_FAILED;
}

static Status use_key_file(Search *search, const char *source, const char *path, Error *error)
{
    search->source = source;
    if (!path) return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "it is not set");
    Text text;
    TRY(user_file_read(search->service->cloud->runtime, path, search->arena, &text, error));
    return use_key_text(search, text, error);
}

/* `names` leads from the members of a key file to the settings that stand for them. */
static Status key_from_settings(const Search *search, Properties names, Properties *key,
                                Error *error)
{
    for (uint32_t i = 0; i < names.count; i++) {
        const char *name = names.items[i].value, *value = setting(search, name);
        if (!value)
            return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, GCS_PREFIX "%s is not set", name);
        TRY(properties_set(key, names.items[i].key, value, search->arena, error));
    }
    return STATUS_OK;
}

static Status use_account_settings(Search *search, Error *error)
{
    search->source = GCS_PREFIX "auth.service.account.private.key";
    Properties key = {0};
    TRY(key_from_settings(search,
                          PAIRS({"client_email", "auth.service.account.email"},
                                {"private_key_id", "auth.service.account.private.key.id"},
                                {"private_key", "auth.service.account.private.key"}),
                          &key, error));
    /* It is copied from a key file, where line ends are escaped. */
    Buffer pem = {.memory = search->arena->memory};
    for (const char *byte = properties_get(&key, "private_key"); *byte; byte++) {
        const bool is_line_end = byte[0] == '\\' && byte[1] == 'n';
        buffer_append(&pem, is_line_end ? "\n" : byte, 1);
        byte += is_line_end;
    }
    TRY(properties_set(&key, "private_key", buffer_finish(&pem, search->arena, error),
                       search->arena, error));
    return use_service_account(search, &key, error);
}

static Status use_user_settings(Search *search, Error *error)
{
    search->source = GCS_PREFIX "auth.refresh.token";
    Properties key = {0};
    TRY(key_from_settings(search,
                          PAIRS({"client_id", "auth.client.id"},
                                {"client_secret", "auth.client.secret"},
                                {"refresh_token", "auth.refresh.token"}),
                          &key, error));
    return use_user(search, &key, error);
}

static Status use_key_file_setting(Search *search, Error *error)
{
    return use_key_file(search, GCS_PREFIX KEY_FILE_SETTING, setting(search, KEY_FILE_SETTING),
                        error);
}

static Status use_metadata_server(Search *search, Error *error)
{
    search->source = "the metadata server";
    const char *host = ENVIRONMENT("GCE_METADATA_HOST");
    const char *url =
        arena_printf(search->arena, error,
                     "http://%s/computeMetadata/v1/instance/service-accounts/default/token",
                     host ? host : "metadata.google.internal");
    NEED(url);
    const HttpRequest request = {"GET", url, PAIRS({"Metadata-Flavor", "Google"}),
                                 .is_direct = true};
    return oauth_send(search->service->cloud->http, &request, search->arena, search->out, error);
}

static Status use_nothing(Search *search, Error *error)
{
    search->source = "no credentials, anonymously";
    return STATUS_OK;
}

static Status use_application_default(Search *search, Error *error)
{
    const char *path = ENVIRONMENT("GOOGLE_APPLICATION_CREDENTIALS");
    if (path) return use_key_file(search, "$GOOGLE_APPLICATION_CREDENTIALS", path, error);

    const char *folder = ENVIRONMENT("CLOUDSDK_CONFIG");
    NEED(path = arena_printf(search->arena, error, "%s/" GCLOUD_FILE,
                             folder ? folder : "~/.config/gcloud"));
    Text text;
    TRY(user_file_read_any(search->service->cloud->runtime, path, search->arena, &text, error));
    if (text.data) {
        search->source = "gcloud's " GCLOUD_FILE;
        return use_key_text(search, text, error);
    }
    /* The last three are set by Cloud Run and App Engine. */
    if (ENVIRONMENT("GCE_METADATA_HOST", "K_SERVICE", "CLOUD_RUN_JOB", "GAE_SERVICE"))
        return use_metadata_server(search, error);
    error_set(error, ERROR_CREDENTIALS_NOT_FOUND,
              "found no Google credentials; tried the settings " GCS_PREFIX "auth.*, "
              "$GOOGLE_APPLICATION_CREDENTIALS, %s and $GCE_METADATA_HOST",
              path);
    error_hint(error, "Run `gcloud auth application-default login`, or SET " GCS_PREFIX
                      "auth.type to COMPUTE_ENGINE on Google's machines, or to UNAUTHENTICATED for "
                      "public data.");
    return STATUS_FAILED;
}

static Status use_type(Search *search, const char *type, Error *error)
{
    static const struct {
        const char *name;
        Status (*use)(Search *search, Error *error);
    } types[] = {
        {"APPLICATION_DEFAULT", use_application_default},
        {"COMPUTE_ENGINE", use_metadata_server},
        {"SERVICE_ACCOUNT_JSON_KEYFILE", use_key_file_setting},
        {"UNAUTHENTICATED", use_nothing},
        {"USER_CREDENTIALS", use_user_settings},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (name_equal(type, types[i].name)) return types[i].use(search, error);
    }
    return FAIL(error, ERROR_UNSUPPORTED_FEATURE, GCS_PREFIX "auth.type %.80s is not supported",
                type);
}

static Status choose_source(Search *search, bool is_emulator, Error *error)
{
    const char *type = setting(search, "auth.type");
    if (type) return use_type(search, type, error);
    if (setting(search, "auth.service.account.private.key"))
        return use_account_settings(search, error);
    if (setting(search, KEY_FILE_SETTING)) return use_key_file_setting(search, error);
    bool is_anonymous = is_emulator;
    TRY(hadoop_read_switch(search->settings, GCS_PREFIX, "auth.null.enable", &is_anonymous, error));
    return is_anonymous ? use_nothing(search, error) : use_application_default(search, error);
}

static Status find_token(void *context, Arena *arena, Secret *out, Error *error)
{
    const Google *google = context;
    Search search = {google->service, &google->settings, arena, out};
    const Status status = choose_source(&search, google->is_emulator, error);
    google->service->signed_in_by = search.source;
    if (status != STATUS_OK && search.source)
        error_prefix(error, "cannot sign in by %s", search.source);
    return status;
}

SecretKeeper *google_keeper_create(Service *service, Properties settings, bool is_emulator,
                                   Arena *arena, Error *error)
{
    Google *google =
        arena_copy(arena, &(Google){service, settings, is_emulator}, sizeof(Google), error);
    return google ? secret_keeper_create(find_token, google, arena, error) : NULL;
}
