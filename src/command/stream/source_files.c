/* source_files.c: STREAM read_files(...), which reads each file of a folder once. */
#include "command/stream/file_columns.h"
#include "command/stream/new_files.h"
#include "delta/schema_json.h"
#include "format/text/options.h"
#include "store/path.h"

#include <inttypes.h>

enum { DEFAULT_MOST_FILES = 1000 };

typedef struct {
    Flow *flow;
    Planner *planner;
    PlainFiles set;
    FileColumns columns;
    NewFiles files;
    uint32_t most_files;
    uint64_t most_bytes;
    bool skips_existing;
} FileStream;

static Status read_schema(Planner *planner, const char *text, const char *option, const Type **out)
{
    if (!text || (*out = sql_parse_schema(&planner->exprs, text_of(text)))) return STATUS_OK;
    planner->error->sql_position = -1;
    error_prefix(planner->error, "in the %s", option);
    return STATUS_FAILED;
}

/* As in Databricks, a given schema is fixed and rescues nothing, unless the options say otherwise.
 */
static Status read_mode(FileStream *stream, const char *mode)
{
    FileColumns *columns = &stream->columns;
    columns->is_declared = columns->known != NULL;
    if (!mode) mode = columns->is_declared ? "none" : "addNewColumns";
    if (!columns->rescued_name && !(columns->is_declared && name_equal(mode, "none")))
        columns->rescued_name = "_rescued_data";
    if (name_equal(mode, "rescue") || name_equal(mode, "none")) {
        columns->new_columns = NEW_COLUMNS_RESCUE;
    } else if (name_equal(mode, "failOnNewColumns")) {
        columns->new_columns = NEW_COLUMNS_FAIL;
    } else if (!name_equal(mode, "addNewColumns")) {
        return FAIL(
            stream->planner->error, ERROR_INVALID_OPTIONS,
            "schemaEvolutionMode is addNewColumns, rescue, failOnNewColumns or none, not '%s'",
            mode);
    }
    return STATUS_OK;
}

static Status read_options(FileStream *stream, Properties options)
{
    Planner *planner = stream->planner;
    const char *format = NULL, *schema = NULL, *hints = NULL, *mode = NULL, *most_bytes = NULL;
    Choice existing = CHOICE_UNSET, rewrites = CHOICE_UNSET;
    const Option known[] = {
        {"format", .text = &format},
        {"schema", .text = &schema},
        {"schemaHints", .text = &hints},
        {"schemaEvolutionMode", .text = &mode},
        {"rescuedDataColumn", .text = &stream->columns.rescued_name},
        {"maxFilesPerTrigger", .count = &stream->most_files},
        {"maxBytesPerTrigger", .text = &most_bytes},
        {"includeExistingFiles", .choice = &existing},
        {"allowOverwrites", .choice = &rewrites},
        {"inferColumnTypes", .only = "true"},
        {0},
    };
    TRY(options_take("read_files", &options, known, planner->error));
    stream->set.options = options;
    stream->skips_existing = existing == CHOICE_NO;
    stream->files.takes_rewrites = rewrites == CHOICE_YES;
    if (stream->most_files == 0 ||
        (most_bytes && !parse_byte_size(text_of(most_bytes), &stream->most_bytes)))
        return FAIL(planner->error, ERROR_INVALID_OPTIONS,
                    "maxFilesPerTrigger is 1 or more, and maxBytesPerTrigger is a size such as 1g");
    if (format && !(stream->set.format = file_format_find(format)))
        return FAIL(planner->error, ERROR_DATA_SOURCE_NOT_FOUND, "the format %s is not supported",
                    format);
    TRY(read_schema(planner, schema, "schema", &stream->columns.known));
    TRY(read_schema(planner, hints, "schemaHints", &stream->columns.hints));
    return read_mode(stream, mode);
}

static Status read_position(FileStream *stream, const Json *before)
{
    Planner *planner = stream->planner;
    const Json *schema = json_member(before, "schema"), *format = json_member(before, "format");
    FileColumns *columns = &stream->columns;
    const bool is_remembered = !columns->is_declared || columns->new_columns == NEW_COLUMNS_ADD;
    if (schema && is_remembered)
        TRY(schema_parse_type(schema, planner->arena, &columns->known, planner->error));
    if (format && !stream->set.format) {
        const char *name = arena_text(planner->arena, format->text, planner->error);
        NEED(name);
        stream->set.format = file_format_find(name);
    }
    return ledger_open(stream->flow, before, &stream->files.ledger);
}

static Status write_position(FileStream *stream, Buffer *out)
{
    if (!schema_can_spell(stream->columns.known))
        return FAIL(stream->planner->error, ERROR_UNSUPPORTED_STREAMING_OPERATION,
                    "a stream of files cannot have an interval");
    json_put_string(out, "format", stream->set.format->name);
    json_write_key(out, text_of("schema"));
    schema_write(stream->columns.known, out);
    return ledger_save(&stream->files.ledger, out);
}

/* A relative path may move together with the table. If the table has stayed, the path leads
 * elsewhere only from another working directory, where files of the same names are other files. */
