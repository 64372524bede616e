/* binary_file.c: the format `binaryFile`, which has a row for each file. A file is read only if
 * its content is wanted. */
#include "format/format.h"
#include "format/text/options.h"
#include "store/path.h"

enum { COLUMN_COUNT = 4 }; /* Each has a type of its own, by which `decode` knows it. */

static const struct {
    const char *name;
    TypeId type;
} columns[COLUMN_COUNT] = {{"path", TYPE_STRING},
                           {"modificationTime", TYPE_TIMESTAMP},
                           {"length", TYPE_BIGINT},
                           {"content", TYPE_BINARY}};

typedef struct {
    DataFile data_file;
    Runtime *runtime;
    OpenRequest request;
} BinaryFile;

typedef struct {
    SplitReader reader;
    const BinaryFile *file;
    bool is_done;
} BinaryReader;

static Status advance(SplitReader *reader, Arena *scratch, uint32_t *row_count, Error *error)
{
    BinaryReader *self = (BinaryReader *)reader;
    *row_count = !self->is_done;
    self->is_done = true;
    return STATUS_OK;
}

static const Vector *read_content(Runtime *runtime, const FileInfo *info, Arena *arena,
                                  Error *error)
{
    Text content = {NULL, info->size};
    if (content.length <= STRING_MAX_LENGTH) {
        TRY_OR_NULL(store_read(runtime->store, info->path, arena, &content, error));
    }
    if (content.length > STRING_MAX_LENGTH) {
        error_set(error, ERROR_LIMIT_EXCEEDED, "%s is longer than a value can be, %d bytes",
                  info->path, STRING_MAX_LENGTH);
        return NULL;
    }
    runtime->bytes_read += content.length;
    const String value = string_view(content.data, content.length);
    return vector_of_value(type_of(TYPE_BINARY), &value, arena, error);
}

static Status decode(SplitReader *reader, uint32_t column, const uint32_t *rows, uint32_t count,
                     Arena *scratch, const Vector **out, Error *error)
{
    const BinaryFile *file = ((const BinaryReader *)reader)->file;
    const FileInfo *info = file->request.file;
    const Type *type = file->request.wanted->fields[column].type;
    if (type->id == TYPE_STRING) {
        const char *url =
            arena_printf(scratch, error, "%s%s", path_scheme_prefix(info->path), info->path);
        NEED(url);
        *out = vector_of_text(type, text_of(url), scratch, error);
    } else if (type->id == TYPE_BINARY) {
        *out = read_content(file->runtime, info, scratch, error);
    } else {
        const int64_t number =
            type->id == TYPE_TIMESTAMP ? info->modified_millis * 1000 : (int64_t)info->size;
        *out = vector_of_integer(type, number, scratch, error);
    }
    return *out ? STATUS_OK : STATUS_FAILED;
}

static Status read_split(const DataFile *file, uint32_t split, Arena *arena, SplitReader **out,
                         Error *error)
{
    const BinaryReader reader = {{advance, decode}, (const BinaryFile *)file};
    NEED(*out = arena_copy(arena, &reader, sizeof reader, error));
    return STATUS_OK;
}

static Status open_file(Runtime *runtime, const OpenRequest *request, Arena *arena,
                        const DataFile **out, Error *error)
{
    const BinaryFile file = {{1, NULL, read_split}, runtime, *request};
    NEED(*out = arena_copy(arena, &file, sizeof file, error));
    return STATUS_OK;
}

static Status inspect(Runtime *runtime, const FileList *files, const Properties *options,
                      const Type *declared, Arena *arena, Layout *out, Error *error)
{
    TRY(options_read("binaryFile", options, NULL, error));
    Field *fields = ARENA_NEW(arena, Field, COLUMN_COUNT, error);
    NEED(fields);
    for (uint32_t i = 0; i < COLUMN_COUNT; i++) {
        fields[i] = (Field){columns[i].name, type_of(columns[i].type)};
    }
    *out = (Layout){type_nested(TYPE_STRUCT, fields, COLUMN_COUNT, arena, error), files->count};
    NEED(out->schema);
    if (!declared || type_equal(declared, out->schema)) return STATUS_OK;
    return FAIL(error, ERROR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                "the format binaryFile has the columns %s", type_name(out->schema).text);
}

const FileFormat binary_file_format = {"binaryFile", inspect, open_file};
