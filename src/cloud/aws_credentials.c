#include "cloud/aws_credentials.h"

#include "base/calendar.h"
#include "base/system.h"
#include "cloud/aws_profiles.h"
#include "cloud/aws_tokens.h"

#define PROVIDERS_SETTING "aws.credentials.provider"
#define ROLE_PROVIDERS_SETTING "assumed.role.credentials.provider"

/* Temporary keys in a file do not say when they end, but some tool keeps them fresh. */
#define REREADING_TIME (15 * MICROS_PER_MINUTE)

enum { MOST_CHAINED_ROLES = 8 };

typedef struct {
    Service *service;
    const AwsConfiguration *configuration;
} Aws;

/* One search for keys. */
typedef struct {
    const Cloud *cloud;
    const AwsConfiguration *configuration;
    AwsProfiles profiles;
    Arena *arena;
    Buffer *tried;
    bool wants_caller; /* The keys are those with which the settings' role is assumed. */
    Secret *out;
} Search;

typedef struct {
    const char *description;
    bool (*is_set_up)(const Search *search); /* NULL for one that is only used when it is named. */
    Status (*use)(Search *search, Error *error);
} Source;

static const char *setting(const Search *search, const char *name)
{
    return aws_value(&search->configuration->settings, name);
}

static AwsRole role_named(const Search *search, const char *arn, const char *session_name)
{
    return (AwsRole){search->configuration->sts_endpoint, search->configuration->sts_region, arn,
                     session_name};
}

static Status use_keys(Search *search, Secret keys, const char *names, Error *error)
{
    *search->out = keys;
    if (keys.id && keys.key) return STATUS_OK;
    return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "both %s are needed", names);
}

static bool has_settings(const Search *search)
{
    return setting(search, "access.key") || setting(search, "secret.key");
}

static Status use_settings(Search *search, Error *error)
{
    const Secret keys = {setting(search, "access.key"), setting(search, "secret.key"),
                         setting(search, "session.token")};
    return use_keys(search, keys, S3A_PREFIX "access.key and " S3A_PREFIX "secret.key", error);
}

static bool has_environment(const Search *search)
{
    return ENVIRONMENT("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY") != NULL;
}

static Status use_environment(Search *search, Error *error)
{
    const Secret keys = {ENVIRONMENT("AWS_ACCESS_KEY_ID"), ENVIRONMENT("AWS_SECRET_ACCESS_KEY"),
                         ENVIRONMENT("AWS_SESSION_TOKEN")};
    return use_keys(search, keys, "$AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY", error);
}

static bool has_web_identity(const Search *search)
{
    return ENVIRONMENT("AWS_WEB_IDENTITY_TOKEN_FILE") != NULL;
}

static Status use_web_identity(Search *search, Error *error)
{
    const AwsRole role =
        role_named(search, ENVIRONMENT("AWS_ROLE_ARN"), ENVIRONMENT("AWS_ROLE_SESSION_NAME"));
    if (!role.arn) return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "$AWS_ROLE_ARN is not set");
    return aws_assume_role_by_token(search->cloud, &role,
                                    ENVIRONMENT("AWS_WEB_IDENTITY_TOKEN_FILE"), search->arena,
                                    search->out, error);
}

static bool has_container(const Search *search)
{
    return aws_is_container();
}

static Status use_container(Search *search, Error *error)
{
    return aws_ask_container(search->cloud, search->arena, search->out, error);
}

static Status use_instance(Search *search, Error *error)
{
    const Properties *profile = aws_section(&search->profiles, "profile", aws_profile_name());
    const char *endpoint = FIRST_OF(ENVIRONMENT("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
                                    aws_value(profile, "ec2_metadata_service_endpoint"));
    return aws_ask_instance(search->cloud, endpoint, search->arena, search->out, error);
}

static Status use_nothing(Search *search, Error *error)
{
    *search->out = (Secret){0};
    return STATUS_OK;
}

/* Profiles */

static bool has_keys(const Properties *profile)
{
    return aws_value(profile, "aws_access_key_id") || aws_value(profile, "aws_secret_access_key");
}

/* What in the profile needs a person, or AWS's own tools; or NULL. */
static const char *interactive_part(const Properties *profile)
{
    static const char *const names[] = {"sso_session", "sso_start_url", "login_session"};
    if (aws_value(profile, "role_arn"))
        return aws_value(profile, "mfa_serial") ? "mfa_serial" : NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (aws_value(profile, names[i])) return names[i];
    }
    return NULL;
}

static bool has_profile(const Search *search)
{
    const Properties *profile = aws_section(&search->profiles, "profile", aws_profile_name());
    if (!profile) return strcmp(aws_profile_name(), "default") != 0;
    return has_keys(profile) || interactive_part(profile) || aws_value(profile, "role_arn") ||
           aws_value(profile, "credential_process");
}

static Status use_named_profile(Search *search, const char *name, uint32_t depth, Error *error);