static Status claim_folder(const FileStream *stream, Cursor *cursor, const char *typed)
{
    const Flow *flow = stream->flow;
    const char *folder = stream->set.pattern;
    json_put_string(cursor->after, "folder", folder);
    json_put_string(cursor->after, "target", flow->entry.location);
    Text earlier, target;
    if (flow->is_checking || !json_as_text(json_member(cursor->before, "folder"), &earlier) ||
        !json_as_text(json_member(cursor->before, "target"), &target) || text_is(earlier, folder) ||
        !text_is(target, flow->entry.location))
        return STATUS_OK;
    Error *error = stream->planner->error;
    error_set(error, ERROR_STREAM_SOURCE_CHANGED,
              "the flow has been reading %.*s, but from this working directory '%s' is %s",
              TEXT_ARGUMENT(earlier), typed, folder);
    error_hint(error, "Run it from the same directory as before, or refresh the table in full.");
    return STATUS_FAILED;
}

static Status check_replayable(const FileStream *stream, const char *path)
{
    const uint64_t loaded = ledger_count(&stream->files.ledger);
    if (stream->files.known_count >= loaded && !stream->skips_existing) return STATUS_OK;
    Error *error = stream->planner->error;
    if (stream->skips_existing) {
        error_set(error, ERROR_STREAM_SOURCE_DATA_LOST,
                  "a full refresh would lose rows: includeExistingFiles is false");
    } else {
        error_set(error, ERROR_STREAM_SOURCE_DATA_LOST,
                  "a full refresh would lose rows: %s holds only %" PRIu64 " of the %" PRIu64
                  " files that were loaded",
                  path, stream->files.known_count, loaded);
    }
    error_hint(error, "To start over all the same, drop the table and create it again.");
    return STATUS_FAILED;
}

static uint32_t count_for_batch(const FileStream *stream, const FileList *files)
{
    uint32_t count = 0;
    for (uint64_t bytes = 0; count < MIN(files->count, stream->most_files); count++) {
        bytes += files->items[count].size;
        if (count && bytes > stream->most_bytes) break;
    }
    return count;
}

static Status settle_format(FileStream *stream, const FileList *files)
{
    Planner *planner = stream->planner;
    PlainFiles *set = &stream->set;
    if (files->count == 0 && !(set->format && stream->columns.known)) {
        error_set(planner->error, ERROR_UNABLE_TO_INFER_SCHEMA,
                  "%s holds no file yet that would tell the columns", set->pattern);
        error_hint(planner->error, "Wait for one, or give the options format and schema.");
        return STATUS_FAILED;
    }
    if (!set->format)
        NEED(set->format =
                 file_format_of_path(files->items[0].path, planner->arena, planner->error));
    if (set->format == &text_format || set->format == &binary_file_format)
        stream->columns.rescued_name = NULL;
    return STATUS_OK;
}

Status stream_files(Cursor *cursor, Bound *out)
{
    Flow *flow = cursor->flow;
    Planner *planner = flow->planner;
    FileStream stream = {flow, planner, .most_files = DEFAULT_MOST_FILES, .most_bytes = UINT64_MAX};
    NameList paths = {0};
    Properties options;
    TRY(cursor_options(cursor, &paths, &options));
    if (paths.count != 1)
        return FAIL(planner->error, ERROR_WRONG_NUM_ARGS,
                    "read_files takes a path, and then options such as format => 'csv'");
    if (path_is_web(paths.items[0]))
        return FAIL(planner->error, ERROR_UNSUPPORTED_STREAMING_OPERATION,
                    "a web server has no folder to stream from; COPY INTO loads one of its files");
    TRY(read_options(&stream, options));
    /* As it was typed, so that a relative one can move with its warehouse. */
    TRY(cursor_claim(cursor,
                     arena_printf(planner->arena, planner->error, "the files %s%s", paths.items[0],
                                  stream.files.takes_rewrites ? " and their rewrites" : "")));
    TRY(read_position(&stream, cursor->before));
    NEED(stream.set.pattern = path_resolve(paths.items[0], planner->arena, planner->error));
    TRY(claim_folder(&stream, cursor, paths.items[0]));
    Matches matches;
    TRY(plain_files_find(planner->runtime, &stream.set, planner->arena, &matches, planner->error));
    TRY(new_files_choose(&stream.files, &matches));
    if (flow->is_checking && cursor->before) TRY(check_replayable(&stream, paths.items[0]));
    TRY(settle_format(&stream, &matches.files));

    const Matches all = matches;
    stream.set.chosen = &matches;
    matches.files.count =
        flow->is_checking && stream.columns.known ? 0 : count_for_batch(&stream, &all.files);
    TRY(bind_file_rows(flow, &stream.columns, stream.set, &matches, out));
    if (flow->is_checking) return STATUS_OK;
    if (stream.skips_existing && !cursor->before) {
        matches.files.count = all.files.count;
        NEED(out->plan = plan_limit(planner, out->plan, 0, 0));
    }
    TRY(new_files_record(&stream.files, &matches));
    flow->has_news |= !cursor->before;
    flow->has_more |= matches.files.count < all.files.count;
    flow->backlog += all.files.count - matches.files.count;
    return write_position(&stream, cursor->after);
}
