/* aws_profiles.h: the files ~/.aws/config and ~/.aws/credentials. */
#ifndef SILT_CLOUD_AWS_PROFILES_H
#define SILT_CLOUD_AWS_PROFILES_H

#include "base/runtime.h"

typedef struct {
    const char *kind; /* Such as "profile" or "services". */
    const char *name;
    Properties values; /* One that is indented below `s3 =` has a key like "s3.endpoint_url". */
} AwsSection;

typedef LIST(AwsSection) AwsProfiles;

/* Reads both files, where the environment says that they are. Either may be missing, and the second
 * one's values win. No message holds any of their text. */
MUST_CHECK Status aws_profiles_read(Runtime *runtime, Arena *arena, AwsProfiles *out, Error *error);

/* NULL if there is no such section, or `name` is NULL. */
Properties *aws_section(const AwsProfiles *profiles, const char *kind, const char *name);

/* NULL if `section` is NULL, or the value is missing or empty. */
const char *aws_value(const Properties *section, const char *key);

/* The profile that the environment selects. */
const char *aws_profile_name(void);

#endif
