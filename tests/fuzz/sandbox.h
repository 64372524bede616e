/* sandbox.h: a session with little memory and little time. */
#ifndef SILT_FUZZ_SANDBOX_H
#define SILT_FUZZ_SANDBOX_H

#include "api/api.h"

#define REQUIRE(condition) ((condition) ? (void)0 : finding("%s is false", #condition))

PRINTF_LIKE(1) _Noreturn void finding(const char *format, ...);

/* Once, before all else. */
void sandbox_install(void);

/* A few bytes can ask for endless work, so a statement is canceled after a moment. One that then
 * goes on is a finding, by libFuzzer's timeout. */
SiltSession *sandbox_open(void);
void sandbox_close(SiltSession *session);

/* Runs the statements of a script, also those after an error, and spells the values of their first
 * rows. Tells whether all succeeded. */
bool run_script(SiltSession *session, Text script);

PRINTF_LIKE(2) bool run(SiltSession *session, const char *format, ...);

/* An input may hold several parts, each but the first after a line `==> name <==`. This takes the
 * next part off `*rest`. Start with an empty `*name`, which stands for that of the first. */
bool next_part(Text *rest, Text *name, Text *content);

#endif
