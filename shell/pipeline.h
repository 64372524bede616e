/* pipeline.h: `silt run`. The library runs the rounds; this shows them, and waits between them. */
#ifndef SILT_SHELL_PIPELINE_H
#define SILT_SHELL_PIPELINE_H

#include "run.h"

/* A signal ends it with EXIT_OK. */
ExitStatus run_pipeline(Shell *shell, Script *script);

#endif
