#include "cloud/crypto.h"

#include "base/shared_library.h"
#include "column/quoting.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <pthread.h>

#define OPENSSL_FUNCTIONS(X)                                                                       \
    X(EVP_md5)                                                                                     \
    X(EVP_sha256)                                                                                  \
    X(EVP_Digest)                                                                                  \
    X(HMAC)                                                                                        \
    X(BIO_new_mem_buf)                                                                             \
    X(BIO_free)                                                                                    \
    X(PEM_read_bio_PrivateKey)                                                                     \
    X(EVP_PKEY_free) X(EVP_MD_CTX_new) X(EVP_MD_CTX_free) X(EVP_DigestSignInit) X(EVP_DigestSign)

enum { LONGEST_SIGNATURE = 2048 };

typedef struct {
    OPENSSL_FUNCTIONS(LIBRARY_MEMBER)
} OpenSsl;

struct Crypto {
    pthread_mutex_t mutex;
    bool is_loaded;
    OpenSsl library;
};

Crypto *crypto_create(Arena *arena, Error *error)
{
    const Crypto crypto = {PTHREAD_MUTEX_INITIALIZER};
    return arena_copy(arena, &crypto, sizeof crypto, error);
}

static const OpenSsl *load(Crypto *crypto, Error *error)
{
    static const char *const names[] = {OPENSSL_FUNCTIONS(LIBRARY_NAME) NULL};
    pthread_mutex_lock(&crypto->mutex);
    if (!crypto->is_loaded)
        crypto->is_loaded =
            shared_library_load("libcrypto.so.3", names, &crypto->library, error) == STATUS_OK;
    const bool is_loaded = crypto->is_loaded;
    pthread_mutex_unlock(&crypto->mutex);
    return is_loaded ? &crypto->library : NULL;
}

/* A `size` of 0 is a failure. */
static Status keep(const uint8_t *bytes, size_t size, Arena *arena, Text *out, Error *error)
{
    if (size == 0) return FAIL(error, ERROR_IO_ERROR, "OpenSSL failed to sign a request");
    *out = (Text){arena_copy(arena, bytes, size, error), size};
    return out->data ? STATUS_OK : STATUS_FAILED;
}

static Status digest(const OpenSsl *library, const EVP_MD *kind, Text message, Arena *arena,
                     Text *out, Error *error)
{
    uint8_t bytes[EVP_MAX_MD_SIZE];
    unsigned size;
    if (!library->EVP_Digest(message.data, message.length, bytes, &size, kind, NULL)) size = 0;
    return keep(bytes, size, arena, out, error);
}

Status crypto_md5(Crypto *crypto, Text message, Arena *arena, Text *out, Error *error)
{
    const OpenSsl *library = load(crypto, error);
    NEED(library);
    return digest(library, library->EVP_md5(), message, arena, out, error);
}

Status crypto_sha256(Crypto *crypto, Text message, Arena *arena, Text *out, Error *error)
{
    const OpenSsl *library = load(crypto, error);
    NEED(library);
    return digest(library, library->EVP_sha256(), message, arena, out, error);
}

Status crypto_hmac_sha256(Crypto *crypto, Text key, Text message, Arena *arena, Text *out,
                          Error *error)
{
    const OpenSsl *library = load(crypto, error);
    NEED(library);
    uint8_t bytes[EVP_MAX_MD_SIZE];
    unsigned size;
    if (!library->HMAC(library->EVP_sha256(), key.data, (int)key.length,
                       (const uint8_t *)message.data, message.length, bytes, &size))
        size = 0;
    return keep(bytes, size, arena, out, error);
}

Status crypto_sign_rsa(Crypto *crypto, Text key, Text message, Arena *arena, Text *out,
                       Error *error)
{
    const OpenSsl *library = load(crypto, error);
    NEED(library);
    BIO *input = library->BIO_new_mem_buf(key.data, (int)key.length);
    /* With no passphrase at all, OpenSSL would ask for one on the terminal. */
    EVP_PKEY *private_key = input ? library->PEM_read_bio_PrivateKey(input, NULL, NULL, "") : NULL;
    library->BIO_free(input);
    if (!private_key)
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "the private key is not valid PEM");
    EVP_MD_CTX *context = library->EVP_MD_CTX_new();
    uint8_t bytes[LONGEST_SIGNATURE];
    size_t size = sizeof bytes;
    if (!context ||
        library->EVP_DigestSignInit(context, NULL, library->EVP_sha256(), NULL, private_key) != 1 ||
        library->EVP_DigestSign(context, bytes, &size, (const uint8_t *)message.data,
                                message.length) != 1) {
        size = 0;
    }
    library->EVP_MD_CTX_free(context);
    library->EVP_PKEY_free(private_key);
    return keep(bytes, size, arena, out, error);
}

const char *spell_hex(Text bytes, Arena *arena, Error *error)
{
    Buffer text = {.memory = arena->memory};
    for (size_t i = 0; i < bytes.length; i++) {
        buffer_printf(&text, "%02x", (uint8_t)bytes.data[i]);
    }
    return buffer_finish(&text, arena, error);
}

const char *spell_base64(Text bytes, Arena *arena, Error *error)
{
    Buffer text = {.memory = arena->memory};
    format_base64(bytes, &text);
    return buffer_finish(&text, arena, error);
}
