/* process.h: running another program for what it prints. */
#ifndef SILT_BASE_PROCESS_H
#define SILT_BASE_PROCESS_H

#include "base/runtime.h"

enum { PROCESS_MOST_OUTPUT = 1 << 20 };

/* Runs `arguments`, which end with NULL, and waits. No shell reads them; the first is looked for in
 * $PATH. The program gets the environment but no open file: its input is empty, and its complaints,
 * which may hold secrets, are dropped. A cancel kills it, with all that it has started.
 *
 * `output` is terminated. No such program is ERROR_PATH_NOT_FOUND; an exit status other than 0 is
 * ERROR_IO_ERROR. A message names the program, but neither its arguments nor its output. */
MUST_CHECK Status process_run(Runtime *runtime, const char *const *arguments, Arena *arena,
                              Text *output, Error *error);

#endif
