/* user_files.h: the files of this machine in which users keep their keys. No mount applies. */
#ifndef SILT_CLOUD_USER_FILES_H
#define SILT_CLOUD_USER_FILES_H

#include "base/runtime.h"

/* A leading `~/` is $HOME. A file that is missing is ERROR_CREDENTIALS_NOT_FOUND. */
MUST_CHECK Status user_file_read(Runtime *runtime, const char *path, Arena *arena, Text *out,
                                 Error *error);

/* For a place that is only customary: `out->data` is NULL if no file can be seen there. */
MUST_CHECK Status user_file_read_any(Runtime *runtime, const char *path, Arena *arena, Text *out,
                                     Error *error);

/* A file that holds one token, without the white space around it. */
MUST_CHECK const char *user_file_read_token(Runtime *runtime, const char *path, Arena *arena,
                                            Error *error);

#endif
