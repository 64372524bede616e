/* digest.c: checksums and message digests of bytes. */
#include "expr/function.h"

#include <libdeflate.h>
#include <md5.h>
#include <sha1.h>
#include <sha2.h>

static Status return_digest(Call *call, uint32_t row, const char *digits, size_t length)
{
    buffer_append(call->text, digits, length);
    return return_written(call, row);
}

ROW_KERNEL(md5)
{
    const Text text = call_text(call, 0, row);
    char digits[MD5_DIGEST_STRING_LENGTH];
    MD5Data((const uint8_t *)text.data, text.length, digits);
    return return_digest(call, row, digits, sizeof digits - 1);
}

ROW_KERNEL(sha1)
{
    const Text text = call_text(call, 0, row);
    char digits[SHA1_DIGEST_STRING_LENGTH];
    SHA1Data((const uint8_t *)text.data, text.length, digits);
    return return_digest(call, row, digits, sizeof digits - 1);
}

/* libmd lacks SHA-224, which is the start of SHA-256 from another state (FIPS 180-4, 5.3.2). */
static void sha224(const uint8_t *bytes, size_t size, char *digits)
{
    static const uint32_t first_state[] = {0xc1059ed8, 0x367cd507, 0x3070dd17, 0xf70e5939,
                                           0xffc00b31, 0x68581511, 0x64f98fa7, 0xbefa4fa4};
    SHA2_CTX context;
    SHA256Init(&context);
    memcpy(context.state.st32, first_state, sizeof first_state);
    SHA256Update(&context, bytes, size);
    SHA256End(&context, digits);
}

ROW_KERNEL(sha2)
{
    const Text text = call_text(call, 0, row);
    const uint8_t *bytes = (const uint8_t *)text.data;
    const int64_t bits = call_integer(call, 1, row) ? call_integer(call, 1, row) : 256;
    char digits[SHA512_DIGEST_STRING_LENGTH];
    if (bits == 224) {
        sha224(bytes, text.length, digits);
    } else if (bits == 256) {
        SHA256Data(bytes, text.length, digits);
    } else if (bits == 384) {
        SHA384Data(bytes, text.length, digits);
    } else if (bits == 512) {
        SHA512Data(bytes, text.length, digits);
    } else {
        return return_null(call, row);
    }
    return return_digest(call, row, digits, (size_t)bits / 4);
}

ROW_KERNEL(crc32)
{
    const Text text = call_text(call, 0, row);
    return return_integer(call, row, libdeflate_crc32(0, text.data, text.length));
}

/* clang-format off */
const ScalarFunction digest_functions[] = {
    {{"md5", "bytes binary", "string", "The MD5 digest, in hexadecimal."}, md5, SAFE},
    {{"sha1 sha", "bytes binary", "string", "The SHA-1 digest, in hexadecimal."}, sha1, SAFE},
    {{"sha2", "bytes binary, bits int", "string",
      "The SHA-2 digest of 224, 256 (also 0), 384 or 512 bits; NULL for others."}, sha2, SAFE},
    {{"crc32", "bytes binary", "bigint", "The CRC-32 checksum."}, crc32, SAFE},
    {{0}},
};
/* clang-format on */
