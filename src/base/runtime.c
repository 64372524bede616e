#include "base/runtime.h"

#include <stdarg.h>
#include <stdio.h>

Status runtime_check_canceled(Runtime *runtime, Error *error)
{
    if (!atomic_load_explicit(&runtime->canceled, memory_order_relaxed)) return STATUS_OK;
    return FAIL(error, ERROR_OPERATION_CANCELED, "the statement was canceled");
}

Status runtime_check_writable(const Runtime *runtime, Error *error)
{
    if (!runtime->is_read_only) return STATUS_OK;
    return FAIL(error, ERROR_READ_ONLY_SESSION, "this session is read-only");
}

uint64_t runtime_new_identity(Runtime *runtime)
{
    return atomic_fetch_add_explicit(&runtime->last_identity, 1, memory_order_relaxed) + 1;
}

const char *runtime_setting(const Runtime *runtime, const char *name)
{
    return properties_get_folded(&runtime->settings, name);
}

void runtime_warn(const Runtime *runtime, const char *format, ...)
{
    if (!runtime->warn) return;
    char message[1280];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    runtime->warn(runtime->warn_context, message);
}
