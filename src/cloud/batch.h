/* batch.h: many HTTP requests in one, as parts of type application/http in a multipart/mixed body
 * (RFC 2046). Azure and Google delete in bulk this way. */
#ifndef SILT_CLOUD_BATCH_H
#define SILT_CLOUD_BATCH_H

#include "cloud/http.h"

/* Each request has a method, a URL and headers, but no body. Of the URL, the path and the query are
 * used. `content_type` is for the header of the request that carries `body`. */
MUST_CHECK Status batch_spell(const HttpRequest *requests, uint32_t count, Arena *arena,
                              const char **content_type, Text *body, Error *error);

/* Sets the status of each request's own reply, or 0 where `reply` has none: so all are 0 if the
 * batch was refused as a whole. */
void batch_read_statuses(const HttpReply *reply, uint32_t count, long *statuses);

#endif
