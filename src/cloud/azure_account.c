#include "cloud/azure_account.h"

#include "cloud/hadoop_settings.h"

#define PUBLIC_DOMAIN "core.windows.net"
#define ONELAKE_DOMAIN "fabric.microsoft.com"
#define PUBLIC_AUTHORITY "https://login.microsoftonline.com"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

/* The authority of each of Azure's storage domains. */
static const Property domains[] = {
    {PUBLIC_DOMAIN, PUBLIC_AUTHORITY},
    {"storage.azure.net", PUBLIC_AUTHORITY},
    {ONELAKE_DOMAIN, PUBLIC_AUTHORITY},
    {"core.chinacloudapi.cn", "https://login.chinacloudapi.cn"},
    {"core.usgovcloudapi.net", "https://login.microsoftonline.us"},
};

static const char *const services[] = {".dfs.", ".blob."};

static const char *domain_authority(const char *domain)
{
    return properties_get(&(Properties){(Property *)domains, COUNT_OF(domains)}, domain);
}

static bool is_made_of(const char *name, const char *characters)
{
    return *name && name[strspn(name, characters)] == '\0';
}

/* Sets the name, and the domain if the host has more than a name. */
static Status split_host(Text host, Arena *arena, AzureProfile *out, Error *error)
{
    char *name = arena_text(arena, host, error);
    NEED(name);
    for (char *letter = name; *letter; letter++) {
        if (*letter >= 'A' && *letter <= 'Z') *letter += 'a' - 'A';
    }
    out->name = name;
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        char *service = strstr(name, services[i]);
        if (!service) continue;
        *service = '\0';
        out->domain = service + strlen(services[i]);
        break;
    }
    return STATUS_OK;
}

/* An endpoint may tell whose it is: in Azure by its host, and in an emulator by its path. */
static Status read_endpoint(AzureProfile *profile, Arena *arena, Error *error)
{
    if (!profile->endpoint) return STATUS_OK;
    NEED(profile->endpoint = endpoint_resolve(profile->endpoint, arena, error));
    const Text host = url_host(profile->endpoint);
    const char *path = host.data + host.length;
    AzureProfile told = {0};
    TRY(split_host(host, arena, &told, error));
    if (told.domain && domain_authority(told.domain) && !*path) {
        *profile = (AzureProfile){told.name, told.domain, NULL, profile->key, profile->signature};
    } else if (!profile->name && *path && is_made_of(path + 1, NAME_CHARACTERS)) {
        profile->name = path + 1;
    }
    return STATUS_OK;
}

static Status read_connection_string(Arena *arena, AzureProfile *out, Error *error)
{
    const char *given = ENVIRONMENT("AZURE_STORAGE_CONNECTION_STRING");
    if (!given) return STATUS_OK;
    char *text = arena_text(arena, text_trim(text_of(given)), error), *rest;
    NEED(text);
    Properties parts = {0};
    for (char *part = strtok_r(text, ";", &rest); part; part = strtok_r(NULL, ";", &rest)) {
        char *equals = strchr(part, '=');
        if (!equals) {
            return FAIL(error, ERROR_INVALID_CONF_VALUE,
                        "AZURE_STORAGE_CONNECTION_STRING must have the form Name=value;Name=value");
        }
        *equals = '\0';
        if (equals[1])
            TRY(properties_set(&parts, part + strspn(part, " "), equals + 1, arena, error));
    }
    if (properties_get_folded(&parts, "UseDevelopmentStorage")) {
        error_set(error, ERROR_UNSUPPORTED_FEATURE, "UseDevelopmentStorage is not supported");
        error_hint(error, "Give the emulator's AccountName, AccountKey and BlobEndpoint.");
        return STATUS_FAILED;
    }
    *out = (AzureProfile){
        properties_get_folded(&parts, "AccountName"),
        properties_get_folded(&parts, "EndpointSuffix"),
        properties_get_folded(&parts, "BlobEndpoint"),
        properties_get_folded(&parts, "AccountKey"),
        properties_get_folded(&parts, "SharedAccessSignature"),
    };
    return read_endpoint(out, arena, error);
}

static Status read_environment(Arena *arena, AzureProfile *out, Error *error)
{
    *out = (AzureProfile){
        .endpoint = ENVIRONMENT("AZURE_STORAGE_ENDPOINT"),
        .key = ENVIRONMENT("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY",
                           "AZURE_STORAGE_ACCESS_KEY"),
        .signature = ENVIRONMENT("AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY"),
    };
    const char *name = ENVIRONMENT("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT");
    if (name) TRY(split_host(text_of(name), arena, out, error));
    return read_endpoint(out, arena, error);
}

/* Moves past `word`, if that comes next. */
static bool skip(const char **text, const char *word)
{
    const Text next = {*text, strnlen(*text, strlen(word))};
    if (!text_equal_folded(next, text_of(word))) return false;
    *text += next.length;
    return true;
}

static bool is_host_of(const AzureAccount *account, const char *host)
{
    return skip(&host, account->name) && (skip(&host, services[0]) || skip(&host, services[1])) &&
           name_equal(host, account->domain);
}

