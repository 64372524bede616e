/* oauth.h: asks for an OAuth 2.0 access token (RFC 6749), in the dialects that the clouds speak. */
#ifndef SILT_CLOUD_OAUTH_H
#define SILT_CLOUD_OAUTH_H

#include "cloud/http.h"
#include "cloud/secret.h"

/* Sends any request that is answered with a token, and sets `token` and `expires_micros`. A
 * refusal is ERROR_STORE_ACCESS_DENIED, with the server's reason but nothing that was sent. */
MUST_CHECK Status oauth_send(Http *http, const HttpRequest *request, Arena *arena, Secret *out,
                             Error *error);

/* The same, for the usual request: a POST of a form. */
MUST_CHECK Status oauth_post(Http *http, const char *url, Properties form, Arena *arena,
                             Secret *out, Error *error);

/* Reads `access_token` or `accessToken`, with `expires_in` or `expires_on`, from a JSON object.
 * No part of the text enters a message. */
MUST_CHECK Status oauth_read_token(Text json, Arena *arena, Secret *out, Error *error);

#endif
