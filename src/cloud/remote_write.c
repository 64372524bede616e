/* remote_write.c: a small file goes up in one request, and a large one in parts while it grows. */
#include "cloud/remote.h"

#include "base/system.h"

enum { MOST_PARTS = 10000, MOST_PARTS_IN_FLIGHT = 4 };

typedef struct Upload Upload;

typedef struct {
    Upload *upload;
    Errand errand;
    uint32_t number; /* 0 while the slot is free. */
    Buffer content;
    Arena arena;
    const char *receipt;
} Part;

struct Upload {
    StoreWriter writer;
    Service *service;
    Put put;
    char mark[UUID_TEXT_SIZE];
    Arena arena;
    Buffer filling;
    uint32_t part_count;
    uint32_t slot_count;
    Part parts[MOST_PARTS_IN_FLIGHT];
    NameList receipts;
    bool is_done;
};

Status remote_check_is_store(const Place *place, Error *error)
{
    if (place->service->methods->list_page) return STATUS_OK;
    error_set(error, ERROR_UNSUPPORTED_FEATURE,
              "from %s, single files can be read, but nothing can be listed or written",
              place->service->root);
    error_hint(error, "Name a table or a folder by abfss://, s3:// or gs://.");
    return STATUS_FAILED;
}

static Status send_part(void *context, Error *error)
{
    Part *part = context;
    Service *service = part->upload->service;
    const Status status = service->methods->put_part(service, &part->upload->put, part->number,
                                                     buffer_text(&part->content), &part->arena,
                                                     &part->receipt, error);
    buffer_release(&part->content);
    return status;
}

static Status await_part(Upload *upload, Part *part, Error *error)
{
    if (part->number == 0) return STATUS_OK;
    TRY(errand_wait(&part->errand, error));
    const char *receipt = arena_text(&upload->arena, text_of(part->receipt), error);
    NEED(receipt);
    arena_release(&part->arena);
    part->number = 0;
    return LIST_APPEND(&upload->arena, error, &upload->receipts, receipt);
}

static Status begin_part(Upload *upload, Error *error)
{
    Service *service = upload->service;
    if (upload->part_count == MOST_PARTS) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "%s/%s would be larger than %d parts of %d MB",
                    service->root, upload->put.key, MOST_PARTS, STORE_PART_SIZE >> 20);
    }
    if (upload->part_count == 0 && service->methods->begin_parts)
        TRY(service->methods->begin_parts(service, &upload->put, &upload->arena, error));
    Part *part = &upload->parts[upload->part_count % upload->slot_count];
    TRY(await_part(upload, part, error));
    Memory *memory = upload->arena.memory;
    *part = (Part){upload, .number = ++upload->part_count, .content = upload->filling,
                   .arena = {.memory = memory}};
    upload->filling = (Buffer){.memory = memory};
    errand_start(&part->errand, service->cloud->runtime->background, send_part, part);
    return STATUS_OK;
}

static Status append_bytes(StoreWriter *writer, const void *bytes, size_t size, Error *error)
{
    Upload *upload = (Upload *)writer;
    Buffer *filling = &upload->filling;
    for (size_t done = 0, step; done < size; done += step) {
        if (filling->length == STORE_PART_SIZE) TRY(begin_part(upload, error));
        step = MIN(size - done, STORE_PART_SIZE - filling->length);
        /* Doubling would end far beyond a part. */
        if (upload->part_count || filling->length + step > STORE_PART_SIZE / 4)
            buffer_reserve(filling, STORE_PART_SIZE - filling->length);
        buffer_append(filling, (const char *)bytes + done, step);
        TRY(buffer_check(filling, error));
    }
    return STATUS_OK;
}

static Status await_last_parts(Upload *upload, Error *error)
{
    TRY(begin_part(upload, error));
    for (uint32_t i = 0; i < upload->slot_count; i++) {
        TRY(await_part(upload, &upload->parts[(upload->part_count + i) % upload->slot_count],
                       error));
    }
    return STATUS_OK;
}

/* An attempt whose reply was lost may have put the object, and then the next is refused. The mark
 * tells. "Already exists" is passed on only when the object is known to be another's. */
static Status settle_failure(Upload *upload, Error *error)
{
    Service *service = upload->service;
    if (error->error_class == ERROR_CREDENTIALS_NOT_FOUND) return STATUS_FAILED;
    HttpReply reply;
    Error later;
    if (service_expect(service, &(ServiceCall){"HEAD", upload->put.key}, &upload->arena, &reply,
                       &later) != STATUS_OK) {
        if (error->error_class == ERROR_PATH_ALREADY_EXISTS &&
            later.error_class != ERROR_PATH_NOT_FOUND)
            *error = later;
        return STATUS_FAILED;
    }
    const char *mark = properties_get_folded(&reply.headers, service->methods->mark_header);
    return mark && strcmp(mark, upload->mark) == 0 ? STATUS_OK : STATUS_FAILED;
}

