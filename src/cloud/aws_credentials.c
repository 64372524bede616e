#include "cloud/aws_credentials.h"

static Status find_keys(void *context, Arena *arena, Secret *out, Error *error)
{
    Service *service = context;
    *out = (Secret){ENVIRONMENT("AWS_ACCESS_KEY_ID"), ENVIRONMENT("AWS_SECRET_ACCESS_KEY"),
                    ENVIRONMENT("AWS_SESSION_TOKEN")};
    service->signed_in_by = "$AWS_ACCESS_KEY_ID";
    if (out->id && out->key) return STATUS_OK;
    return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND,
                "found no AWS credentials in $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY");
}

Status aws_configure(Service *service, const char *bucket, Arena *arena, AwsConfiguration *out,
                     Error *error)
{
    *out = (AwsConfiguration){ENVIRONMENT("AWS_REGION", "AWS_DEFAULT_REGION"),
                              ENVIRONMENT("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")};
    if (!out->region) out->region = "us-east-1";
    out->uses_path_style = out->endpoint != NULL;
    NEED(out->keeper = secret_keeper_create(find_keys, service, arena, error));
    return STATUS_OK;
}
