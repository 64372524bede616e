/* options.h: reads the options of a text format by a table of their names. */
#ifndef SILT_FORMAT_TEXT_OPTIONS_H
#define SILT_FORMAT_TEXT_OPTIONS_H

#include "base/properties.h"

typedef enum { CHOICE_UNSET, CHOICE_NO, CHOICE_YES } Choice;

/* One member after the name is set. A pointer receives the value if the option is given. */
typedef struct {
    const char *name;
    const char **text;
    Choice *choice;  /* true or false */
    char *character; /* One ASCII character other than a line end; '' gives 0. */
    uint32_t *count;

    /* For an option that can only ask for what happens anyway: those values, parted by `|`, or `*`
     * for all. */
    const char *only;
} Option;

/* `known` ends with a NULL name. An option that is not in it is refused. */
MUST_CHECK Status options_read(const char *format_name, const Properties *given,
                               const Option *known, Error *error);

/* Reads those that it knows, and leaves the others in `given`. */
MUST_CHECK Status options_take(const char *format_name, Properties *given, const Option *known,
                               Error *error);

/* The same as the first, over two tables. */
MUST_CHECK Status options_read_both(const char *format_name, const Properties *given,
                                    const Option *known, const Option *shared, Error *error);

#endif
