/* json.h: JSON as RFC 8259 defines it: a tree, a cursor that builds nothing, and a writer.
 *
 * Numbers stay text, so no digit is lost. Strings point into the source unless they have escapes,
 * so what is read is valid only as long as the source is. Bytes above 127 pass as they are, and an
 * escaped surrogate without its other half reads as U+FFFD. Bad JSON is
 * ERROR_MALFORMED_RECORD_IN_PARSING, with the offset in the message. */
#ifndef SILT_FORMAT_JSON_JSON_H
#define SILT_FORMAT_JSON_JSON_H

#include "base/runtime.h"
#include "column/datetime_pattern.h"
#include "column/vector.h"

/* A Delta schema spends three levels on each level of a type. */
enum { JSON_MAX_DEPTH = 4 * TYPE_MAX_DEPTH };

typedef enum {
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
} JsonKind;

/* The tree */

typedef struct Json Json;

/* for (const Json *item = json->first; item; item = item->next) */
struct Json {
    JsonKind kind;
    uint32_t count; /* Of the members or elements. */
    Text key;       /* If it is a member of an object. */
    Text text;      /* The content of a string; for any other kind, the same as `source`. */
    Text source;    /* As it was spelled. */
    const Json *first;
    const Json *next;
};

/* One value, with nothing but white space around it. */
MUST_CHECK const Json *json_parse(Text text, Arena *arena, Error *error);

/* The lookups accept a NULL `json`, and treat a value of another kind like an absent one. */

/* The last member of that name; NULL if there is none, or if it is `null`. */
const Json *json_member(const Json *json, const char *key);

/* These leave `*out` as it was when they give false. 1.0 and 1e3 are no integers. */
bool json_as_text(const Json *json, Text *out);
bool json_as_integer(const Json *json, int64_t *out);
bool json_as_boolean(const Json *json, bool *out);

/* Whether it is a number of any size with nothing but digits. */
bool json_is_whole_number(const Json *json);

/* The cursor. It stands before a value; json_peek tells the kind, and then one of the calls below
 * moves past it. After a failure, `position` is at the fault. */

typedef struct {
    const char *start;
    const char *position;
    const char *end;
    const char *expected; /* After bad JSON, what should have stood at `position`. */
    uint32_t depth;
    bool at_first_item;
    bool allows_non_finite;    /* NaN, Infinity and -Infinity are numbers, as Python writes them. */
    bool allows_single_quotes; /* These three are as in Spark's functions. */
    bool allows_control_characters; /* In strings. */
    bool allows_bare_names;
} JsonCursor;

static inline JsonCursor json_cursor(Text text)
{
    const char *start = text.data ? text.data : "";
    return (JsonCursor){.start = start, .position = start, .end = start + text.length};
}

/* Moves over white space, and tells whether that was all. */
bool json_at_end(JsonCursor *cursor);

/* Fails like the calls below, for a caller that expected something else at the cursor. */
MUST_CHECK Status json_fail(JsonCursor *cursor, const char *expected, Error *error);

/* Moves over white space only. */
MUST_CHECK Status json_peek(JsonCursor *cursor, JsonKind *kind, Error *error);

/* Checks a value of any kind without building it. `source` may be NULL. */
MUST_CHECK Status json_skip(JsonCursor *cursor, Text *source, Error *error);

/* The same, but gives what Json.text would hold. */
MUST_CHECK Status json_read_text(JsonCursor *cursor, Arena *arena, Text *out, Error *error);

MUST_CHECK const Json *json_read_tree(JsonCursor *cursor, Arena *arena, Error *error);

/* Steps into an array or an object; any other value, or the other `kind`, is an error. */
MUST_CHECK Status json_enter(JsonCursor *cursor, JsonKind kind, Error *error);

/* These move to the next value inside; if none is `found`, they have stepped out. */
MUST_CHECK Status json_next_element(JsonCursor *cursor, bool *found, Error *error);
MUST_CHECK Status json_next_member(JsonCursor *cursor, Arena *arena, Text *key, bool *found,
                                   Error *error);

/* The writer. It keeps no state: each call adds a comma unless the buffer is empty, or ends in a
 * line end, `[`, `{` or `:`. */

void json_begin_object(Buffer *out);
void json_end_object(Buffer *out);
void json_begin_array(Buffer *out);
void json_end_array(Buffer *out);
void json_write_key(Buffer *out, Text key);
void json_write_string(Buffer *out, Text text);
void json_write_integer(Buffer *out, int64_t value);
void json_write_boolean(Buffer *out, bool value);

/* `json` is a value that is spelled already, such as `null` or a Json.source. */
void json_write_raw(Buffer *out, Text json);

/* As Spark spells JSON anew: with no white space, and with fractions as doubles. */
void json_write_tree(Buffer *out, const Json *json);

/* A key and its value in one call. A NULL string writes neither. */
void json_put_string(Buffer *out, const char *key, const char *value);
void json_put_integer(Buffer *out, const char *key, int64_t value);
void json_put_boolean(Buffer *out, const char *key, bool value);

/* Zeroed, it is the style of Spark's to_json in UTC. */
typedef struct {
    const TimeZone *time_zone;
    bool keeps_null_fields;  /* Else a struct's NULL fields are left out. */
    bool keeps_microseconds; /* Else timestamps are cut to milliseconds. */
    bool shortens_decimals;  /* As Java does below 0.000001: 1.5E-8, 0E-10. */
    DatetimePattern *date_pattern, *timestamp_pattern, *local_pattern; /* Each may be NULL. */
} JsonStyle;

/* As CAST to STRING spells a value that is not NULL, but with dates and times in the style. */
void json_spell_scalar(Buffer *out, const Vector *vector, uint32_t row, const JsonStyle *style);

/* One row of any type. BINARY is Base64, and NaN and the infinities are strings. */
void json_write_value(Buffer *out, const Vector *vector, uint32_t row, const JsonStyle *style);

#endif
