/* azure.c: Azure Blob Storage, Data Lake Storage Gen2 and OneLake, all by the Blob API.
 *
 * With a hierarchical namespace, a directory is an entry of its own. The service makes it with the
 * first file in it, and removes it like a blob, but only when it is empty. */
#include "cloud/azure_credentials.h"
#include "cloud/batch.h"
#include "cloud/xml.h"
#include "column/value_text.h"
#include "store/path.h"

/* Sovereign clouds and emulators lag behind, so only the call that needs a newer one asks. */
#define VERSION "2023-11-03"
#define VERSION_WITH_START "2026-02-06"

#define MARK_HEADER "x-ms-meta-siltput"
#define FOLDER_METADATA "hdi_isfolder"

enum { BATCH_SIZE = 256, REMOVALS_IN_FLIGHT = 16 };

typedef struct {
    Service service;
    AzureAccount account;
    SecretKeeper *keeper;

    /* Each is learned from a refusal. */
    atomic_bool lacks_start, lacks_batch;
} Azure;

static Status address_and_sign(Azure *azure, const ServiceCall *call, Arena *arena,
                               HttpRequest *out, Error *error)
{
    Secret secret;
    TRY(secret_get(azure->keeper, arena, &secret, error));
    Buffer url = {.memory = arena->memory};
    buffer_printf(&url, "%s/", azure->service.endpoint);
    url_append_component(&url, azure->account.container);
    if (*call->key) buffer_append_byte(&url, '/');
    url_append_path(&url, call->key);
    if (call->query.count) buffer_append_byte(&url, '?');
    url_append_pairs(&url, &call->query);
    NEED(out->url = buffer_finish(&url, arena, error));
    return azure_sign(azure->service.cloud->crypto, &azure->account, &secret, &call->query, out,
                      arena, error);
}

static Status prepare(Service *service, const ServiceCall *call, Arena *arena, HttpRequest *out,
                      Error *error)
{
    const char *version = properties_get(&call->query, "startFrom") ? VERSION_WITH_START : VERSION;
    TRY(properties_set(&out->headers, "x-ms-version", version, arena, error));
    return address_and_sign((Azure *)service, call, arena, out, error);
}

static bool wants_repeat(Service *service, const ServiceCall *call, const HttpReply *reply)
{
    return reply->status == 401 && secret_discard(((Azure *)service)->keeper);
}

static bool has_code(const HttpReply *reply, const char *code)
{
    const char *given = properties_get_folded(&reply->headers, "x-ms-error-code");
    return given && strcmp(given, code) == 0;
}

/* Listing */

static Status damaged_listing(const Service *service, Error *error)
{
    return FAIL(error, ERROR_IO_ERROR, "%s gave a listing that is not valid", service->root);
}

/* Without a hierarchical namespace, Hadoop marks an empty blob as a directory. */
static bool is_directory(const Xml *blob)
{
    const char *type = xml_text(xml_child(blob, "Properties"), "ResourceType");
    if (type && strcmp(type, "directory") == 0) return true;
    const Xml *metadata = xml_child(blob, "Metadata");
    for (const Xml *item = metadata ? metadata->first : NULL; item; item = item->next) {
        if (name_equal(item->name, FOLDER_METADATA)) return name_equal(item->text, "true");
    }
    return false;
}

static Status read_entry(const Service *service, const Xml *element, Arena *arena, FileInfo *out,
                         Error *error)
{
    const Xml *name = xml_child(element, "Name"), *properties = xml_child(element, "Properties");
    if (!name) return damaged_listing(service, error);
    const int64_t seconds =
        http_parse_date(service->cloud->http, xml_text(properties, "Last-Modified"));
    *out =
        (FileInfo){name->text, .modified_millis = 1000 * seconds,
                   .is_folder = strcmp(element->name, "BlobPrefix") == 0 || is_directory(element)};
    /* Only a name that XML cannot hold is escaped. */
    const char *is_encoded = properties_get(&name->attributes, "Encoded");
    if (is_encoded && name_equal(is_encoded, "true")) {
        Buffer decoded = {.memory = arena->memory};
        percent_decode(text_of(name->text), &decoded);
        NEED(out->path = buffer_finish(&decoded, arena, error));
    }
    if (out->is_folder) return STATUS_OK;
    /* A file without a time would look old enough for VACUUM. */
    const char *length = xml_text(properties, "Content-Length");
    int64_t size;
    if (!seconds || !length || !parse_integer(text_of(length), &size) || size < 0)
        return damaged_listing(service, error);
    out->size = (uint64_t)size;
    out->etag = etag_hash(xml_text(properties, "Etag"));
    return STATUS_OK;
}

