/* quoting.h: any bytes in a form that JSON can hold. */
#ifndef SILT_COLUMN_QUOTING_H
#define SILT_COLUMN_QUOTING_H

#include "base/buffer.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

/* With its quotes. Bytes above 127 pass as they are. */
void format_json_string(Text text, Buffer *out);

void format_base64(Text bytes, Buffer *out);

/* `bytes` has room for as many as `text` has. */
bool parse_base64(Text text, char *bytes, size_t *length);

#endif
