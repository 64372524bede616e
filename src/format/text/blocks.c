#include "format/text/blocks.h"

#include "base/words.h"

#include <inttypes.h>
#include <utf8proc.h>

/* A block of 256 KiB holds about a batch, and stays in the cache while its columns are read. */
enum { BLOCK_BYTES_PER_ROW = 128, GUESSED_RECORD_MAX_BYTES = 1 << 20, LONGEST_CHARACTER = 4 };

static size_t skip_ascii(const char *bytes, size_t position, size_t length)
{
    for (; position + 32 <= length; position += 32) {
        const char *words = bytes + position;
        const uint64_t bits = load_uint64(words) | load_uint64(words + 8) |
                              load_uint64(words + 16) | load_uint64(words + 24);
        if (bits & EACH_BYTE(0x80)) break;
    }
    while (position < length && (uint8_t)bytes[position] < 0x80) {
        position++;
    }
    return position;
}

static Status fail_encoding(const Blocks *blocks, const char *place, Error *error)
{
    const char *encoding = blocks->file->encoding;
    error_set(error, ERROR_MALFORMED_RECORD_IN_PARSING, "the text is not in the encoding %s",
              encoding ? encoding : "UTF-8");
    error_hint(error, "Name the file's own: read_files('...', encoding => 'windows-1252'), or "
                      "'UTF-16', 'ISO-8859-1' and so on.");
    return blocks_locate(blocks, place, error);
}

static Status check_encoding(Blocks *blocks, Error *error)
{
    const char *bytes = blocks->bytes->data;
    const size_t length = blocks->bytes->length;
    size_t position = blocks->checked;
    while ((position = skip_ascii(bytes, position, length)) < length) {
        do {
            int32_t character;
            const utf8proc_ssize_t size =
                utf8proc_iterate((const uint8_t *)bytes + position,
                                 (utf8proc_ssize_t)(length - position), &character);
            if (size < 0) {
                blocks->checked = position;
                if (!blocks->at_end && length - position < LONGEST_CHARACTER) return STATUS_OK;
                return fail_encoding(blocks, bytes + position, error);
            }
            position += (size_t)size;
        } while ((uint8_t)bytes[position] >= 0x80);
    }
    blocks->checked = length;
    return STATUS_OK;
}

static Status fill(Blocks *blocks, Error *error)
{
    Buffer *bytes = blocks->bytes;
    const size_t block = (size_t)blocks->file->runtime->batch_rows * BLOCK_BYTES_PER_ROW;
    const size_t wanted = bytes->length + MAX(block, bytes->length);
    if (!buffer_reserve(bytes, wanted - bytes->length + 1 + BLOCK_PADDING)) {
        return buffer_check(bytes, error);
    }
    while (!blocks->at_end && wanted - bytes->length >= BLOCK_BYTES_PER_ROW) {
        size_t size;
        TRY(blocks->stream->read(blocks->stream, bytes->data + bytes->length,
                                 wanted - bytes->length, &size, error));
        bytes->length += size;
        blocks->at_end = size == 0;
        if (blocks->at_end) bytes->data[bytes->length++] = '\n';
    }
    memset(bytes->data + bytes->length, 0, BLOCK_PADDING);
    return STATUS_OK;
}

Status blocks_read_more(Blocks *blocks, Error *error)
{
    Buffer *bytes = blocks->bytes;
    const Text rest = blocks_text(blocks);
    if (rest.length >= (blocks->is_guess ? GUESSED_RECORD_MAX_BYTES : RECORD_MAX_BYTES)) {
        error_set(error, ERROR_LIMIT_EXCEEDED, "a record is longer than %d MiB",
                  RECORD_MAX_BYTES >> 20);
        error_hint(error, "Look for a quote or a bracket that is never closed.");
        return blocks_locate(blocks, rest.data, error);
    }
    const size_t dropped = MIN(blocks->position, blocks->checked);
    memmove(bytes->data, bytes->data + dropped, bytes->length - dropped);
    bytes->length -= dropped;
    blocks->offset += dropped;
    blocks->position -= dropped;
    blocks->checked -= dropped;
    TRY(runtime_check_canceled(blocks->file->runtime, error));
    TRY(fill(blocks, error));
    return check_encoding(blocks, error);
}

Status blocks_open(Blocks *blocks, const TextFile *file, uint64_t offset, bool is_guess,
                   Arena *arena, Error *error)
{
    *blocks = (Blocks){file, .offset = file->is_plain ? offset : 0, .is_guess = is_guess};
    NEED(blocks->bytes = buffer_create(arena, error));
    TRY(stream_open(file->runtime, &file->info, file->encoding, blocks->offset, arena,
                    &blocks->stream, error));
    TRY(fill(blocks, error));
    if (offset == 0 && text_starts_with(blocks_text(blocks), "\xEF\xBB\xBF")) blocks->position = 3;
    while (is_guess && (blocks->bytes->data[blocks->position] & 0xC0) == 0x80) {
        blocks->checked = ++blocks->position;
    }
    TRY(check_encoding(blocks, error));

    while (blocks_offset(blocks) < offset) {
        blocks->position = MIN(offset - blocks->offset, blocks->bytes->length);
        if (blocks->at_end) break;
        if (blocks_offset(blocks) < offset) TRY(blocks_read_more(blocks, error));
    }
    return STATUS_OK;
}

static Status count_lines(const TextFile *file, uint64_t length, Arena *arena, TextPlace *out,
                          Error *error)
{
    enum { STEP = 1 << 16 };
    char *bytes = arena_allocate(arena, STEP, error);
    NEED(bytes);
    Stream *stream;
    TRY(stream_open(file->runtime, &file->info, file->encoding, 0, arena, &stream, error));
    TextPlace place = {1, 1};
    char previous = '\0';
    for (size_t size = 1; length && size; length -= size) {
        TRY(stream->read(stream, bytes, STEP, &size, error));
        size = MIN(size, length);
        for (size_t i = 0; i < size; previous = bytes[i++]) {
            place.line += bytes[i] == '\r' || (bytes[i] == '\n' && previous != '\r');
            place.column += (bytes[i] & 0xC0) != 0x80;
            if (bytes[i] == '\r' || bytes[i] == '\n') place.column = 1;
        }
    }
    *out = place;
    return STATUS_OK;
}

TextPlace text_file_place(const TextFile *file, uint64_t offset)
{
    Arena arena = {.memory = file->runtime->memory};
    Error ignored; /* The error that is being described matters more. */
    TextPlace place;
    if (count_lines(file, offset, &arena, &place, &ignored) != STATUS_OK) place = (TextPlace){0};
    arena_release(&arena);
    return place;
}

TextPlace blocks_place(const Blocks *blocks, const char *place)
{
    if (blocks->is_guess) return (TextPlace){0};
    return text_file_place(blocks->file, blocks_offset_of(blocks, place));
}

Status blocks_locate(const Blocks *blocks, const char *place, Error *error)
{
    const uint64_t line = blocks_place(blocks, place).line;
    if (line) {
        error_prefix(error, "%s, line %" PRIu64, blocks->file->info.path, line);
    } else {
        error_prefix(error, "%s", blocks->file->info.path);
    }
    return STATUS_FAILED;
}
