#include "cloud/azure_credentials.h"

#include "base/process.h"
#include "cloud/oauth.h"
#include "cloud/user_files.h"

/* The same in each of Azure's clouds, and in OneLake. */
#define RESOURCE "https://storage.azure.com/"

#define INSTANCE_IDENTITY_URL "http://169.254.169.254/metadata/identity/oauth2/token"
#define WORKLOAD_TOKEN_FILE "/var/run/secrets/azure/tokens/azure-identity-token"
#define OAUTH_SETTING(name) "fs.azure.account.oauth2." name

typedef struct {
    Service *service;
    const AzureAccount *account;
    Arena *arena;
    Secret *out;
    Error *error;
    const char *source; /* Once one is chosen. */
} Search;

/* An application that proves who it is by a secret, or by a token that its platform has issued. */
typedef struct {
    const char *url;
    const char *id;
    const char *secret;
    const char *token_file;
} Client;

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

static Status take(Search *search, const char *source, Secret secret)
{
    search->source = source;
    *search->out = secret;
    return STATUS_OK;
}

static Status require(const Search *search, const char *value, const char *name)
{
    return value ? STATUS_OK
                 : FAIL(search->error, ERROR_CREDENTIALS_NOT_FOUND, "%s is not set", name);
}

static Status require_setting(const Search *search, const char *name, const char **out)
{
    return require(search, *out = azure_setting(search->account, name), name);
}

static Status require_variable(const Search *search, const char *name, const char **out)
{
    return require(search, *out = ENVIRONMENT(name), name);
}

static const char *token_url(const Search *search, const char *authority, const char *tenant)
{
    authority =
        either(authority, either(ENVIRONMENT("AZURE_AUTHORITY_HOST"), search->account->authority));
    if (!(authority = endpoint_resolve(authority, search->arena, search->error))) return NULL;
    Buffer url = {.memory = search->arena->memory};
    buffer_printf(&url, "%s/", authority);
    url_append_component(&url, tenant);
    buffer_print(&url, "/oauth2/v2.0/token");
    return buffer_finish(&url, search->arena, search->error);
}

static Status sign_in_client(const Search *search, const Client *client)
{
    Arena *arena = search->arena;
    Error *error = search->error;
    /* Spark's settings mostly name the first version of the endpoint. */
    const Property audience = strstr(client->url, "/oauth2/v2.0/")
                                  ? (Property){"scope", RESOURCE ".default"}
                                  : (Property){"resource", RESOURCE};
    Properties form = PAIRS({"grant_type", "client_credentials"}, {"client_id", client->id},
                            {audience.key, audience.value});
    if (client->secret) {
        TRY(properties_set(&form, "client_secret", client->secret, arena, error));
    } else {
        TRY(properties_set(&form, "client_assertion_type",
                           "urn:ietf:params:oauth:client-assertion-type:jwt-bearer", arena, error));
        /* The platform replaces the file from time to time. */
        const char *assertion =
            user_file_read_token(search->service->cloud->runtime, client->token_file, arena, error);
        TRY(properties_set(&form, "client_assertion", assertion, arena, error));
    }
    return oauth_post(search->service->cloud->http, client->url, form, arena, search->out, error);
}

static Status ask_managed_identity(const Search *search, const char *endpoint, const char *version,
                                   Property header, const char *client_id)
{
    Buffer url = {.memory = search->arena->memory};
    buffer_printf(&url, "%s%c", endpoint, strchr(endpoint, '?') ? '&' : '?');
    url_append_pairs(&url, &PAIRS({"api-version", version}, {"resource", RESOURCE}));
    if (client_id) {
        buffer_print(&url, "&client_id=");
        url_append_component(&url, client_id);
    }
    const HttpRequest request = {
        "GET", buffer_finish(&url, search->arena, search->error), {&header, 1}, .is_direct = true};
    NEED(request.url);
    return oauth_send(search->service->cloud->http, &request, search->arena, search->out,
                      search->error);
}

/* Spark's settings */

static Status refuse_setting(const Search *search, const char *name, const char *supported)
{
    error_set(search->error, ERROR_UNSUPPORTED_FEATURE, "%s = %s is not supported", name,
              azure_setting(search->account, name));
    error_hint(search->error, "silt knows %s.", supported);
    return STATUS_FAILED;
}

