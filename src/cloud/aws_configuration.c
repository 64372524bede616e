#include "cloud/aws_configuration.h"

#include "cloud/aws_profiles.h"
#include "cloud/hadoop_settings.h"
#include "cloud/service.h"

#define AWS_DOMAIN ".amazonaws.com"

bool aws_is_region(Text name)
{
    for (size_t i = 0; i < name.length; i++) {
        if (!name.data[i] || !strchr("abcdefghijklmnopqrstuvwxyz0123456789-", name.data[i]))
            return false;
    }
    return name.length > 0 && name.length < AWS_REGION_SIZE;
}

const char *aws_endpoint(const char *service, const char *region, Arena *arena, Error *error)
{
    const char *country = text_starts_with(text_of(region), "cn-") ? ".cn" : "";
    return arena_printf(arena, error, "https://%s.%s" AWS_DOMAIN "%s", service, region, country);
}

/* The region that a host of AWS has before its domain, as in s3.eu-west-1.amazonaws.com and in
 * bucket.vpce-1.s3.eu-west-1.vpce.amazonaws.com. Else it is empty. */
static Text region_in_host(const char *endpoint)
{
    Text host = url_host(endpoint ? endpoint : "");
    const char *domain = memmem(host.data, host.length, AWS_DOMAIN, strlen(AWS_DOMAIN));
    host.length = domain ? (size_t)(domain - host.data) : 0;
    if (text_ends_with(host, ".vpce")) host.length -= strlen(".vpce");
    const char *dot = memrchr(host.data, '.', host.length);
    if (dot) host = text_slice(host, (size_t)(dot + 1 - host.data), host.length);
    if (text_starts_with(host, "s3-")) host = text_slice(host, strlen("s3-"), host.length);
    const char *dash = memchr(host.data, '-', host.length);
    return dash && dash != memrchr(host.data, '-', host.length) ? host : (Text){0};
}

static Status choose_region(const char *set, const char *endpoint, const char *fallback,
                            Arena *arena, const char **out, Error *error)
{
    const Text named = region_in_host(endpoint);
    NEED(*out = set ? set : named.length ? arena_text(arena, named, error) : fallback);
    if (aws_is_region(text_of(*out))) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_CONF_VALUE, "'%.80s' is not the name of a region", *out);
}

static Status choose_endpoints(const AwsProfiles *profiles, Arena *arena, AwsConfiguration *out,
                               Error *error)
{
    const Properties *settings = &out->settings;
    const Properties *profile = aws_section(profiles, "profile", aws_profile_name());
    const Properties *services = aws_section(profiles, "services", aws_value(profile, "services"));
    const char *s3 = FIRST_OF(
        aws_value(settings, "endpoint"), ENVIRONMENT("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
        aws_value(services, "s3.endpoint_url"), aws_value(profile, "endpoint_url"));
    const char *sts =
        FIRST_OF(aws_value(settings, "assumed.role.sts.endpoint"),
                 ENVIRONMENT("AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"),
                 aws_value(services, "sts.endpoint_url"), aws_value(profile, "endpoint_url"));
    const char *region = FIRST_OF(ENVIRONMENT("AWS_REGION", "AWS_DEFAULT_REGION"),
                                  aws_value(profile, "region"), "us-east-1");
    TRY(choose_region(aws_value(settings, "endpoint.region"), s3, region, arena, &out->region,
                      error));
    TRY(choose_region(aws_value(settings, "assumed.role.sts.endpoint.region"), sts, out->region,
                      arena, &out->sts_region, error));
    NEED(out->sts_endpoint = sts ? sts : aws_endpoint("sts", out->sts_region, arena, error));

    bool uses_tls = true;
    TRY(hadoop_read_switch(settings, S3A_PREFIX, "connection.ssl.enabled", &uses_tls, error));
    /* AWS's usual hosts count as no endpoint, so that a bucket is followed to its region. */
    const char *usual = aws_endpoint("s3", out->region, arena, error);
    NEED(usual);
    if (s3 && !text_is(url_host(s3), "s3" AWS_DOMAIN) &&
        !text_equal(url_host(s3), url_host(usual))) {
        if (!uses_tls && !strstr(s3, "://")) NEED(s3 = arena_printf(arena, error, "http://%s", s3));
        NEED(out->endpoint = endpoint_resolve(s3, arena, error));
    }
    const char *style = FIRST_OF(aws_value(profile, "s3.addressing_style"), "auto");
    out->uses_path_style =
        name_equal(style, "path") || (out->endpoint && !name_equal(style, "virtual"));
    return hadoop_read_switch(settings, S3A_PREFIX, "path.style.access", &out->uses_path_style,
                              error);
}

/* Sends the header with the value that `choices` has for that of the setting, if it is set. */
static Status translate(AwsConfiguration *configuration, const char *name, Properties choices,
                        const char *header, Arena *arena, Error *error)
{
    const char *given = aws_value(&configuration->settings, name);
    if (!given) return STATUS_OK;
    const char *value = properties_get_folded(&choices, given);
    if (!value)
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, S3A_PREFIX "%s = %.40s is not supported",
                    name, given);
    return properties_set(&configuration->object_headers, header, value, arena, error);
}

