/* aws_signature.h: AWS Signature Version 4. */
#ifndef SILT_CLOUD_AWS_SIGNATURE_H
#define SILT_CLOUD_AWS_SIGNATURE_H

#include "cloud/crypto.h"
#include "cloud/http.h"
#include "cloud/secret.h"

typedef struct {
    Secret secret; /* The access key's `id`, its secret `key`, and maybe a session `token`. */
    const char *region;
    const char *service; /* Such as "s3". */
    int64_t micros;
} AwsSigner;

/* Adds the headers that sign a request. Its URL must be canonical already: escaped once, as http.h
 * does it, and with its query sorted. For S3, a large body is left to TLS to protect. */
MUST_CHECK Status aws_sign(Crypto *crypto, const AwsSigner *signer, HttpRequest *request,
                           Arena *arena, Error *error);

#endif