static Status read_page(const Service *service, Text body, Arena *arena, Page *out, Error *error)
{
    const Xml *result = xml_parse(body, arena, error);
    NEED(result);
    const Xml *blobs = xml_child(result, "Blobs");
    if (!blobs) return damaged_listing(service, error);
    const char *marker = xml_text(result, "NextMarker");
    if (marker && *marker) out->next_token = marker;
    for (const Xml *element = blobs->first; element; element = element->next) {
        FileInfo entry;
        TRY(read_entry(service, element, arena, &entry, error));
        TRY(LIST_APPEND(arena, error, &out->entries, entry));
    }
    return STATUS_OK;
}

static Status list_page(Service *service, const PageRequest *request, Arena *arena, Page *out,
                        Error *error)
{
    Azure *azure = (Azure *)service;
    *out = (Page){0};
    ServiceCall call = {"GET", "",
                        PAIRS({"restype", "container"}, {"comp", "list"}, {"include", "metadata"})};
    Properties *query = &call.query;
    if (*request->prefix) TRY(properties_set(query, "prefix", request->prefix, arena, error));
    if (!request->recursive) TRY(properties_set(query, "delimiter", "/", arena, error));
    if (request->token) TRY(properties_set(query, "marker", request->token, arena, error));
    if (request->most_entries) {
        TRY(properties_set(query, "maxresults",
                           arena_printf(arena, error, "%u", request->most_entries), arena, error));
    }
    /* A hierarchical namespace sorts `/` first, so a recursive listing could start too late. */
    const bool starts =
        request->start_after && !request->token && !request->recursive && !azure->lacks_start;
    if (starts) TRY(properties_set(query, "startFrom", request->start_after, arena, error));
    HttpReply reply;
    TRY(service_call(service, &call, arena, &reply, error));
    if (starts && reply.status == 400) {
        azure->lacks_start = true;
        return list_page(service, request, arena, out, error);
    }
    if (http_is_success(&reply)) return read_page(service, reply.body, arena, out, error);
    if (has_code(&reply, "PathNotFound") && !request->token) return STATUS_OK;
    return service_fail(service, &call, &reply, arena, error);
}

/* Writing */

/* The call that makes the blob appear. */
static Status publish(Service *service, const Put *put, ServiceCall *call, Arena *arena,
                      Error *error)
{
    const bool may_lose = put->mode == PUT_IF_ABSENT;
    TRY(properties_set(&call->headers, MARK_HEADER, put->mark, arena, error));
    if (may_lose) TRY(properties_set(&call->headers, "If-None-Match", "*", arena, error));
    HttpReply reply, head = {0};
    TRY(service_call(service, call, arena, &reply, error));
    if (http_is_success(&reply)) return STATUS_OK;
    /* The winner of a race discards the blocks of the others. */
    if (may_lose && has_code(&reply, "InvalidBlockList"))
        TRY(service_call(service, &(ServiceCall){"HEAD", put->key}, arena, &head, error));
    if (may_lose && (reply.status == 412 || has_code(&reply, "BlobAlreadyExists") ||
                     has_code(&reply, "PathAlreadyExists") || http_is_success(&head)))
        return service_fail_taken(service, put->key, error);
    return service_fail(service, call, &reply, arena, error);
}

static Status put_blob(Service *service, const Put *put, Text content, Arena *arena, Error *error)
{
    ServiceCall call = {"PUT", put->key, .headers = PAIRS({"x-ms-blob-type", "BlockBlob"}),
                        .body = content};
    return publish(service, put, &call, arena, error);
}

/* All writers of a blob share its uncommitted blocks, so an id holds the mark of its upload. The
 * ids of a blob must be of one length. Azure drops blocks that stay uncommitted for a week. */
static Status put_block(Service *service, const Put *put, uint32_t number, Text content,
                        Arena *arena, const char **receipt, Error *error)
{
    const char *id = arena_printf(arena, error, "%s-%05u", put->mark, number);
    NEED(id && (*receipt = spell_base64(text_of(id), arena, error)));
    const ServiceCall call = {"PUT", put->key, PAIRS({"comp", "block"}, {"blockid", *receipt}),
                              .body = content};
    return service_expect(service, &call, arena, &(HttpReply){0}, error);
}