/* Distributions move Hadoop's classes to packages of their own. */
static bool is_class(const char *name, const char *short_name)
{
    const char *dot = strrchr(name, '.');
    return strcmp(dot ? dot + 1 : name, short_name) == 0;
}

static Status check_provider(const Search *search, const char *name, const char *supported)
{
    const char *provider = azure_setting(search->account, name);
    return !provider || is_class(provider, supported) ? STATUS_OK
                                                      : refuse_setting(search, name, supported);
}

static Status from_workload_settings(const Search *search)
{
    const AzureAccount *account = search->account;
    Client client = {.token_file = either(
                         azure_setting(account, OAUTH_SETTING("token.file")),
                         either(ENVIRONMENT("AZURE_FEDERATED_TOKEN_FILE"), WORKLOAD_TOKEN_FILE))};
    const char *tenant;
    TRY(require_setting(search, OAUTH_SETTING("msi.tenant"), &tenant));
    TRY(require_setting(search, OAUTH_SETTING("client.id"), &client.id));
    NEED(client.url =
             token_url(search, azure_setting(account, OAUTH_SETTING("msi.authority")), tenant));
    return sign_in_client(search, &client);
}

static Status from_oauth_settings(Search *search)
{
    static const char name[] = "fs.azure.account.oauth.provider.type";
    const AzureAccount *account = search->account;
    const char *provider;
    search->source = "the OAuth settings fs.azure.account.*";
    TRY(require_setting(search, name, &provider));
    if (is_class(provider, "WorkloadIdentityTokenProvider")) return from_workload_settings(search);
    if (is_class(provider, "MsiTokenProvider")) {
        const char *endpoint = azure_setting(account, OAUTH_SETTING("msi.endpoint"));
        return ask_managed_identity(search, either(endpoint, INSTANCE_IDENTITY_URL), "2018-02-01",
                                    (Property){"Metadata", "true"},
                                    azure_setting(account, OAUTH_SETTING("client.id")));
    }
    if (!is_class(provider, "ClientCredsTokenProvider")) {
        return refuse_setting(
            search, name,
            "ClientCredsTokenProvider, WorkloadIdentityTokenProvider and MsiTokenProvider");
    }
    Client client = {0};
    TRY(require_setting(search, OAUTH_SETTING("client.endpoint"), &client.url));
    TRY(require_setting(search, OAUTH_SETTING("client.id"), &client.id));
    TRY(require_setting(search, OAUTH_SETTING("client.secret"), &client.secret));
    NEED(client.url = endpoint_resolve(client.url, search->arena, search->error));
    return sign_in_client(search, &client);
}

static Status from_settings(Search *search)
{
    static const char type_name[] = "fs.azure.account.auth.type";
    const AzureAccount *account = search->account;
    const char *type = azure_setting(account, type_name);
    const char *key = azure_setting(account, "fs.azure.account.key");
    const char *signature = either(azure_setting(account, "fs.azure.sas.fixed.token"),
                                   azure_setting(account, "fs.azure.sas"));
    if (!type || name_equal(type, "SharedKey")) {
        TRY(check_provider(search, "fs.azure.account.keyprovider", "SimpleKeyProvider"));
        if (key) return take(search, "the setting fs.azure.account.key", (Secret){.key = key});
        if (type) return require(search, key, "fs.azure.account.key");
        if (!signature) return STATUS_OK;
    }
    if (!type || name_equal(type, "SAS")) {
        TRY(check_provider(search, "fs.azure.sas.token.provider.type", "FixedSASTokenProvider"));
        TRY(require(search, signature, "fs.azure.sas.fixed.token"));
        return take(search, "the signature in the settings fs.azure.sas.*", (Secret){signature});
    }
    if (name_equal(type, "OAuth")) return from_oauth_settings(search);
    if (name_equal(type, "Anonymous")) return take(search, "no credentials", (Secret){0});
    return refuse_setting(search, type_name, "SharedKey, SAS, OAuth and Anonymous");
}

/* The environment */

static Status from_profile(Search *search, const AzureProfile *profile, const char *key_source,
                           const char *signature_source)
{
    if (profile->key) return take(search, key_source, (Secret){.key = profile->key});
    return profile->signature ? take(search, signature_source, (Secret){profile->signature})
                              : STATUS_OK;
}

