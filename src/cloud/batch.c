#include "cloud/batch.h"

#include "base/system.h"
#include "column/value_text.h"

#include <ctype.h>

Status batch_spell(const HttpRequest *requests, uint32_t count, Arena *arena,
                   const char **content_type, Text *body, Error *error)
{
    char unique[UUID_TEXT_SIZE];
    TRY(uuid_generate(unique, error));
    NEED(*content_type = arena_printf(arena, error, "multipart/mixed; boundary=batch_%s", unique));
    Buffer *out = buffer_create(arena, error);
    NEED(out);
    for (uint32_t i = 0; i < count; i++) {
        const HttpRequest *request = &requests[i];
        const Text host = url_host(request->url);
        buffer_printf(out, "--batch_%s\r\n", unique);
        buffer_print(out, "Content-Type: application/http\r\n");
        buffer_print(out, "Content-Transfer-Encoding: binary\r\n");
        buffer_printf(out, "Content-ID: %u\r\n\r\n", i);
        buffer_printf(out, "%s %s HTTP/1.1\r\n", request->method, host.data + host.length);
        for (uint32_t j = 0; j < request->headers.count; j++) {
            const Property *header = &request->headers.items[j];
            buffer_printf(out, "%s: %s\r\n", header->key, header->value);
        }
        buffer_print(out, "Content-Length: 0\r\n\r\n");
    }
    buffer_printf(out, "--batch_%s--\r\n", unique);
    *body = buffer_text(out);
    return buffer_check(out, error);
}

static Text take_line(Text *rest)
{
    const char *end = memchr(rest->data, '\n', rest->length);
    const Text line = {rest->data, end ? (size_t)(end - rest->data) + 1 : rest->length};
    *rest = text_slice(*rest, line.length, rest->length);
    return text_trim(line);
}

/* The first run of digits, or -1. */
static int64_t first_number(Text text)
{
    size_t start = 0, end;
    while (start < text.length && !isdigit((uint8_t)text.data[start])) {
        start++;
    }
    for (end = start; end < text.length && isdigit((uint8_t)text.data[end]);) {
        end++;
    }
    int64_t number;
    return parse_integer(text_slice(text, start, end), &number) ? number : -1;
}

void batch_read_statuses(const HttpReply *reply, uint32_t count, long *statuses)
{
    memset(statuses, 0, count * sizeof *statuses);
    const Text id_header = text_of("Content-ID:"), version = text_of("HTTP/1.1 ");
    /* Parts come in any order. Each has its id, such as `3` or `<response-3>`, before its reply. */
    int64_t id = -1;
    for (Text rest = reply->body; http_is_success(reply) && rest.length;) {
        const Text line = take_line(&rest);
        if (text_starts_with(line, "--")) {
            id = -1;
        } else if (text_equal_folded(text_slice(line, 0, MIN(line.length, id_header.length)),
                                     id_header)) {
            id = first_number(line);
        } else if (id >= 0 && id < count && text_starts_with(line, version.data)) {
            statuses[id] = (long)first_number(text_slice(line, version.length, line.length));
            id = -1;
        }
    }
}
