/* aws_credentials.h: where AWS users keep their keys, region and endpoint. */
#ifndef SILT_CLOUD_AWS_CREDENTIALS_H
#define SILT_CLOUD_AWS_CREDENTIALS_H

#include "cloud/secret.h"
#include "cloud/service.h"

typedef struct {
    const char *region;
    const char *endpoint; /* A URL; NULL for AWS itself. */
    bool uses_path_style;
    SecretKeeper *keeper; /* As AwsSigner takes it. With no `id`, requests go unsigned. */
} AwsConfiguration;

/* The keeper sets `service->signed_in_by`. */
MUST_CHECK Status aws_configure(Service *service, const char *bucket, Arena *arena,
                                AwsConfiguration *out, Error *error);

#endif
