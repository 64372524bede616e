/* input.h: what reading CSV and reading JSON share: options, the schema, and the fate of records
 * that do not fit it.
 *
 * A record is malformed if it breaks the format's syntax, or, unless there is a column for rescued
 * data, if one of its values is not of the declared type. The survey counts such records, so that
 * the user hears of them once, whichever columns a query reads. */
#ifndef SILT_FORMAT_TEXT_INPUT_H
#define SILT_FORMAT_TEXT_INPUT_H

#include "format/text/options.h"
#include "format/text/survey.h"
#include "format/text/values.h"

typedef enum { MODE_FAILFAST, MODE_PERMISSIVE, MODE_DROPMALFORMED } ReadMode;

/* A format puts it first in a struct of its own. */
typedef struct {
    Survey survey;
    const Type *declared; /* Without the two columns below; NULL if the types are inferred. */
    const Type *schema;   /* Of the records' own columns, once they are known. */
    Choice infers_types;
    ValueSyntax values;

    ReadMode mode;
    const char *corrupt_name; /* The column for the text of a malformed record, or NULL. */
    const char *rescued_name; /* That for a JSON object of what does not fit, or NULL. */
    bool adds_corrupt_column; /* Inference adds the former if a record calls for it. */
} TextInput;

/* Whether records are judged one by one, and not just read until one fails. */
static inline bool input_is_lenient(const TextInput *input)
{
    return input->mode != MODE_FAILFAST || input->rescued_name;
}

/* Whether malformed records would pass unseen, but for a warning. */
static inline bool input_counts_malformed(const TextInput *input)
{
    return input->mode == MODE_DROPMALFORMED ||
           (input->mode == MODE_PERMISSIVE && !input->corrupt_name && !input->rescued_name);
}

/* Reads the options: the format's `own`, and those that both formats take. */
MUST_CHECK Status input_begin(TextInput *input, const char *format_name, const Option *own,
                              const Properties *given, const Type *declared, Runtime *runtime,
                              Arena *arena, Error *error);

/* After the survey: settles the schema, and tells the user of malformed records. */
MUST_CHECK Status input_finish(TextInput *input, const Type *declared, Runtime *runtime,
                               Arena *arena, Layout *out, Error *error);

/* What is wrong with one record. */
typedef struct {
    const TextInput *input;
    Text record;
    bool is_malformed;
    Buffer *rescued; /* Members of a JSON object; NULL where no one asks for them. */
} Verdict;

/* Notes a value that no column takes as it is. `is_json` if it is spelled as JSON already. */
void verdict_rescue(Verdict *verdict, Text name, Text value, bool is_json);

/* The same for a value that is not of its column's type. */
void verdict_reject(Verdict *verdict, Text name, Text value, bool is_json);

/* Fills a verdict, of which `input` and `rescued` are set, on a row of the current window. */
typedef Status (*RowJudge)(const SplitReader *reader, uint32_t row, Arena *scratch,
                           Verdict *verdict, Error *error);

/* Whether the column is that for corrupt records or that for rescued data. */
bool input_is_fault_column(const TextInput *input, const Field *field);

/* SplitReader.decode for those two. */
MUST_CHECK Status input_decode_faults(const TextDataFile *file, const Field *field,
                                      const SplitReader *reader, RowJudge judge,
                                      const uint32_t *rows, uint32_t count, Arena *scratch,
                                      const Vector **out, Error *error);

#endif
