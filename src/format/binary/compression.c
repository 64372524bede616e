#include "format/binary/compression.h"

#include "format/binary/lzo.h"
#include "format/binary/snappy.h"
#include "format/binary/snappy_write.h"

#include <brotli/decode.h>
#include <bzlib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

/* What an expander gives in place of a size. */
#define INVALID SIZE_MAX
#define NO_ROOM (SIZE_MAX - 1)

/* No stream of these formats expands further. The densest preset of xz needs 65 MiB. */
enum { SNAPPY_MAX_RATIO = 32, LZ_MAX_RATIO = 256, XZ_MEMORY_LIMIT = 128 << 20 };

/* Higher levels cost much time for little space on encoded columns. */
enum { ZSTD_LEVEL = 1 };

static void free_zstd_decoder(void *decoder)
{
    ZSTD_freeDCtx(decoder);
}

static void free_zstd_encoder(void *encoder)
{
    ZSTD_freeCCtx(encoder);
}

static void free_deflate_decoder(void *decoder)
{
    libdeflate_free_decompressor(decoder);
}

static Status adopt(Codecs *codecs, void **slot, void *state, void (*release)(void *), Error *error)
{
    if (!state) return FAIL(error, ERROR_OUT_OF_MEMORY, "cannot allocate the state of a codec");
    TRY(arena_defer(codecs->arena, release, state, error));
    *slot = state;
    return STATUS_OK;
}

static size_t expand_snappy(Text input, void *output, size_t room)
{
    ByteReader in = bytes_reader(input.data, input.length);
    const uint64_t size = bytes_varint(&in);
    if (in.failed || size / SNAPPY_MAX_RATIO > input.length) return INVALID;
    if (size > room) return NO_ROOM;
    return snappy_expand(input, output, size) ? size : INVALID;
}

static size_t expand_deflate(void *decoder, Text input, void *output, size_t room)
{
    size_t size;
    const enum libdeflate_result result =
        libdeflate_deflate_decompress(decoder, input.data, input.length, output, room, &size);
    if (result == LIBDEFLATE_SUCCESS) return size;
    return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NO_ROOM : INVALID;
}

static size_t expand_gzip_members(void *decoder, Text input, char *output, size_t room)
{
    size_t size = 0;
    while (size < room && input.length > 0) {
        size_t consumed;
        size_t produced;
        const enum libdeflate_result result = libdeflate_gzip_decompress_ex(
            decoder, input.data, input.length, output + size, room - size, &consumed, &produced);
        if (result != LIBDEFLATE_SUCCESS) return INVALID;
        input = text_slice(input, consumed, input.length);
        size += produced;
    }
    return size;
}

static size_t expand_zstd(void *decoder, Text input, void *output, size_t room)
{
    const size_t size = ZSTD_decompressDCtx(decoder, output, room, input.data, input.length);
    if (!ZSTD_isError(size)) return size;
    return ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? NO_ROOM : INVALID;
}

static size_t expand_brotli(Text input, void *output, size_t room)
{
    const BrotliDecoderResult result =
        BrotliDecoderDecompress(input.length, (const uint8_t *)input.data, &room, output);
    return result == BROTLI_DECODER_RESULT_SUCCESS ? room : NO_ROOM; /* Or invalid. */
}

/* For decoders that do not say why they failed. */
static size_t after_failure(Text input, size_t room)
{
    return room / LZ_MAX_RATIO <= input.length ? NO_ROOM : INVALID;
}

static size_t expand_lz4(Text input, void *output, size_t room)
{
    const int size = LZ4_decompress_safe(input.data, output, (int)input.length, (int)room);
    return size >= 0 ? (size_t)size : after_failure(input, room);
}

static size_t take_big_endian(ByteReader *in)
{
    const uint8_t *bytes = bytes_take(in, 4);
    return bytes ? __builtin_bswap32(load_uint32(bytes)) : 0;
}

/* Hadoop's frame gives its expanded size, then blocks behind their stored sizes. */
static bool expand_lz4_frames(Text input, char *output, size_t size)
{
    ByteReader in = bytes_reader(input.data, input.length);
    while (size > 0) {
        size_t frame_size = take_big_endian(&in);
        if (in.failed || frame_size > size) return false;
        size -= frame_size;
        while (frame_size > 0) {
            const size_t stored = take_big_endian(&in);
            const char *block = (const char *)bytes_take(&in, stored);
            if (in.failed) return false;
            const int produced = LZ4_decompress_safe(block, output, (int)stored, (int)frame_size);
            if (produced <= 0) return false;
            output += produced;
            frame_size -= (size_t)produced;
        }
    }
    return bytes_left(&in) == 0;
}

static size_t expand_bzip2(Text input, void *output, size_t room)
{
    unsigned size = (unsigned)room;
    const int result =
        BZ2_bzBuffToBuffDecompress(output, &size, (char *)input.data, (unsigned)input.length, 0, 0);
    if (result == BZ_OK) return size;
    return result == BZ_OUTBUFF_FULL ? NO_ROOM : INVALID;
}

