/* json_path.h: paths such as `$.orders[0]['unit price']`, into JSON texts and variants. */
#ifndef SILT_EXPR_FUNCTIONS_JSON_PATH_H
#define SILT_EXPR_FUNCTIONS_JSON_PATH_H

#include "expr/function.h"
#include "format/json/json.h"

typedef struct {
    enum { STEP_END, STEP_KEY, STEP_INDEX, STEP_EVERY } kind;
    Text key;
    char quote; /* Around the key; 0 after a dot. */
    uint32_t index;
} PathStep;

/* The steps of the call's second argument, up to a STEP_END; NULL if it is no path. */
MUST_CHECK Status call_path(Call *call, uint32_t row, const PathStep **out);

/* Sees a row's text as a tree, or NULL if it is no JSON, and allocates for that row in `arena`. */
typedef Status (*DocumentVisitor)(Call *call, uint32_t row, const Json *json, Arena *arena,
                                  void *context);

/* Visits each row of the first argument, a NULL one too. `syntax` is a cursor with just its flags
 * set. As in Spark, what follows the first value is not looked at. */
MUST_CHECK Status call_each_document(Call *call, JsonCursor syntax, DocumentVisitor visit,
                                     void *context);

/* A string's content, or any other value as json_write_tree spells it. */
void write_json_content(Buffer *out, const Json *json);

#endif
