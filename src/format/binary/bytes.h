/* bytes.h: a cursor over untrusted bytes.
 *
 * Reading returns no status. After bad input a ByteReader gives zeros and ends every loop, and the
 * caller looks at `failed` once. */
#ifndef SILT_FORMAT_BINARY_BYTES_H
#define SILT_FORMAT_BINARY_BYTES_H

#include "base/integers.h"
#include "base/text.h"

/* Decoders load whole words, so this many bytes follow a block, both stored and expanded. */
enum { BLOCK_PADDING = 32 };

/* `return DAMAGED(error, "format", ...)` */
#define DAMAGED(error, ...) FAIL(error, ERROR_FAILED_READ_FILE, "it is damaged: " __VA_ARGS__)

typedef struct {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
} ByteReader;

static inline ByteReader bytes_reader(const void *bytes, size_t size)
{
    return (ByteReader){bytes, (const uint8_t *)bytes + size};
}

static inline size_t bytes_left(const ByteReader *in)
{
    return (size_t)(in->end - in->next);
}

static inline void bytes_fail(ByteReader *in)
{
    in->next = in->end;
    in->failed = true;
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *bytes_take(ByteReader *in, uint64_t size)
{
    if (size > bytes_left(in)) {
        bytes_fail(in);
        return NULL;
    }
    in->next += size;
    return in->next - size;
}

static inline uint64_t bytes_varint(ByteReader *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->next < in->end; shift += 7) {
        const uint8_t byte = *in->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    bytes_fail(in);
    return 0;
}

/* The varint at the start of eight bytes, with no branch on its length. Gives that length, or 0 if
 * it goes on after them. */
static inline size_t varint_of_word(uint64_t word, uint64_t *value)
{
    const uint64_t ends = ~word & UINT64_C(0x8080808080808080);
    word &= ends ^ (ends - 1);
    word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
    word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
    *value = (word & UINT64_C(0x000000000fffffff)) | (word & UINT64_C(0x0fffffff00000000)) >> 4;
    return ends ? (size_t)__builtin_ctzll(ends) / 8 + 1 : 0;
}

static inline int64_t unzigzag(uint64_t folded)
{
    return (int64_t)((folded >> 1) ^ (0 - (folded & 1)));
}

static inline int64_t bytes_zigzag(ByteReader *in)
{
    return unzigzag(bytes_varint(in));
}

static inline uint8_t bytes_byte(ByteReader *in)
{
    if (in->next < in->end) return *in->next++;
    bytes_fail(in);
    return 0;
}

/* Empty if fewer than `size` bytes are left. */
static inline Text bytes_text(ByteReader *in, uint64_t size)
{
    const uint8_t *bytes = bytes_take(in, size);
    return bytes ? (Text){(const char *)bytes, size} : (Text){"", 0};
}

#endif