static size_t expand_xz(Text input, void *output, size_t room)
{
    uint64_t memory_limit = XZ_MEMORY_LIMIT;
    size_t consumed = 0;
    size_t size = 0;
    const lzma_ret result =
        lzma_stream_buffer_decode(&memory_limit, 0, NULL, (const uint8_t *)input.data, &consumed,
                                  input.length, output, &size, room);
    if (result == LZMA_OK) return size;
    return result == LZMA_BUF_ERROR ? NO_ROOM : INVALID;
}

static Status prepare_decoder(Codecs *codecs, Compression codec, Error *error)
{
    if (codec == COMPRESSION_ZSTD && !codecs->zstd_decoder) {
        return adopt(codecs, &codecs->zstd_decoder, ZSTD_createDCtx(), free_zstd_decoder, error);
    }
    if ((codec == COMPRESSION_DEFLATE || codec == COMPRESSION_GZIP) && !codecs->deflate_decoder) {
        return adopt(codecs, &codecs->deflate_decoder, libdeflate_alloc_decompressor(),
                     free_deflate_decoder, error);
    }
    return STATUS_OK;
}

static size_t expand(const Codecs *codecs, Compression codec, Text input, void *output, size_t room)
{
    if (input.length > BLOCK_MAX_SIZE) return INVALID;
    switch (codec) {
    case COMPRESSION_NONE:
        if (input.length > room) return NO_ROOM;
        memcpy(output, input.data, input.length);
        return input.length;
    case COMPRESSION_SNAPPY:
        return expand_snappy(input, output, room);
    case COMPRESSION_DEFLATE:
        return expand_deflate(codecs->deflate_decoder, input, output, room);
    case COMPRESSION_ZSTD:
        return expand_zstd(codecs->zstd_decoder, input, output, room);
    case COMPRESSION_LZ4:
        return expand_lz4(input, output, room);
    case COMPRESSION_LZO:
        return lzo_expand(input, output, &room) ? room : after_failure(input, room);
    case COMPRESSION_BZIP2:
        return expand_bzip2(input, output, room);
    case COMPRESSION_XZ:
        return expand_xz(input, output, room);
    case COMPRESSION_GZIP:
        return expand_gzip_members(codecs->deflate_decoder, input, output, room);
    case COMPRESSION_BROTLI:
        return expand_brotli(input, output, room);
    case COMPRESSION_LZ4_HADOOP:
        return expand_lz4_frames(input, output, room) ? room : expand_lz4(input, output, room);
    }
    return INVALID;
}

Status block_expand(Codecs *codecs, Compression codec, Text input, void *output, size_t size,
                    Error *error)
{
    TRY(prepare_decoder(codecs, codec, error));
    if (size == 0 || expand(codecs, codec, input, output, size) == size) return STATUS_OK;
    return FAIL(error, ERROR_FAILED_READ_FILE, "a page is damaged: it does not decompress");
}

Status block_append(Codecs *codecs, Compression codec, Text input, size_t limit, Buffer *out,
                    Error *error)
{
    TRY(prepare_decoder(codecs, codec, error));
    /* A buffer keeps its room, so only the first blocks are expanded more than once. */
    for (size_t room = codec == COMPRESSION_NONE ? input.length : 4 * input.length + 1024;;
         room *= 2) {
        char *target = buffer_reserve(out, MIN(room, limit) + BLOCK_PADDING);
        if (!target) return buffer_check(out, error);
        room = MIN(out->capacity - out->length - BLOCK_PADDING, limit);
        const size_t size = expand(codecs, codec, input, target, room);
        if (size == INVALID) return DAMAGED(error, "a block does not decompress");
        if (size != NO_ROOM) {
            out->length += size;
            return STATUS_OK;
        }
        if (room == limit) {
            return FAIL(error, ERROR_LIMIT_EXCEEDED, "a block expands to more than %zu bytes",
                        limit);
        }
    }
}

Status block_compress(Codecs *codecs, Compression codec, Text input, BlockContent content,
                      Buffer *out, Error *error)
{
    if (codec == COMPRESSION_NONE) {
        buffer_append_text(out, input);
        return buffer_check(out, error);
    }
    size_t size = codec == COMPRESSION_SNAPPY ? snappy_max_compressed_length(input.length)
                                              : ZSTD_compressBound(input.length);
    char *target = buffer_reserve(out, size);
    if (!target) return buffer_check(out, error);
    bool valid = true;
    if (codec == COMPRESSION_SNAPPY && content != CONTENT_ANY) {
        size = (content == CONTENT_WORDS ? snappy_compress_words
                                         : snappy_compress_text)(input, (uint8_t *)target);
    } else if (codec == COMPRESSION_SNAPPY) {
        valid = snappy_compress(input.data, input.length, target, &size) == SNAPPY_OK;
    } else {
        if (!codecs->zstd_encoder) {
            TRY(adopt(codecs, &codecs->zstd_encoder, ZSTD_createCCtx(), free_zstd_encoder, error));
        }
        size = ZSTD_compressCCtx(codecs->zstd_encoder, target, size, input.data, input.length,
                                 ZSTD_LEVEL);
        valid = !ZSTD_isError(size);
    }
    if (!valid) return FAIL(error, ERROR_OUT_OF_MEMORY, "cannot compress a block");
    out->length += size;
    return STATUS_OK;
}

uint32_t block_checksum(Text bytes)
{
    return libdeflate_crc32(0, bytes.data, bytes.length);
}
