/* records.h: what the parts of the reader and writer of JSON files share.
 *
 * A file holds objects with white space between them, or arrays of objects. Each is a row. */
#ifndef SILT_FORMAT_JSON_RECORDS_H
#define SILT_FORMAT_JSON_RECORDS_H

#include "format/json/json.h"
#include "format/text/input.h"

/* records.c: from one record to the next */

/* Survey.prepare */
MUST_CHECK Status json_find_first_record(const Survey *survey, Blocks *blocks, Arena *arena,
                                         const void **details, Error *error);

/* Whether all records stand on their own, and not in arrays. */
bool json_has_bare_records(const Survey *survey);

/* For survey_cut, where that holds. */
const char *json_find_sure_record(Text text);

/* Moves the cursor past the record before it. Where a block ends inside the record, it fails, and
 * is called again with the same `index` once there is more. */
typedef Status (*RecordVisitor)(void *context, JsonCursor *cursor, uint32_t index, Error *error);

/* Visits up to `most` records that begin before the offset `limit`, all in one block, and moves
 * `blocks` past them. At the end there are none. */
MUST_CHECK Status json_read_records(Blocks *blocks, uint64_t limit, uint32_t most,
                                    RecordVisitor visit, void *context, uint32_t *count,
                                    Error *error);

/* A RecordVisitor that only checks the syntax. */
MUST_CHECK Status json_check_record(void *context, JsonCursor *cursor, uint32_t index,
                                    Error *error);

/* A cursor over a record or a part of one. */
static inline JsonCursor json_record_cursor(Text text)
{
    return (JsonCursor){text.data, text.data, text.data + text.length, .allows_non_finite = true};
}

MUST_CHECK Status json_fail_repeated(Text key, Error *error);

typedef struct {
    Text text;
    bool is_broken; /* It is a line that does not begin with a JSON object. */
} JsonRecord;

/* Like json_read_records, but it also notes where the records are, and passes over broken lines
 * unless the mode is FAILFAST. For such a line, `visit` is last called with an empty object. */
MUST_CHECK Status json_cut_records(Blocks *blocks, uint64_t limit, ReadMode mode, uint32_t most,
                                   RecordVisitor visit, void *context, JsonRecord *records,
                                   uint32_t *count, Error *error);

/* decode.c: from records to values */

/* For lenient input. It lives in an arena, and serves one thread. */
typedef struct JsonJudge JsonJudge;

MUST_CHECK JsonJudge *json_judge_create(const TextInput *input, Arena *arena, Error *error);

/* Like json_cut_records, but it also counts, and leaves out what the mode drops. */
MUST_CHECK Status json_sift_records(JsonJudge *judge, Blocks *blocks, uint64_t limit, uint32_t most,
                                    JsonRecord *records, uint32_t *count, Tally *tally,
                                    Error *error);

/* DataFile.read_split */
MUST_CHECK Status json_read_split(const DataFile *file, uint32_t split, Arena *arena,
                                  SplitReader **out, Error *error);

/* write.c: FileFormat.create */
MUST_CHECK Status json_create_writer(Runtime *runtime, const Type *schema,
                                     const Properties *options, StoreWriter *target, Arena *arena,
                                     BatchWriter **out, Error *error);

#endif