static Status find_caller(Search *search, const Properties *profile, uint32_t depth, Error *error)
{
    const char *parent = aws_value(profile, "source_profile");
    const char *source = aws_value(profile, "credential_source");
    if (!parent == !source) {
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND,
                    "role_arn needs one of source_profile, credential_source and "
                    "web_identity_token_file");
    }
    if (parent) return use_named_profile(search, parent, depth + 1, error);
    if (name_equal(source, "Environment")) return use_environment(search, error);
    if (name_equal(source, "EcsContainer")) return use_container(search, error);
    if (name_equal(source, "Ec2InstanceMetadata")) return use_instance(search, error);
    return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "credential_source %.80s is not supported",
                source);
}

static Status use_profile_role(Search *search, const Properties *profile, uint32_t depth,
                               Error *error)
{
    AwsRole role =
        role_named(search, aws_value(profile, "role_arn"), aws_value(profile, "role_session_name"));
    role.external_id = aws_value(profile, "external_id");
    role.seconds = aws_value(profile, "duration_seconds");
    const char *file = aws_value(profile, "web_identity_token_file");
    if (file)
        return aws_assume_role_by_token(search->cloud, &role, file, search->arena, search->out,
                                        error);
    TRY(find_caller(search, profile, depth, error));
    return aws_assume_role(search->cloud, &role, *search->out, search->arena, search->out, error);
}

static Status use_profile_values(Search *search, const Properties *profile, uint32_t depth,
                                 Error *error)
{
    if (!profile) return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "there is no such profile");
    if (depth == MOST_CHAINED_ROLES)
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND,
                    "source_profile leads in a circle, or through more than %d profiles",
                    MOST_CHAINED_ROLES);
    /* As another's source, a profile's keys come first. So it can be its own. */
    if (depth == 0 || !has_keys(profile)) {
        const char *unsupported = interactive_part(profile);
        if (unsupported) {
            error_set(error, ERROR_UNSUPPORTED_FEATURE, "%s is not supported", unsupported);
            error_hint(error, "Sign in with the AWS CLI, and select another profile that has "
                              "`credential_process = aws configure export-credentials --profile "
                              "NAME`, with this one's name.");
            return STATUS_FAILED;
        }
        if (aws_value(profile, "role_arn")) return use_profile_role(search, profile, depth, error);
    }
    const char *command = aws_value(profile, "credential_process");
    if (command && !has_keys(profile))
        return aws_ask_process(search->cloud, command, search->arena, search->out, error);
    Secret keys = {aws_value(profile, "aws_access_key_id"),
                   aws_value(profile, "aws_secret_access_key"),
                   aws_value(profile, "aws_session_token")};
    if (keys.token) keys.expires_micros = clock_wall_micros() + REREADING_TIME;
    return use_keys(search, keys, "aws_access_key_id and aws_secret_access_key", error);
}

static Status use_named_profile(Search *search, const char *name, uint32_t depth, Error *error)
{
    const Properties *profile = aws_section(&search->profiles, "profile", name);
    if (use_profile_values(search, profile, depth, error) == STATUS_OK) return STATUS_OK;
    error_prefix(error, "[%.60s]", name);
    return STATUS_FAILED;
}

static Status use_profile(Search *search, Error *error)
{
    return use_named_profile(search, aws_profile_name(), 0, error);
}

/* Chains of sources */

static Status use_first(Search *search, const char *setting_name, const char **chosen,
                        Error *error);

static Status use_role(Search *search, Error *error)
{
    if (search->wants_caller)
        return FAIL(error, ERROR_INVALID_CONF_VALUE, "a role cannot be assumed by itself");
    AwsRole role = role_named(search, setting(search, "assumed.role.arn"),
                              setting(search, "assumed.role.session.name"));
    if (!role.arn)
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, S3A_PREFIX "assumed.role.arn is not set");
    role.external_id = setting(search, "assumed.role.external.id");
    role.policy = setting(search, "assumed.role.policy");
    search->wants_caller = true;
    TRY(use_first(search, ROLE_PROVIDERS_SETTING, &(const char *){NULL}, error));
    return aws_assume_role(search->cloud, &role, *search->out, search->arena, search->out, error);
}

enum { SETTINGS, VARIABLES, WEB_IDENTITY, PROFILE, CONTAINER, INSTANCE, ROLE, ANONYMOUS };

static const Source sources[] = {
    [SETTINGS] = {S3A_PREFIX "access.key", has_settings, use_settings},
    [VARIABLES] = {"$AWS_ACCESS_KEY_ID", has_environment, use_environment},
    [WEB_IDENTITY] = {"$AWS_WEB_IDENTITY_TOKEN_FILE", has_web_identity, use_web_identity},
    [PROFILE] = {"the AWS profile", has_profile, use_profile},
    [CONTAINER] = {"$AWS_CONTAINER_CREDENTIALS_*", has_container, use_container},
    [INSTANCE] = {"the instance's identity", NULL, use_instance},
    [ROLE] = {S3A_PREFIX "assumed.role.arn", NULL, use_role},
    [ANONYMOUS] = {"no credentials, anonymously", NULL, use_nothing},
};