static Status choose_encryption(AwsConfiguration *out, Arena *arena, Error *error)
{
    const char *const header = "x-amz-server-side-encryption";
    const char *name = aws_value(&out->settings, "encryption.algorithm")
                           ? "encryption.algorithm"
                           : "server-side-encryption-algorithm";
    TRY(translate(out, name,
                  PAIRS({"AES256", "AES256"}, {"SSE-KMS", "aws:kms"}, {"DSSE-KMS", "aws:kms:dsse"}),
                  header, arena, error));
    const char *algorithm = properties_get(&out->object_headers, header);
    const char *key = FIRST_OF(aws_value(&out->settings, "encryption.key"),
                               aws_value(&out->settings, "server-side-encryption.key"));
    if (!key) return STATUS_OK;
    if (!algorithm || strcmp(algorithm, "AES256") == 0) {
        return FAIL(error, ERROR_INVALID_CONF_VALUE,
                    "a key for encryption needs " S3A_PREFIX
                    "encryption.algorithm = SSE-KMS or DSSE-KMS");
    }
    return properties_set(&out->object_headers, "x-amz-server-side-encryption-aws-kms-key-id", key,
                          arena, error);
}

static Status choose_headers(AwsConfiguration *out, Arena *arena, Error *error)
{
    TRY(choose_encryption(out, arena, error));
    TRY(translate(out, "acl.default",
                  PAIRS({"Private", "private"}, {"PublicRead", "public-read"},
                        {"PublicReadWrite", "public-read-write"},
                        {"AuthenticatedRead", "authenticated-read"},
                        {"BucketOwnerRead", "bucket-owner-read"},
                        {"BucketOwnerFullControl", "bucket-owner-full-control"}),
                  "x-amz-acl", arena, error));
    TRY(translate(out, "create.storage.class",
                  PAIRS({"standard", "STANDARD"}, {"reduced_redundancy", "REDUCED_REDUNDANCY"},
                        {"intelligent_tiering", "INTELLIGENT_TIERING"}),
                  "x-amz-storage-class", arena, error));
    bool pays = false;
    TRY(hadoop_read_switch(&out->settings, S3A_PREFIX, "requester.pays.enabled", &pays, error));
    return pays ? properties_set(&out->headers, "x-amz-request-payer", "requester", arena, error)
                : STATUS_OK;
}

Status aws_configure(Runtime *runtime, const char *bucket, Arena *arena, AwsConfiguration *out,
                     Error *error)
{
    /* To ignore one of these would store other bytes, go another way, or act as another user. */
    static const char *const refused[] = {"access.grants.enabled",
                                          "accesspoint.",
                                          "create.header.",
                                          "custom.signers",
                                          "delegation.token.binding",
                                          "encryption.context",
                                          "endpoint.fips",
                                          "object.content.encoding",
                                          "proxy.host",
                                          "security.credential.provider.path",
                                          NULL};
    *out = (AwsConfiguration){0};
    const char *own = arena_printf(arena, error, S3A_PREFIX "bucket.%s.", bucket);
    NEED(own);
    TRY(hadoop_gather(runtime, S3A_PREFIX, arena, &out->settings, error));
    TRY(hadoop_gather(runtime, own, arena, &out->settings, error));
    TRY(hadoop_refuse(&out->settings, S3A_PREFIX, refused, error));
    AwsProfiles profiles;
    TRY(aws_profiles_read(runtime, arena, &profiles, error));
    TRY(choose_endpoints(&profiles, arena, out, error));
    return choose_headers(out, arena, error);
}