static Status from_connection_string(Search *search)
{
    return from_profile(search, &search->account->connection,
                        "the key in AZURE_STORAGE_CONNECTION_STRING",
                        "the signature in AZURE_STORAGE_CONNECTION_STRING");
}

static Status from_storage_variables(Search *search)
{
    return from_profile(search, &search->account->environment, "the account key in the environment",
                        "the shared access signature in the environment");
}

static Status from_application_variables(Search *search)
{
    Client client = {.secret = ENVIRONMENT("AZURE_CLIENT_SECRET"),
                     .token_file = ENVIRONMENT("AZURE_FEDERATED_TOKEN_FILE")};
    if (!client.secret && !client.token_file) {
        if (!ENVIRONMENT("AZURE_CLIENT_CERTIFICATE_PATH")) return STATUS_OK;
        return FAIL(search->error, ERROR_UNSUPPORTED_FEATURE,
                    "AZURE_CLIENT_CERTIFICATE_PATH is not supported");
    }
    search->source = client.secret ? "the service principal of AZURE_CLIENT_SECRET"
                                   : "the workload identity of AZURE_FEDERATED_TOKEN_FILE";
    const char *tenant;
    TRY(require_variable(search, "AZURE_TENANT_ID", &tenant));
    TRY(require_variable(search, "AZURE_CLIENT_ID", &client.id));
    NEED(client.url = token_url(search, NULL, tenant));
    return sign_in_client(search, &client);
}

/* As App Service, Functions and Container Apps offer it. */
static Status from_platform(Search *search)
{
    const char *endpoint = ENVIRONMENT("IDENTITY_ENDPOINT");
    Property header = {"X-IDENTITY-HEADER", ENVIRONMENT("IDENTITY_HEADER")};
    if (!endpoint || !header.value) return STATUS_OK;
    search->source = "the managed identity of IDENTITY_ENDPOINT";
    return ask_managed_identity(search, endpoint, "2019-08-01", header,
                                ENVIRONMENT("AZURE_CLIENT_ID"));
}

/* The last source, so its failure tells of all. */
static Status from_az_login(Search *search)
{
    Error *error = search->error;
    const char *tenant = ENVIRONMENT("AZURE_TENANT_ID");
    const char *const arguments[] = {
        "az",       "account", "get-access-token",         "--resource", RESOURCE,
        "--output", "json",    tenant ? "--tenant" : NULL, tenant,       NULL};
    Text output;
    if (process_run(search->service->cloud->runtime, arguments, search->arena, &output, error) ==
        STATUS_OK) {
        search->source = "the az login";
        return oauth_read_token(output, search->arena, search->out, error);
    }
    if (error->error_class != ERROR_PATH_NOT_FOUND && error->error_class != ERROR_IO_ERROR)
        return STATUS_FAILED;
    error->error_class = ERROR_CREDENTIALS_NOT_FOUND;
    error_prefix(error,
                 "found no credentials for the Azure account %s; tried the settings fs.azure.*, "
                 "AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_ACCOUNT_KEY, "
                 "AZURE_STORAGE_SAS_TOKEN, AZURE_CLIENT_SECRET, AZURE_FEDERATED_TOKEN_FILE, "
                 "IDENTITY_ENDPOINT with IDENTITY_HEADER, and the az login",
                 search->account->name);
    error_hint(error, "Run `az login`. For a public container, SET fs.azure.account.auth.type = "
                      "Anonymous.");
    return STATUS_FAILED;
}

Status azure_find_secret(Service *service, const AzureAccount *account, Arena *arena, Secret *out,
                         Error *error)
{
    /* One that is not set succeeds, and leaves `source` empty. */
    static Status (*const sources[])(Search *) = {
        from_settings, from_connection_string, from_storage_variables, from_application_variables,
        from_platform, from_az_login,
    };
    Search search = {service, account, arena, out, error};
    for (size_t i = 0; i < COUNT_OF(sources) && !search.source; i++) {
        if (sources[i](&search) == STATUS_OK) continue;
        if (search.source) error_prefix(error, "cannot sign in by %s", search.source);
        return STATUS_FAILED;
    }
    service->signed_in_by = search.source;
    return STATUS_OK;
}
