/* text_options.h: the options and schemas that the JSON and CSV functions take as constants. */
#ifndef SILT_EXPR_FUNCTIONS_TEXT_OPTIONS_H
#define SILT_EXPR_FUNCTIONS_TEXT_OPTIONS_H

#include "expr/function.h"
#include "format/json/json.h"
#include "format/text/options.h"
#include "format/text/values.h"

/* The variant of such a function. Its options are its last argument, if that is a map. */
enum { OF_JSON = 0, OF_CSV = 1, WRITES = 2 };

typedef struct {
    ValueSyntax values; /* To read. */
    JsonStyle style;    /* To write. */
    bool fails_fast;
    const char *corrupt_name;

    /* JSON */
    Choice single_quotes, non_finite, control_characters, bare_names;
    Choice is_pretty, infers_only_strings;

    /* CSV */
    const char *separator, *null_value, *empty_value;
    char quote, escape;
    Choice trims_leading, trims_trailing, quotes_all;
} TextOptions;

/* The entries of a constant `map('name', 'value')`. */
MUST_CHECK Status options_of_map(const Vector *map, Arena *arena, Properties *out, Error *error);

/* For a resolver: checks the options, if the call has more than `required` arguments. */
MUST_CHECK Status text_options_resolve(Resolution *call, uint32_t required);

/* For a kernel, whose state they become. */
MUST_CHECK const TextOptions *text_options_of(Call *call);

/* The type that a constant string spells. */
MUST_CHECK const Type *type_argument(const Resolution *call, uint32_t argument);

/* The resolver of schema_of_json and schema_of_csv. */
MUST_CHECK const Expr *resolve_schema_of_example(Resolution *call);

/* Reports a record that FAILFAST refuses. */
MUST_CHECK Status refuse_record(Call *call, uint32_t row);

/* The field of a struct that takes the text of a malformed record, or -1. */
int32_t corrupt_field(const TextOptions *options, const Type *type);

#endif
