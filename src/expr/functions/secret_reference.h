/* secret_reference.h: secret('scope', 'key') gives no secret, only the text {{secrets/scope/key}}.
 *
 * The code that needs a credential puts the value in at the last moment. So no plan, row, message
 * or log can hold one, whatever the SQL around the call does. */
#ifndef SILT_EXPR_FUNCTIONS_SECRET_REFERENCE_H
#define SILT_EXPR_FUNCTIONS_SECRET_REFERENCE_H

#include "base/arena.h"

MUST_CHECK const char *secret_reference(Text scope, Text key, Arena *arena, Error *error);

/* The first one in `text`; empty if there is none. */
Text secret_reference_find(const char *text);

/* Replaces each by the environment variable SILT_SECRET_SCOPE_KEY, and appends that to `values`. */
MUST_CHECK const char *secret_references_expand(const char *text, Arena *arena, NameList *values,
                                                Error *error);

#endif
