/* options.h: the command line. */
#ifndef SILT_SHELL_OPTIONS_H
#define SILT_SHELL_OPTIONS_H

#include "silt.h"

typedef enum { EXIT_OK, EXIT_ERROR, EXIT_WRONG_CALL, EXIT_CONFLICT } ExitStatus;

#define STANDARD_INPUT_PATH "/dev/stdin"

/* One -c or -f. */
typedef struct {
    const char *argument;
    bool is_file;
} Source;

typedef struct {
    Source *sources; /* The caller frees them. */
    size_t source_count;
    const char *pipeline_path; /* Of `silt run`, else NULL. */
    double interval;           /* Between the starts of its rounds, in seconds; 0 if not given. */
    bool runs_once;
    const char *output_path;
    const char *format;
    bool shows_time;
    bool fails_on_rows;
    bool has_input_parameter; /* A --param is STANDARD_INPUT_PATH. */
    bool is_answered;         /* It was --help or --version, so nothing is to run. */
} Options;

/* Hands settings and parameters to `session`, and the rest to `*out`. Reports a wrong call. */
ExitStatus options_parse(int argument_count, char **arguments, SiltSession *session, Options *out);

#endif
