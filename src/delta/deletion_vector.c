#include "delta/deletion_vector.h"

#include "base/system.h"

#include <libdeflate.h>

enum { FILE_VERSION = 1, UUID_BYTES = 16, UUID_Z85_LENGTH = 20 };

static const char z85_digits[] =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/* Five digits become four bytes. */
static bool z85_decode(Text text, uint8_t *out)
{
    for (size_t group = 0; group < text.length / 5; group++) {
        uint64_t number = 0;
        for (size_t i = 0; i < 5; i++) {
            const char *digit = strchr(z85_digits, text.data[5 * group + i]);
            if (!digit || !*digit) return false;
            number = 85 * number + (uint64_t)(digit - z85_digits);
        }
        store_uint32(out + 4 * group, __builtin_bswap32((uint32_t)number));
    }
    return text.length % 5 == 0;
}

static void z85_encode(const uint8_t *bytes, size_t size, char *out)
{
    for (size_t group = 0; group < size / 4; group++) {
        uint32_t number = __builtin_bswap32(load_uint32(bytes + 4 * group));
        for (size_t i = 5; i-- > 0; number /= 85) {
            out[5 * group + i] = z85_digits[number % 85];
        }
    }
}

static Status fail_damaged(const DeletionVector *vector, const char *path, const char *fault,
                           Error *error)
{
    const Text location = vector->location.data ? vector->location : text_of("");
    const Text name = path ? text_of(path) : text_slice(location, 0, MIN(location.length, 60));
    return FAIL(error, ERROR_DELTA_DELETION_VECTOR_INVALID,
                "the deletion vector %.*s is damaged: %s", TEXT_ARGUMENT(name), fault);
}

Status deletion_vector_path(Store *store, const DeletionVector *vector, const char *folder,
                            Arena *arena, const char **out, Error *error)
{
    *out = NULL;
    Text path = vector->location;
    if (text_is(vector->storage_type, "i")) return STATUS_OK;
    if (text_is(vector->storage_type, "p")) {
        TRY(uri_decode(vector->location, arena, &path, error));
        NEED(*out = decoded_path_resolve(store, folder, path, arena, error));
        return STATUS_OK;
    }
    uint8_t uuid[UUID_BYTES];
    if (!text_is(vector->storage_type, "u") || path.length < UUID_Z85_LENGTH ||
        !z85_decode(text_slice(path, path.length - UUID_Z85_LENGTH, path.length), uuid)) {
        return fail_damaged(vector, NULL, "its descriptor names no file", error);
    }
    char name[UUID_TEXT_SIZE];
    uuid_format(uuid, name);
    const Text prefix = text_slice(path, 0, path.length - UUID_Z85_LENGTH);
    NEED(*out = arena_printf(arena, error, "%s/%.*s%sdeletion_vector_%s.bin", folder,
                             TEXT_ARGUMENT(prefix), prefix.length ? "/" : "", name));
    return STATUS_OK;
}

static Status read_inline(const DeletionVector *vector, Arena *arena, Text *out, Error *error)
{
    const size_t size = vector->location.length / 5 * 4;
    uint8_t *bytes = arena_allocate(arena, size, error);
    NEED(bytes);
    if (!z85_decode(vector->location, bytes) || (uint64_t)vector->size > size) {
        return fail_damaged(vector, NULL, "it is not Z85 of its stated size", error);
    }
    *out = (Text){(const char *)bytes, (size_t)vector->size};
    return STATUS_OK;
}

/* In a file, a vector is its size, its bytes and their CRC-32; both numbers are big-endian. */
static Status read_stored(Store *store, const DeletionVector *vector, const char *path,
                          Arena *arena, Text *out, Error *error)
{
    const StoreFile *file;
    TRY(store_open(store, path, arena, &file, error));
    const uint64_t offset = vector->offset == ABSENT ? 0 : (uint64_t)vector->offset;
    const uint64_t size = (uint64_t)vector->size;
    if (offset > file->size || size > file->size || size + 8 > file->size - offset) {
        return fail_damaged(vector, path, "the file is too short", error);
    }
    char *bytes = arena_allocate(arena, size + 8, error);
    NEED(bytes);
    TRY(file->read(file, offset, size + 8, bytes, error));
    *out = (Text){bytes + 4, size};
    if (__builtin_bswap32(load_uint32(bytes)) != size)
        return fail_damaged(vector, path, "its size is not the log's", error);
    if (__builtin_bswap32(load_uint32(bytes + 4 + size)) != libdeflate_crc32(0, out->data, size)) {
        return fail_damaged(vector, path, "its checksum is wrong", error);
    }
    return STATUS_OK;
}

static Status read_rows(Store *store, const DeletionVector *vector, const char *folder,
                        Arena *scratch, RowSet *rows, Error *error)
{
    const char *path;
    TRY(deletion_vector_path(store, vector, folder, scratch, &path, error));
    Text bytes;
    TRY(path ? read_stored(store, vector, path, scratch, &bytes, error)
             : read_inline(vector, scratch, &bytes, error));
    if (!row_set_parse(bytes, rows))
        return fail_damaged(vector, path, "it is no bitmap of rows of its data file", error);
    if (rows->count == (uint64_t)vector->cardinality) return STATUS_OK;
    return fail_damaged(vector, path, "it has another number of rows than the log says", error);
}

Status deletion_vector_fill(Store *store, const DeletionVector *vector, const char *folder,
                            Arena *scratch, RowSet *rows, Error *error)
{
    const ArenaMark mark = arena_mark(scratch);
    const Status status = read_rows(store, vector, folder, scratch, rows, error);
    arena_rewind(scratch, mark);
    return status;
}

RowSet *deletion_vector_read(Store *store, const DeletionVector *vector, const char *folder,
                             uint64_t row_count, Arena *arena, Error *error)
{
    RowSet *rows = row_set_create(row_count, arena, error);
    if (rows) TRY_OR_NULL(deletion_vector_fill(store, vector, folder, arena, rows, error));
    return rows;
}

Status vector_file_begin(Arena *arena, VectorFile *out, Error *error)
{
    uint8_t uuid[UUID_BYTES];
    TRY(random_bytes(uuid, sizeof uuid, error));
    char *location = arena_allocate(arena, UUID_Z85_LENGTH, error);
    NEED(location && (out->content = buffer_create(arena, error)));
    z85_encode(uuid, sizeof uuid, location);
    out->location = (Text){location, UUID_Z85_LENGTH};
    buffer_append_byte(out->content, FILE_VERSION);
    return STATUS_OK;
}

DeletionVector vector_file_add(VectorFile *file, const RowSet *rows)
{
    Buffer *content = file->content;
    const size_t offset = content->length;
    buffer_append(content, &(uint32_t){0}, 4);
    row_set_serialize(rows, content);
    if (content->failed) return (DeletionVector){{0}};
    const size_t size = content->length - offset - 4;
    store_uint32(content->data + offset, __builtin_bswap32((uint32_t)size));
    const uint32_t checksum =
        __builtin_bswap32(libdeflate_crc32(0, content->data + offset + 4, size));
    buffer_append(content, &checksum, sizeof checksum);
    return (DeletionVector){text_of("u"), file->location, (int64_t)offset, (int64_t)size,
                            (int64_t)rows->count};
}
