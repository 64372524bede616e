#include "cloud/s3_protocol.h"

#include "cloud/xml.h"
#include "column/value_text.h"
#include "store/path.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

const char *s3_bucket_root(const char *scheme, const char *bucket, Arena *arena, Error *error)
{
    if (*bucket && *bucket != '.' && !bucket[strspn(bucket, LETTERS "0123456789-._")])
        return arena_printf(arena, error, "%s://%s", scheme, bucket);
    /* Hadoop once took keys there, so the name is not repeated. */
    error_set(error, ERROR_INVALID_PATH, "what follows %s:// is not the name of a bucket", scheme);
    return NULL;
}

static Status damaged_listing(const Service *service, Error *error)
{
    return FAIL(error, ERROR_IO_ERROR, "%s gave a listing that is not valid", service->root);
}

/* In a listing that says so, keys are escaped as in a form. */
static const char *decode_key(const char *key, Arena *arena, Error *error)
{
    char *spaced = arena_text(arena, text_of(key), error);
    if (!spaced) return NULL;
    for (char *plus = spaced; (plus = strchr(plus, '+'));) {
        *plus = ' ';
    }
    Buffer decoded = {.memory = arena->memory};
    percent_decode(text_of(spaced), &decoded);
    return buffer_finish(&decoded, arena, error);
}

static bool read_object(const Xml *element, FileInfo *out)
{
    const char *size = xml_text(element, "Size"), *time = xml_text(element, "LastModified");
    int64_t number, micros;
    if (!size || !time || !parse_integer(text_of(size), &number) || number < 0 ||
        !parse_timestamp(text_of(time), NULL, &micros)) {
        return false;
    }
    *out = (FileInfo){xml_text(element, "Key"), (uint64_t)number, micros / 1000,
                      .etag = etag_hash(xml_text(element, "ETag"))};
    return true;
}

static Status read_page(const Service *service, const Xml *result, Arena *arena, Page *out,
                        Error *error)
{
    const char *is_cut = xml_text(result, "IsTruncated");
    if (!is_cut) return damaged_listing(service, error);
    *out = (Page){0};
    if (strcmp(is_cut, "true") == 0 &&
        !(out->next_token = xml_text(result, "NextContinuationToken")))
        return damaged_listing(service, error);
    const bool is_escaped = xml_text(result, "EncodingType") != NULL;
    for (const Xml *element = result->first; element; element = element->next) {
        FileInfo entry = {0};
        if (strcmp(element->name, "CommonPrefixes") == 0) {
            entry = (FileInfo){xml_text(element, "Prefix"), .is_folder = true};
        } else if (strcmp(element->name, "Contents") != 0) {
            continue;
        } else if (!read_object(element, &entry)) {
            return damaged_listing(service, error);
        }
        if (!entry.path) return damaged_listing(service, error);
        if (is_escaped) NEED(entry.path = decode_key(entry.path, arena, error));
        TRY(LIST_APPEND(arena, error, &out->entries, entry));
    }
    return STATUS_OK;
}

Status s3_list_page(Service *service, const PageRequest *request, KeySpelling spelling,
                    Arena *arena, Page *out, Error *error)
{
    ServiceCall call = {"GET", "", PAIRS({"list-type", "2"}, {"prefix", request->prefix})};
    Properties *query = &call.query;
    if (spelling == KEYS_ESCAPED) TRY(properties_set(query, "encoding-type", "url", arena, error));
    if (!request->recursive) TRY(properties_set(query, "delimiter", "/", arena, error));
    if (request->token) {
        TRY(properties_set(query, "continuation-token", request->token, arena, error));
    } else if (request->start_after) {
        TRY(properties_set(query, "start-after", request->start_after, arena, error));
    }
    if (request->most_entries) {
        TRY(properties_set(query, "max-keys",
                           arena_printf(arena, error, "%u", request->most_entries), arena, error));
    }
    HttpReply reply;
    TRY(service_expect(service, &call, arena, &reply, error));
    const Xml *result = xml_parse(reply.body, arena, error);
    NEED(result);
    return read_page(service, result, arena, out, error);
}

bool s3_failed_late(const ServiceCall *call, const HttpReply *reply)
{
    return reply->status == 200 && properties_get(&call->query, "uploadId") &&
           memmem(reply->body.data, reply->body.length, "<Error>", strlen("<Error>"));
}

Status s3_publish(Service *service, const Put *put, Property condition, ServiceCall *call,
                  Arena *arena, Error *error)
{
    if (put->mode == PUT_IF_ABSENT) TRY(LIST_APPEND(arena, error, &call->headers, condition));
    HttpReply reply;
    TRY(service_call(service, call, arena, &reply, error));
    if (reply.status == 412) return service_fail_taken(service, put->key, error);
    if (http_is_success(&reply) && !s3_failed_late(call, &reply)) return STATUS_OK;
    return service_fail(service, call, &reply, arena, error);
}

Status s3_put(Service *service, const Put *put, Property condition, Text content, Arena *arena,
              Error *error)
{
    ServiceCall call = {"PUT", put->key,
                        .headers = PAIRS({service->methods->mark_header, put->mark}),
                        .body = content};
    return s3_publish(service, put, condition, &call, arena, error);
}

Status s3_begin_parts(Service *service, Put *put, Arena *arena, Error *error)
{
    const ServiceCall call = {"POST", put->key, PAIRS({"uploads", ""}),
                              PAIRS({service->methods->mark_header, put->mark})};
    HttpReply reply;
    TRY(service_expect(service, &call, arena, &reply, error));
    const Xml *result = xml_parse(reply.body, arena, error);
    NEED(result);
    if ((put->upload_id = xml_text(result, "UploadId"))) return STATUS_OK;
    return FAIL(error, ERROR_IO_ERROR, "%s gave no id for an upload", service->root);
}

Status s3_put_part(Service *service, const Put *put, uint32_t number, Text content, Arena *arena,
                   const char **receipt, Error *error)
{
    const char *part = arena_printf(arena, error, "%u", number);
    NEED(part);
    const ServiceCall call = {"PUT", put->key,
                              PAIRS({"partNumber", part}, {"uploadId", put->upload_id}),
                              .body = content};
    HttpReply reply;
    TRY(service_expect(service, &call, arena, &reply, error));
    if ((*receipt = properties_get_folded(&reply.headers, "ETag"))) return STATUS_OK;
    return FAIL(error, ERROR_IO_ERROR, "%s gave no tag for a part of an upload", service->root);
}

Status s3_join_parts(Service *service, const Put *put, const NameList *receipts, Arena *arena,
                     Error *error)
{
    Buffer *body = buffer_create(arena, error);
    NEED(body);
    buffer_print(body, "<CompleteMultipartUpload>");
    for (uint32_t i = 0; i < receipts->count; i++) {
        buffer_printf(body, "<Part><PartNumber>%u</PartNumber>", i + 1);
        xml_append_element(body, "ETag", receipts->items[i]);
        buffer_print(body, "</Part>");
    }
    buffer_print(body, "</CompleteMultipartUpload>");
    TRY(buffer_check(body, error));
    ServiceCall call = {"POST", put->key, PAIRS({"uploadId", put->upload_id}),
                        PAIRS({"Content-Type", "application/xml"}), buffer_text(body)};
    return s3_publish(service, put, S3_CONDITION, &call, arena, error);
}

Status s3_abandon_parts(Service *service, const Put *put, Arena *arena, Error *error)
{
    const ServiceCall call = {"DELETE", put->key, PAIRS({"uploadId", put->upload_id})};
    return service_expect(service, &call, arena, &(HttpReply){0}, error);
}