/* The classes of Hadoop and of AWS's two SDKs for Java, each with a run of sources. */
typedef struct {
    const char *name;
    int first, last;
} Provider;

static const Provider providers[] = {
    {"SimpleAWSCredentialsProvider", SETTINGS, SETTINGS},
    {"TemporaryAWSCredentialsProvider", SETTINGS, SETTINGS},
    {"EnvironmentVariableCredentialsProvider", VARIABLES, VARIABLES},
    {"WebIdentityTokenCredentialsProvider", WEB_IDENTITY, WEB_IDENTITY},
    {"WebIdentityTokenFileCredentialsProvider", WEB_IDENTITY, WEB_IDENTITY},
    {"ProfileCredentialsProvider", PROFILE, PROFILE},
    {"ProfileAWSCredentialsProvider", PROFILE, PROFILE},
    {"ContainerCredentialsProvider", CONTAINER, CONTAINER},
    {"EC2ContainerCredentialsProviderWrapper", CONTAINER, INSTANCE},
    {"IAMInstanceCredentialsProvider", CONTAINER, INSTANCE},
    {"InstanceProfileCredentialsProvider", INSTANCE, INSTANCE},
    {"DefaultAWSCredentialsProviderChain", VARIABLES, CONTAINER},
    {"DefaultCredentialsProvider", VARIABLES, CONTAINER},
    {"AssumedRoleCredentialProvider", ROLE, ROLE},
    {"AnonymousAWSCredentialsProvider", ANONYMOUS, ANONYMOUS},
    {"AnonymousCredentialsProvider", ANONYMOUS, ANONYMOUS},
};

typedef LIST(Provider) Providers;

static Status add_provider(const char *name, Arena *arena, Providers *out, Error *error)
{
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; i < COUNT_OF(providers); i++) {
        if (strcmp(dot ? dot + 1 : name, providers[i].name) == 0)
            return LIST_APPEND(arena, error, out, providers[i]);
    }
    return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                "the credentials provider %.200s is not supported", name);
}

static Status list_providers(const Search *search, const char *names, Providers *out, Error *error)
{
    Arena *arena = search->arena;
    if (!names) {
        const char *skips = ENVIRONMENT("AWS_SKIP_SIGNATURE");
        const bool is_anonymous = skips && name_equal(skips, "true") && !has_settings(search);
        return LIST_APPEND(arena, error, out,
                           is_anonymous ? (Provider){.first = ANONYMOUS, .last = ANONYMOUS}
                                        : (Provider){.first = SETTINGS, .last = CONTAINER});
    }
    char *rest = arena_text(arena, text_of(names), error);
    NEED(rest);
    for (const char *name; (name = strsep(&rest, ", \t\r\n"));) {
        if (*name) TRY(add_provider(name, arena, out, error));
    }
    return STATUS_OK;
}

static Status use_first(Search *search, const char *setting_name, const char **chosen, Error *error)
{
    Providers list = {0};
    TRY(list_providers(search, setting(search, setting_name), &list, error));
    for (uint32_t i = 0; i < list.count; i++) {
        for (int j = list.items[i].first; j <= list.items[i].last; j++) {
            const Source *source = &sources[j];
            if (source->is_set_up && !source->is_set_up(search)) {
                buffer_printf(search->tried, "%s%s", search->tried->length ? ", " : "",
                              source->description);
                continue;
            }
            *chosen = source->description;
            if (source->use(search, error) == STATUS_OK) return STATUS_OK;
            error_prefix(error, "cannot sign in by %s", source->description);
            return STATUS_FAILED;
        }
    }
    error_set(error, ERROR_CREDENTIALS_NOT_FOUND, "found no AWS credentials; tried %.*s",
              TEXT_ARGUMENT(buffer_text(search->tried)));
    error_hint(error,
               "SET " S3A_PREFIX "%s to IAMInstanceCredentialsProvider on EC2, or to "
               "AnonymousAWSCredentialsProvider for public data.",
               setting_name);
    return STATUS_FAILED;
}

static Status find_keys(void *context, Arena *arena, Secret *out, Error *error)
{
    const Aws *aws = context;
    Search search = {aws->service->cloud, aws->configuration, .arena = arena, .out = out};
    NEED(search.tried = buffer_create(arena, error));
    TRY(aws_profiles_read(search.cloud->runtime, arena, &search.profiles, error));
    const char *chosen;
    TRY(use_first(&search, PROVIDERS_SETTING, &chosen, error));
    aws->service->signed_in_by = chosen;
    return STATUS_OK;
}

SecretKeeper *aws_keeper_create(Service *service, const AwsConfiguration *configuration,
                                Arena *arena, Error *error)
{
    Aws *aws = arena_copy(arena, &(Aws){service, configuration}, sizeof(Aws), error);
    return aws ? secret_keeper_create(find_keys, aws, arena, error) : NULL;
}
