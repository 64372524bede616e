#include "sandbox.h"

#include "cloud/disk_cache.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_SPELLED_ROWS = 5000, PATIENCE_NANOS = 200000000 };

static SiltSession *_Atomic watched;
static timer_t watchdog;

void finding(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

static void cancel_watched(int signal_number)
{
    SiltSession *session = watched;
    if (session) silt_cancel(session); /* NOLINT(bugprone-signal-handler): silt.h allows it */
}

void sandbox_install(void)
{
    /* Whatever credentials and endpoints this user has stay out of it. */
    clearenv();
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    const struct sigaction action = {.sa_handler = cancel_watched, .sa_flags = SA_RESTART};
    REQUIRE(sigaction(SIGRTMIN, &action, NULL) == 0);
    REQUIRE(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &watchdog) == 0);
}

SiltSession *sandbox_open(void)
{
    static const Property settings[] = {{"silt.warehouse", "/warehouse"},
                                        {"silt.threads", "1"},
                                        {"silt.memoryLimit", "128MB"},
                                        {CACHE_ENABLED_SETTING, "false"}};
    SiltSession *session = silt_open();
    REQUIRE(session);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        REQUIRE(silt_set(session, settings[i].key, settings[i].value) == SILT_OK);
    }
    const struct timespec patience = {.tv_nsec = PATIENCE_NANOS};
    REQUIRE(timer_settime(watchdog, 0, &(struct itimerspec){patience, patience}, NULL) == 0);
    watched = session;
    return session;
}

void sandbox_close(SiltSession *session)
{
    watched = NULL;
    silt_close(session);
}

static bool spell_rows(void *context, const SiltRows *rows)
{
    size_t *spelled = context;
    for (size_t column = 0; column < silt_column_count(rows); column++) {
        REQUIRE(silt_column_name(rows, column));
        for (size_t row = 0; row < silt_row_count(rows); row++) {
            silt_text(rows, row, column, NULL);
        }
    }
    *spelled += silt_row_count(rows);
    return *spelled < MOST_SPELLED_ROWS;
}

bool run_script(SiltSession *session, Text script)
{
    bool has_succeeded = true;
    for (size_t start, end; script.length; script = text_slice(script, end, script.length)) {
        silt_next_statement(script.data, script.length, &start, &end);
        if (start == script.length) break;
        if (silt_execute(session, script.data + start, end - start, spell_rows, &(size_t){0}) ==
            SILT_OK) {
            continue;
        }
        has_succeeded = false;
        REQUIRE(*silt_error_class(session));
        REQUIRE(silt_error_position(session) <= (ptrdiff_t)(end - start));
        if (strcmp(silt_error_class(session), "OPERATION_CANCELED") == 0) break;
    }
    return has_succeeded;
}

bool run(SiltSession *session, const char *format, ...)
{
    char script[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(script, sizeof script, format, arguments);
    va_end(arguments);
    return run_script(session, text_of(script));
}

static size_t find(Text text, const char *wanted)
{
    const char *found = memmem(text.data, text.length, wanted, strlen(wanted));
    return found ? (size_t)(found - text.data) : text.length;
}

static Text take_before(Text *rest, const char *mark)
{
    const Text taken = {rest->data, find(*rest, mark)};
    *rest = text_slice(*rest, MIN(taken.length + strlen(mark), rest->length), rest->length);
    return taken;
}

bool next_part(Text *rest, Text *name, Text *content)
{
    if (rest->length == 0) return false;
    *name = name->data ? take_before(rest, " <==\n") : text_of("");
    *content = take_before(rest, "\n==> ");
    return true;
}
