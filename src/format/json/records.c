/* records.c: steps through the records of a JSON file, block by block.
 *
 * A record takes with it all that lies before the next one: white space, and in a file of arrays
 * the commas and brackets. So reading can begin at any record with no other state. */
#include "format/json/records.h"

#include <inttypes.h>

/* The details of a file whose records are in arrays; any other has none. */
static const char in_arrays;

/* A token that the end of a block cuts fails no further from that end than this. */
enum { LONGEST_CUT_TOKEN = 16 };

static bool accept(JsonCursor *cursor, char wanted)
{
    if (json_at_end(cursor) || *cursor->position != wanted) return false;
    cursor->position++;
    return true;
}

/* From between two arrays to the first record in one, or to the end. */
static Status enter_array(JsonCursor *cursor, Error *error)
{
    while (!json_at_end(cursor)) {
        if (!accept(cursor, '[')) return json_fail(cursor, "another array, or nothing", error);
        if (json_at_end(cursor)) return json_fail(cursor, "an object", error);
        if (!accept(cursor, ']')) break;
    }
    return STATUS_OK;
}

static Status leave_record(JsonCursor *cursor, bool is_in_array, Error *error)
{
    if (is_in_array && accept(cursor, ']')) return enter_array(cursor, error);
    if (is_in_array && !accept(cursor, ',')) return json_fail(cursor, "`,` or `]`", error);
    const bool is_last = json_at_end(cursor);
    return is_last && is_in_array ? json_fail(cursor, "an object", error) : STATUS_OK;
}

static bool needs_more(const Blocks *blocks, const JsonCursor *cursor, Status status)
{
    const ptrdiff_t margin = status == STATUS_OK ? 0 : LONGEST_CUT_TOKEN;
    return !blocks->at_end && cursor->end - cursor->position <= margin;
}

/* Names the line where the record starts, since a cut one shows only on the next line. */
static Status locate(const Blocks *blocks, const JsonCursor *cursor, Error *error)
{
    if (cursor->expected && cursor->position == cursor->end) {
        error_set(error, error->error_class, "the file ends inside this record: expected %s",
                  cursor->expected);
    } else if (cursor->expected) {
        const TextPlace place = blocks_place(blocks, cursor->position);
        error_set(error, error->error_class,
                  "invalid JSON on line %" PRIu64 ", column %" PRIu64 ": expected %s", place.line,
                  place.column, cursor->expected);
    }
    return blocks_locate(blocks, cursor->start, error);
}

Status json_find_first_record(const Survey *survey, Blocks *blocks, Arena *arena,
                              const void **details, Error *error)
{
    for (;;) {
        JsonCursor cursor = json_record_cursor(blocks_text(blocks));
        const bool is_in_array = !json_at_end(&cursor) && *cursor.position == '[';
        const Status status = is_in_array ? enter_array(&cursor, error) : STATUS_OK;
        if (needs_more(blocks, &cursor, status)) {
            TRY(blocks_read_more(blocks, error));
            continue;
        }
        if (status != STATUS_OK) return locate(blocks, &cursor, error);
        blocks->position += (size_t)(cursor.position - cursor.start);
        *details = is_in_array ? &in_arrays : NULL;
        return STATUS_OK;
    }
}

bool json_has_bare_records(const Survey *survey)
{
    for (uint32_t i = 0; i < survey->file_count; i++) {
        if (survey->files[i].details == &in_arrays) return false;
    }
    return true;
}

/* No string holds a line end, and inside a record a comma would stand between two objects. */
const char *json_find_sure_record(Text text)
{
    for (const char *brace = text.data;
         (brace = memchr(brace, '}', (size_t)(text.data + text.length - brace)));) {
        brace++;
        const size_t blanks = strspn(brace, " \t\r\n");
        if (brace[blanks] == '{' && memchr(brace, '\n', blanks)) return brace + blanks;
    }
    return NULL;
}

Status json_read_records(Blocks *blocks, uint64_t limit, uint32_t most, RecordVisitor visit,
                         void *context, uint32_t *count, Error *error)
{
    const bool is_in_array = blocks->file->details == &in_arrays;
    for (*count = 0; *count < most && blocks_offset(blocks) < limit;) {
        JsonCursor cursor = json_record_cursor(blocks_text(blocks));
        if (blocks->at_end && json_at_end(&cursor)) break;
        Status status = visit(context, &cursor, *count, error);
        if (status == STATUS_OK) status = leave_record(&cursor, is_in_array, error);
        if (status != STATUS_OK && !cursor.expected) return locate(blocks, &cursor, error);
        if (needs_more(blocks, &cursor, status)) {
            if (*count) break;
            TRY(blocks_read_more(blocks, error));
            continue;
        }
        if (status != STATUS_OK) return locate(blocks, &cursor, error);
        blocks->position += (size_t)(cursor.position - cursor.start);
        ++*count;
    }
    return STATUS_OK;
}

Status json_check_record(void *context, JsonCursor *cursor, uint32_t index, Error *error)
{
    if (json_at_end(cursor) || *cursor->position != '{') {
        return json_fail(cursor, "an object", error);
    }
    return json_skip(cursor, NULL, error);
}

typedef struct {
    const Blocks *blocks;
    bool passes_broken_lines;
    RecordVisitor visit;
    void *context;
    JsonRecord *records;
} Cutting;

static Status cut_record(void *context, JsonCursor *cursor, uint32_t index, Error *error)
{
    const Cutting *cutting = context;
    json_at_end(cursor);
    const JsonCursor before = *cursor;
    const char *start = before.position;
    if (cutting->visit(cutting->context, cursor, index, error) == STATUS_OK) {
        cutting->records[index] = (JsonRecord){{start, (size_t)(cursor->position - start)}};
        return STATUS_OK;
    }
    /* The visit may have failed for a reason of its own, before it came to a broken part. */
    *cursor = before;
    const Status status = json_check_record(NULL, cursor, index, error);
    if (status == STATUS_OK || !cutting->passes_broken_lines || !cursor->expected ||
        needs_more(cutting->blocks, cursor, status)) {
        return STATUS_FAILED;
    }
    const char *end = start;
    while (end < cursor->end && *end != '\n' && *end != '\r') {
        end++;
    }
    const Text line = {start, (size_t)(end - start)};
    /* In a record that is spread over lines, the next line would be a part and not a record. */
    if (text_is(text_trim(line), "{")) return STATUS_FAILED;
    *cursor = before;
    cursor->position = end;
    cutting->records[index] = (JsonRecord){line, .is_broken = true};
    static const char empty[BLOCK_PADDING] = "{}";
    JsonCursor nothing = json_record_cursor(text_of(empty));
    return cutting->visit(cutting->context, &nothing, index, error);
}

Status json_cut_records(Blocks *blocks, uint64_t limit, ReadMode mode, uint32_t most,
                        RecordVisitor visit, void *context, JsonRecord *records, uint32_t *count,
                        Error *error)
{
    const bool is_in_array = blocks->file->details == &in_arrays;
    Cutting cutting = {blocks, mode != MODE_FAILFAST && !is_in_array, visit, context, records};
    return json_read_records(blocks, limit, most, cut_record, &cutting, count, error);
}

Status json_fail_repeated(Text key, Error *error)
{
    return FAIL(error, ERROR_MALFORMED_RECORD_IN_PARSING, "an object has the name `%.*s` twice",
                TEXT_ARGUMENT(key));
}
