/* aws_configuration.h: what Spark's settings, the environment and the profile say of a bucket, in
 * that order. */
#ifndef SILT_CLOUD_AWS_CONFIGURATION_H
#define SILT_CLOUD_AWS_CONFIGURATION_H

#include "base/runtime.h"

#define S3A_PREFIX "fs.s3a."

typedef struct {
    Properties settings; /* Without their prefix, and with the bucket's own in force. */
    const char *region;
    const char *endpoint; /* A URL; NULL for AWS itself. */
    bool uses_path_style;
    Properties headers;        /* For every request, */
    Properties object_headers; /* and for those that make an object. */
    const char *sts_region, *sts_endpoint;
} AwsConfiguration;

/* Refuses a setting that it would be wrong to ignore. */
MUST_CHECK Status aws_configure(Runtime *runtime, const char *bucket, Arena *arena,
                                AwsConfiguration *out, Error *error);

enum { AWS_REGION_SIZE = 64 };

/* Whether it can stand in the name of a host, and fits AWS_REGION_SIZE. */
bool aws_is_region(Text name);

/* AWS's own, for a service such as "s3". */
MUST_CHECK const char *aws_endpoint(const char *service, const char *region, Arena *arena,
                                    Error *error);

/* The first of these that is not NULL, or NULL. */
#define FIRST_OF(...)                                                                              \
    first_of((const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static inline const char *first_of(const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (choices[i]) return choices[i];
    }
    return NULL;
}

#endif
