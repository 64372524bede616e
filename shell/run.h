/* run.h: runs the statements of scripts, and sends each result where the options say. */
#ifndef SILT_SHELL_RUN_H
#define SILT_SHELL_RUN_H

#include "options.h"
#include "progress.h"
#include "report.h"

typedef struct {
    SiltSession *session;
    Options options;
    Progress progress;
    size_t screen_width; /* Of standard output; 0 if that is no terminal. */
    int output_errno;    /* Why standard output refused a write, or 0. */
} Shell;

typedef enum {
    SCRIPT_GROWING,  /* More text may come, so a statement waits for its semicolon. */
    SCRIPT_COMPLETE, /* Its end ends a statement too. */
    SCRIPT_LAST,     /* The same, and no statement follows in another script. */
} ScriptState;

/* Whether anything but white space, comments and semicolons is left to run. */
bool script_has_statement(const Script *script);

/* Passes over the byte order mark that it may start with. */
void script_skip_mark(Script *script);

/* Runs statements from `script->position` on, up to the first that fails, which it reports. */
ExitStatus run_script(Shell *shell, Script *script, ScriptState state);

/* Writes out what standard output holds. Reports a failure, unless the reader has just left. */
ExitStatus flush_output(Shell *shell);

/* For silt_on_warning, with the Shell as its context. */
void show_warning(void *shell, const char *message);

#endif
