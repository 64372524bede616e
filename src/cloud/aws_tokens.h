/* aws_tokens.h: those who hand out temporary AWS keys. Each fills a Secret for AwsSigner. */
#ifndef SILT_CLOUD_AWS_TOKENS_H
#define SILT_CLOUD_AWS_TOKENS_H

#include "cloud/secret.h"
#include "cloud/service.h"

typedef struct {
    const char *endpoint; /* Of the Security Token Service. */
    const char *region;
    const char *arn;
    const char *session_name, *external_id, *policy, *seconds; /* Each may be NULL. */
} AwsRole;

MUST_CHECK Status aws_assume_role(const Cloud *cloud, const AwsRole *role, Secret caller,
                                  Arena *arena, Secret *out, Error *error);

/* The file is read each time, since its platform replaces it. */
MUST_CHECK Status aws_assume_role_by_token(const Cloud *cloud, const AwsRole *role,
                                           const char *token_file, Arena *arena, Secret *out,
                                           Error *error);

/* A profile's `credential_process`. */
MUST_CHECK Status aws_ask_process(const Cloud *cloud, const char *command, Arena *arena,
                                  Secret *out, Error *error);

/* Whether the environment names an agent, as ECS and EKS do. */
bool aws_is_container(void);
MUST_CHECK Status aws_ask_container(const Cloud *cloud, Arena *arena, Secret *out, Error *error);

/* By IMDSv2. A NULL `endpoint` is the usual one. */
MUST_CHECK Status aws_ask_instance(const Cloud *cloud, const char *endpoint, Arena *arena,
                                   Secret *out, Error *error);

#endif