static Status finish_file(StoreWriter *writer, Error *error)
{
    Upload *upload = (Upload *)writer;
    Service *service = upload->service;
    const ServiceMethods *methods = service->methods;
    if (upload->part_count) TRY(await_last_parts(upload, error));
    const Status status =
        upload->part_count
            ? methods->join_parts(service, &upload->put, &upload->receipts, &upload->arena, error)
            : methods->put(service, &upload->put, buffer_text(&upload->filling), &upload->arena,
                           error);
    buffer_release(&upload->filling);
    upload->is_done = status == STATUS_OK || settle_failure(upload, error) == STATUS_OK;
    return upload->is_done ? STATUS_OK : STATUS_FAILED;
}

static void end_upload(void *argument)
{
    Upload *upload = argument;
    for (Part *part = upload->parts; part < upload->parts + upload->slot_count; part++) {
        errand_drop(&part->errand);
        buffer_release(&part->content);
        arena_release(&part->arena);
    }
    buffer_release(&upload->filling);
    Service *service = upload->service;
    if (upload->part_count && !upload->is_done && service->methods->abandon_parts)
        service->methods->abandon_parts(service, &upload->put, &upload->arena, &(Error){0});
    arena_release(&upload->arena);
}

Status remote_create(const Place *place, PutMode mode, Arena *arena, StoreWriter **out,
                     Error *error)
{
    TRY(remote_check_is_store(place, error));
    if (!*place->key) return FAIL(error, ERROR_INVALID_PATH, "%s names no file", place->path);
    /* Were it listed under another name than the log's, VACUUM would take it for garbage. */
    if (place->service->methods->forbids_last_dot &&
        (strstr(place->key, "./") || text_ends_with(text_of(place->key), "."))) {
        return FAIL(error, ERROR_INVALID_PATH,
                    "cannot write %s: in this store no name may end in a dot", place->path);
    }
    Upload *upload = ARENA_NEW(arena, Upload, 1, error);
    const char *key = arena_text(arena, text_of(place->key), error);
    NEED(upload && key);
    Memory *memory = arena->memory;
    const size_t affordable = memory->limit ? memory->limit / 64 / STORE_PART_SIZE : SIZE_MAX;
    *upload =
        (Upload){{append_bytes, finish_file},
                 place->service,
                 {key, mode, upload->mark},
                 .arena = {.memory = memory},
                 .filling = {.memory = memory},
                 .slot_count = (uint32_t)MAX(MIN(affordable, (size_t)MOST_PARTS_IN_FLIGHT), 1)};
    TRY(uuid_generate(upload->mark, error));
    *out = &upload->writer;
    return arena_defer(arena, end_upload, upload, error);
}

typedef struct {
    const Place *places;
    size_t count;
} Removal;

static Status remove_places(const Place *places, uint32_t count, Arena *arena, Error *error)
{
    Service *service = places->service;
    const char **keys = ARENA_ARRAY(arena, const char *, count, error);
    NEED(keys);
    for (uint32_t i = 0; i < count; i++) {
        /* A request without a key would remove the bucket. */
        if (!*places[i].key)
            return FAIL(error, ERROR_INVALID_PATH, "%s names no file", places[i].path);
        keys[i] = places[i].key;
        const CacheKey cached = cache_key(service->root, keys[i], 0, 0);
        disk_cache_forget(places[i].cache, &cached);
    }
    return count == 1 ? service_remove(service, *keys, arena, error)
                      : service->methods->remove_batch(service, keys, count, arena, error);
}

static Status remove_batch(void *context, size_t index, Error *error)
{
    const Removal *removal = context;
    const Service *service = removal->places->service;
    const size_t size = service->methods->batch_size, start = index * size;
    Arena arena = {.memory = service->cloud->runtime->memory};
    const Status status = remove_places(removal->places + start,
                                        (uint32_t)MIN(removal->count - start, size), &arena, error);
    arena_release(&arena);
    return status;
}

Status remote_remove(const Place *places, size_t count, ThreadPool *pool, Error *error)
{
    TRY(remote_check_is_store(places, error));
    const size_t size = places->service->methods->batch_size;
    return parallel_for(pool, (count + size - 1) / size, remove_batch, &(Removal){places, count},
                        error);
}