const char *azure_setting(const AzureAccount *account, const char *name)
{
    const char *of_account = NULL;
    for (uint32_t i = 0; i < account->settings.count; i++) {
        const Property *setting = &account->settings.items[i];
        const char *rest = setting->key;
        if (!skip(&rest, name) || !skip(&rest, ".")) continue;
        if (is_host_of(account, rest)) of_account = setting->value;
        if (skip(&rest, account->container) && skip(&rest, ".") && is_host_of(account, rest))
            return setting->value;
    }
    return of_account ? of_account : properties_get_folded(&account->settings, name);
}

static bool is_named_by_user(const AzureAccount *account)
{
    for (uint32_t i = 0; i < account->settings.count; i++) {
        for (const char *dot = account->settings.items[i].key; (dot = strchr(dot, '.')); dot++) {
            if (is_host_of(account, dot + 1)) return true;
        }
    }
    const char *usual = properties_get_folded(&account->settings, "fs.azure.account.name");
    if (usual && is_host_of(account, usual)) return true;
    /* In another cloud, the same name is another owner's. */
    const bool is_public = strcmp(account->domain, PUBLIC_DOMAIN) == 0;
    const AzureProfile *connection = &account->connection, *environment = &account->environment;
    return (connection->name && (connection->domain || is_public)) ||
           (environment->name && (environment->domain || is_public)) ||
           (usual && name_equal(usual, account->name) && is_public);
}

/* A profile that names no account is for any. */
static void keep_if_meant(AzureProfile *profile, const char *name, const char *domain)
{
    if ((profile->name && !name_equal(profile->name, name)) ||
        (profile->domain && domain && !name_equal(profile->domain, domain)))
        *profile = (AzureProfile){0};
}

static Status choose_account(AzureAccount *account, const char *host, Arena *arena, Error *error)
{
    AzureProfile *connection = &account->connection, *environment = &account->environment;
    if (!host) host = properties_get_folded(&account->settings, "fs.azure.account.name");
    if (!host) host = connection->name ? connection->name : environment->name;
    if (!host) {
        error_set(error, ERROR_INVALID_PATH,
                  "nothing says in which Azure account the container is");
        error_hint(error, "Write abfss://container@account.dfs.core.windows.net/path, or set "
                          "AZURE_STORAGE_ACCOUNT_NAME.");
        return STATUS_FAILED;
    }
    AzureProfile named = {0};
    TRY(split_host(text_of(host), arena, &named, error));
    keep_if_meant(connection, named.name, named.domain);
    if (!named.domain) named.domain = connection->domain;
    keep_if_meant(environment, named.name, named.domain);
    if (!named.domain) named.domain = environment->domain;
    account->name = named.name;
    account->domain = named.domain ? named.domain : PUBLIC_DOMAIN;
    return STATUS_OK;
}

/* What is wrong is not repeated: a path may have a secret pasted into it. */
static Status check_names(AzureAccount *account, Error *error)
{
    account->authority = domain_authority(account->domain);
    if (!account->authority && (account->connection.domain || account->environment.domain))
        account->authority = PUBLIC_AUTHORITY;
    if (!account->authority || !is_made_of(account->name, NAME_CHARACTERS ".") ||
        (strchr(account->name, '.') && strcmp(account->domain, PUBLIC_DOMAIN) == 0)) {
        error_set(error, ERROR_INVALID_PATH, "the host is not that of an Azure storage account");
        error_hint(error, "Write container@account.dfs.core.windows.net. To reach another host, "
                          "set fs.azure.account.endpoint.");
        return STATUS_FAILED;
    }
    /* In OneLake, a workspace takes the place of the container. */
    const char *container = account->container;
    const bool is_workspace = strcmp(account->domain, ONELAKE_DOMAIN) == 0;
    if (is_workspace ? *container && *container != '.' && !strpbrk(container, ":?")
                     : is_made_of(container + (*container == '$'), NAME_CHARACTERS))
        return STATUS_OK;
    return FAIL(error, ERROR_INVALID_PATH,
                "the name of an Azure container has only lower-case letters, digits and hyphens");
}

/* Without these, files would be stored under another key than the user has asked for. */
static Status refuse_encryption(const AzureAccount *account, Error *error)
{
    static const char *const names[] = {"fs.azure.encryption.encoded.client-provided-key",
                                        "fs.azure.encryption.context.provider.type",
                                        "fs.azure.client-provided-encryption-key"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (azure_setting(account, names[i]))
            return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "%s is not supported", names[i]);
    }
    return STATUS_OK;
}

Status azure_account_find(const Runtime *runtime, const char *authority, Arena *arena,
                          AzureAccount *out, Error *error)
{
    const char *at = strchr(authority, '@');
    *out = (AzureAccount){arena_text(arena, (Text){authority, strcspn(authority, "@")}, error)};
    NEED(out->container);
    TRY(hadoop_gather(runtime, "", arena, &out->settings, error));
    TRY(read_connection_string(arena, &out->connection, error));
    TRY(read_environment(arena, &out->environment, error));
    TRY(choose_account(out, at ? at + 1 : NULL, arena, error));
    TRY(check_names(out, error));
    TRY(refuse_encryption(out, error));

    const char *endpoint = azure_setting(out, "fs.azure.account.endpoint");
    if (!endpoint) endpoint = out->connection.endpoint;
    if (!endpoint) endpoint = out->environment.endpoint;
    out->is_chosen = endpoint || is_named_by_user(out);
    NEED(out->endpoint =
             endpoint ? endpoint_resolve(endpoint, arena, error)
                      : arena_printf(arena, error, "https://%s.blob.%s", out->name, out->domain));
    return STATUS_OK;
}