static Status put_block_list(Service *service, const Put *put, const NameList *receipts,
                             Arena *arena, Error *error)
{
    Buffer *body = buffer_create(arena, error);
    NEED(body);
    buffer_print(body, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (uint32_t i = 0; i < receipts->count; i++) {
        xml_append_element(body, "Latest", receipts->items[i]);
    }
    buffer_print(body, "</BlockList>");
    TRY(buffer_check(body, error));
    ServiceCall call = {"PUT", put->key, PAIRS({"comp", "blocklist"}),
                        PAIRS({"Content-Type", "application/xml"}), buffer_text(body)};
    return publish(service, put, &call, arena, error);
}

/* Removing */

static Status send_batch(Azure *azure, const char *const *keys, uint32_t count, long *statuses,
                         Arena *arena, Error *error)
{
    HttpRequest *requests = ARENA_NEW(arena, HttpRequest, count, error);
    NEED(requests);
    for (uint32_t i = 0; i < count; i++) {
        requests[i].method = "DELETE";
        TRY(address_and_sign(azure, &(ServiceCall){"DELETE", keys[i]}, arena, &requests[i], error));
    }
    const char *type;
    Text body;
    TRY(batch_spell(requests, count, arena, &type, &body, error));
    const ServiceCall call = {"POST", "", PAIRS({"restype", "container"}, {"comp", "batch"}),
                              PAIRS({"Content-Type", type}), body};
    HttpReply reply;
    TRY(service_call(&azure->service, &call, arena, &reply, error));
    batch_read_statuses(&reply, count, statuses);
    return STATUS_OK;
}

typedef struct {
    Service *service;
    const char **keys;
    uint32_t count;
    atomic_uint next;
} Leftovers;

static Status remove_leftovers(void *context, Error *error)
{
    Leftovers *leftovers = context;
    Runtime *runtime = leftovers->service->cloud->runtime;
    Arena arena = {.memory = runtime->memory};
    Status status = STATUS_OK;
    for (uint32_t i; status == STATUS_OK && (i = leftovers->next++) < leftovers->count;) {
        arena_reset(&arena);
        status = service_remove(leftovers->service, leftovers->keys[i], &arena, error);
    }
    arena_release(&arena);
    return status;
}

/* Some accounts and some kinds of signature allow no batches. On its own, a key that failed is
 * removed after all, or gets its proper error. */
static Status remove_batch(Service *service, const char *const *keys, uint32_t count, Arena *arena,
                           Error *error)
{
    Azure *azure = (Azure *)service;
    long statuses[BATCH_SIZE] = {0};
    if (!azure->lacks_batch) TRY(send_batch(azure, keys, count, statuses, arena, error));
    Leftovers leftovers = {service, ARENA_ARRAY(arena, const char *, count, error)};
    Errand *errands = ARENA_NEW(arena, Errand, REMOVALS_IN_FLIGHT, error);
    NEED(leftovers.keys && errands);
    for (uint32_t i = 0; i < count; i++) {
        if (statuses[i] != 202 && statuses[i] != 404) leftovers.keys[leftovers.count++] = keys[i];
    }
    const uint32_t errand_count = MIN(leftovers.count, (uint32_t)REMOVALS_IN_FLIGHT);
    for (uint32_t i = 0; i < errand_count; i++) {
        errand_start(&errands[i], service->cloud->runtime->background, remove_leftovers,
                     &leftovers);
    }
    Status status = STATUS_OK;
    for (uint32_t i = 0; i < errand_count; i++) {
        if (status == STATUS_OK) status = errand_wait(&errands[i], error);
        errand_drop(&errands[i]);
    }
    if (status == STATUS_OK && leftovers.count == count) azure->lacks_batch = true;
    return status;
}

static Status find_secret(void *context, Arena *arena, Secret *out, Error *error)
{
    Azure *azure = context;
    return azure_find_secret(&azure->service, &azure->account, arena, out, error);
}

Service *azure_service_create(const Cloud *cloud, const char *scheme, const char *authority,
                              Arena *arena, Error *error)
{
    static const ServiceMethods methods = {
        .prepare = prepare,
        .wants_repeat = wants_repeat,
        .list_page = list_page,
        .put = put_blob,
        .join_parts = put_block_list,
        .put_part = put_block,
        .remove_batch = remove_batch,
        .batch_size = BATCH_SIZE,
        .mark_header = MARK_HEADER,
        .folder_header = "x-ms-meta-" FOLDER_METADATA,
        .forbids_last_dot = true,
    };
    Azure *azure = ARENA_NEW(arena, Azure, 1, error);
    if (!azure) return NULL;
    const AzureAccount *account = &azure->account;
    TRY_OR_NULL(azure_account_find(cloud->runtime, authority, arena, &azure->account, error));
    const char *root = arena_printf(arena, error, "abfss://%s@%s.dfs.%s", account->container,
                                    account->name, account->domain);
    azure->service = (Service){&methods, cloud, root, account->endpoint, !account->is_chosen};
    azure->keeper = secret_keeper_create(find_secret, azure, arena, error);
    return root && azure->keeper ? &azure->service : NULL;
}
