/* path.h: the paths that a store takes: absolute, with `/` between names and none at the end.
 *
 * A remote one begins with a root, such as `s3://bucket` or `dbfs:`. Nothing in it is escaped. */
#ifndef SILT_STORE_PATH_H
#define SILT_STORE_PATH_H

#include "base/buffer.h"
#include "base/properties.h"

/* Turns what a user typed, a relative path or a `file:` URL too, into a store's path, with `.` and
 * `..` resolved.  The address of a web server stays as it is. */
MUST_CHECK const char *path_resolve(const char *typed, Arena *arena, Error *error);

/* Passes a NULL `folder` or `name` on, as an earlier failure. */
MUST_CHECK const char *path_join(const char *folder, const char *name, Arena *arena, Error *error);

MUST_CHECK const char *path_parent(const char *path, Arena *arena, Error *error);

/* Empty for a local path. */
Text path_root(const char *path);

/* Whether it is the address of one file on a web server: escaped already, and perhaps with a query.
 */
bool path_is_web(const char *path);

/* `path` without the query of such an address, which is no part of its name and may be a secret. */
MUST_CHECK char *path_without_query(const char *path, Arena *arena, Error *error);

/* What Spark shows before a path: `file:` if it is local, and else nothing. */
const char *path_scheme_prefix(const char *path);

/* Whether `path` is `folder`, or lies below it. */
bool path_is_within(const char *path, const char *folder);

/* The last name; it points into `path`. */
const char *path_name(const char *path);

/* Appends `text` with each %XX replaced by its byte. Any other `%` stands for itself. */
void percent_decode(Text text, Buffer *out);

/* Appends `text` with each byte that `is_escaped` picks spelled as %XX. */
void percent_encode(Text text, bool (*is_escaped)(uint8_t byte), Buffer *out);

/* The `key=value` folders on the way to a file. A value is NULL for Hive's spelling of that. */
MUST_CHECK Status path_folder_values(const char *path, Arena *arena, Properties *out, Error *error);

#endif
