/* crypto.h: the digests and signatures that requests carry, by OpenSSL. Any thread may call them.
 */
#ifndef SILT_CLOUD_CRYPTO_H
#define SILT_CLOUD_CRYPTO_H

#include "base/arena.h"

typedef struct Crypto Crypto;

/* Loads nothing yet. */
MUST_CHECK Crypto *crypto_create(Arena *arena, Error *error);

/* Each gives raw bytes in `arena`. */
MUST_CHECK Status crypto_md5(Crypto *crypto, Text message, Arena *arena, Text *out, Error *error);
MUST_CHECK Status crypto_sha256(Crypto *crypto, Text message, Arena *arena, Text *out,
                                Error *error);
MUST_CHECK Status crypto_hmac_sha256(Crypto *crypto, Text key, Text message, Arena *arena,
                                     Text *out, Error *error);

/* RSASSA-PKCS1-v1_5 over SHA-256, with an unencrypted private key in PEM. */
MUST_CHECK Status crypto_sign_rsa(Crypto *crypto, Text key, Text message, Arena *arena, Text *out,
                                  Error *error);

/* These spell bytes as a terminated string. */
MUST_CHECK const char *spell_hex(Text bytes, Arena *arena, Error *error);
MUST_CHECK const char *spell_base64(Text bytes, Arena *arena, Error *error);

#endif
