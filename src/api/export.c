/* export.c: results as the bytes of a file format. */
#include "api/api.h"
#include "api/variant_text.h"
#include "store/path.h"

typedef struct {
    const char *name;
    const FileFormat *format;
    Property option;
} ExportFormat;

typedef struct {
    Receiver receiver;
    SiltSession *session;
    const ExportFormat *format;
    StoreWriter *target;
    BatchWriter *writer; /* NULL until there is a result. */
    const Type *schema;  /* As it is written. */
    Arena *scratch;
} Export;

static const ExportFormat *find_format(const char *name, Error *error)
{
    static const ExportFormat formats[] = {
        {"parquet", &parquet_format},
        {"csv", &csv_format},
        {"tsv", &csv_format, {"sep", "\t"}},
        {"json", &json_format, {"array", "true"}},
        {"jsonl", &json_format},
        {"ndjson", &json_format},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (name_equal(formats[i].name, name)) return &formats[i];
    }
    error_set(error, ERROR_UNSUPPORTED_FEATURE, "results cannot be written as '%s'", name);
    error_hint(error, "The formats are parquet, csv, tsv, json and jsonl.");
    return NULL;
}

static Status begin(Receiver *receiver, const Type *schema, Arena *arena, Error *error)
{
    Export *export = (Export *)receiver;
    Runtime *runtime = &export->session->state.runtime;
    const FileFormat *format = export->format->format;
    Property option = export->format->option;
    if (format == &parquet_format) {
        option = (Property){"compression", runtime_setting(runtime, "parquet.compression.codec")};
        NEED(schema = type_with_text_for_variants(schema, arena, error));
    }
    export->schema = schema;
    NEED(export->scratch = arena_child(arena, error));
    const Properties options = {&option, option.value != NULL};
    return format->create(runtime, schema, &options, export->target, arena, &export->writer, error);
}

static Status receive(Receiver *receiver, const Batch *batch, Error *error)
{
    Export *export = (Export *)receiver;
    export->session->result_rows += batch->row_count;
    arena_reset(export->scratch);
    Batch written = *batch;
    NEED(written.columns =
             ARENA_ARRAY(export->scratch, const Vector *, batch->column_count, error));
    for (uint32_t i = 0; i < batch->column_count; i++) {
        NEED(written.columns[i] = variants_as_text(
                 batch->columns[i], export->schema->fields[i].type,
                 export->session->state.runtime.time_zone, export->scratch, error));
    }
    return export->writer->write(export->writer, &written, error);
}

static Status finish(Receiver *receiver, Error *error)
{
    Export *export = (Export *)receiver;
    return export->writer->finish(export->writer, error);
}

static Status run_export(Export *export, Text sql)
{
    SiltSession *session = export->session;
    export->receiver = (Receiver){begin, receive, finish};
    return api_execute(session, sql, &export->receiver, &session->error);
}

typedef struct {
    StoreWriter writer;
    SiltBytesHandler handler;
    void *context;
} HandlerWriter;

static Status hand_over(StoreWriter *writer, const void *bytes, size_t size, Error *error)
{
    const HandlerWriter *target = (HandlerWriter *)writer;
    return size == 0 || target->handler(target->context, bytes, size) ? STATUS_OK
                                                                      : fail_stopped(error);
}

static Status finish_handing_over(StoreWriter *writer, Error *error)
{
    return STATUS_OK;
}

SiltStatus silt_export(SiltSession *session, const char *sql, size_t length, const char *format,
                       SiltBytesHandler handler, void *context)
{
    if (api_begin_statement(session) != STATUS_OK) return SILT_ERROR;
    HandlerWriter target = {{hand_over, finish_handing_over}, handler, context};
    Export export = {.session = session,
                     .format = find_format(format, &session->error),
                     .target = &target.writer};
    return api_status(session,
                      export.format ? run_export(&export, (Text){sql, length}) : STATUS_FAILED);
}

/* The file is begun first, so that a write does not commit only to find that its result has no
 * place. */
static Status export_to_file(SiltSession *session, Text sql, const char *path, Arena *arena)
{
    Error *error = &session->error;
    TRY(api_begin_statement(session));
    Store *store = session->state.runtime.store;
    NEED(path = path_resolve(path, arena, error));
    const char *dot = strrchr(path_name(path), '.');
    Export export = {.session = session, .format = find_format(dot ? dot + 1 : "", error)};
    NEED(export.format);
    /* The application names this file, and not the statement. */
    const bool is_read_only = store->runtime->is_read_only;
    store->runtime->is_read_only = false;
    const Status created = store->create(store, path, PUT_REPLACE, arena, &export.target, error);
    store->runtime->is_read_only = is_read_only;
    TRY(created);
    TRY(run_export(&export, sql));
    if (export.writer) return STATUS_OK;
    session->state.runtime.canceled = false;
    TRY(begin(&export.receiver, type_of(TYPE_STRUCT), arena, error));
    return finish(&export.receiver, error);
}

SiltStatus silt_export_file(SiltSession *session, const char *sql, size_t length, const char *path)
{
    Arena arena = {.memory = &session->state.memory};
    const Status status = export_to_file(session, (Text){sql, length}, path, &arena);
    arena_release(&arena);
    return api_status(session, status);
}
