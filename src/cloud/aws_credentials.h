/* aws_credentials.h: where AWS users keep their keys.
 *
 * The first source that is set up is the one that counts. If it fails, no other is tried, since
 * that would act as another user. */
#ifndef SILT_CLOUD_AWS_CREDENTIALS_H
#define SILT_CLOUD_AWS_CREDENTIALS_H

#include "cloud/aws_configuration.h"
#include "cloud/secret.h"
#include "cloud/service.h"

/* Its secrets are as AwsSigner takes them; with no `id`, requests go unsigned. It borrows
 * `configuration`, and sets `service->signed_in_by`. */
MUST_CHECK SecretKeeper *aws_keeper_create(Service *service, const AwsConfiguration *configuration,
                                           Arena *arena, Error *error);

#endif
