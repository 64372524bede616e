/* redact.h: hides secrets in text that is shown or kept.
 *
 * Each byte of a secret becomes `*`, in place, so positions in the text still hold. The text need
 * not be valid: a mistyped statement is the one most likely to be shown. */
#ifndef SILT_SQL_REDACT_H
#define SILT_SQL_REDACT_H

#include "base/arena.h"
#include "base/text.h"

/* What Spark shows for the value of a secret setting. */
#define REDACTED_VALUE "*********(redacted)"

/* Whether the value of a setting, an option or a property of this name is a secret. */
bool is_secret_name(Text name);

/* For any text: hides the user and the query of each URL. */
void redact_urls(char *text, size_t length);

/* What may be shown for the value of an option or a property, or with an empty name, a location. */
MUST_CHECK const char *redact_value(const char *name, const char *value, Arena *arena,
                                    Error *error);

/* For statements: also hides the values that they give to secret names. */
void redact_sql(char *sql, size_t length);

#endif
