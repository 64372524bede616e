/* remote_list.c: a folder is a prefix of some keys, or an object that stands for one. Services
 * differ in their order and in where they can start, so each listing is filtered and sorted here.
 */
#include "cloud/remote.h"

#include <stdlib.h>

static const char *folder_prefix(const Place *place, Arena *arena, Error *error)
{
    return arena_printf(arena, error, "%s%s", place->key, *place->key ? "/" : "");
}

static Status has_keys_below(const Place *place, Arena *arena, bool *out, Error *error)
{
    PageRequest request = {folder_prefix(place, arena, error), .most_entries = 1};
    NEED(request.prefix);
    Page page;
    do {
        TRY(place->service->methods->list_page(place->service, &request, arena, &page, error));
        request.token = page.next_token;
    } while (request.token && page.entries.count == 0);
    *out = page.entries.count > 0;
    return STATUS_OK;
}

static Status stat_object(const Place *place, Arena *scratch, FileInfo *out, Error *error)
{
    Service *service = place->service;
    Fetch *expected = fetch_find(place->fetches, &(Object){service, place->key}, 0, &(uint64_t){0});
    Fetched fetched;
    if (expected) {
        TRY(arena_defer(scratch, fetch_release, expected, error));
        TRY(fetch_wait(expected, &fetched, error));
        *out = fetched.file;
        return STATUS_OK;
    }
    /* A signed link is good for one method only. */
    ServiceCall call = {"GET", place->key, .headers = PAIRS({"Range", "bytes=0-0"})};
    if (service->methods->list_page) call = (ServiceCall){"HEAD", place->key};
    HttpReply reply;
    TRY(service_call(service, &call, scratch, &reply, error));
    *out = (FileInfo){0};
    if (reply.status == 416) return STATUS_OK;
    if (!http_is_success(&reply)) return service_fail(service, &call, &reply, scratch, error);
    TRY(service_describe(service, &reply, out, error));
    /* A server that knows no ranges sends the whole file each time, so it is read as unknown. */
    if (reply.status == 200 && !service->methods->list_page) out->etag = 0;
    return STATUS_OK;
}

Status remote_stat(const Place *place, Arena *scratch, FileInfo *out, Error *error)
{
    const bool has_folders = place->service->methods->list_page != NULL;
    if (*place->key || !has_folders) {
        const Status status = stat_object(place, scratch, out, error);
        out->path = place->path;
        if (status == STATUS_OK || error->error_class != ERROR_PATH_NOT_FOUND || !has_folders)
            return status;
    }
    bool is_folder;
    TRY(has_keys_below(place, scratch, &is_folder, error));
    *out = (FileInfo){place->path, .is_folder = true};
    if (is_folder || !*place->key) return STATUS_OK;
    return FAIL(error, ERROR_PATH_NOT_FOUND, "cannot find %s", place->path);
}

/* A key may hold what no path can: an empty name, `.` or `..`. */
static bool is_path(Text name)
{
    for (size_t start = 0, end; start <= name.length; start = end + 1) {
        const char *slash = memchr(name.data + start, '/', name.length - start);
        end = slash ? (size_t)(slash - name.data) : name.length;
        const Text part = text_slice(name, start, end);
        if (part.length == 0 || text_is(part, ".") || text_is(part, "..")) return false;
    }
    return true;
}

static Status add_entry(const Place *place, const char *prefix, ListOptions options, FileInfo entry,
                        Arena *arena, FileList *out, Error *error)
{
    if (!text_starts_with(text_of(entry.path), prefix)) return STATUS_OK;
    Text name = text_of(entry.path + strlen(prefix));
    if (text_ends_with(name, "/")) {
        name.length--;
        entry.is_folder = true;
    }
    if (!is_path(name) ||
        (options.start_after && text_compare(name, text_of(options.start_after)) <= 0))
        return STATUS_OK;
    NEED(entry.path = arena_printf(arena, error, "%s/%.*s", place->path, TEXT_ARGUMENT(name)));
    return LIST_APPEND(arena, error, out, entry);
}

static Status list_pages(const Place *place, ListOptions options, Arena *scratch, Arena *arena,
                         FileList *out, Error *error)
{
    Service *service = place->service;
    PageRequest request = {folder_prefix(place, arena, error), .recursive = options.recursive};
    NEED(request.prefix);
    if (options.start_after)
        NEED(request.start_after =
                 arena_printf(arena, error, "%s%s", request.prefix, options.start_after));
    for (;;) {
        arena_reset(scratch);
        Page page;
        TRY(service->methods->list_page(service, &request, scratch, &page, error));
        for (uint32_t i = 0; i < page.entries.count; i++) {
            TRY(add_entry(place, request.prefix, options, page.entries.items[i], arena, out,
                          error));
        }
        if (!page.next_token) return STATUS_OK;
        if (request.token && strcmp(request.token, page.next_token) == 0)
            return FAIL(error, ERROR_IO_ERROR, "the listing of %s does not move on", place->path);
        TRY(runtime_check_canceled(service->cloud->runtime, error));
        NEED(request.token = arena_text(arena, text_of(page.next_token), error));
    }
}

static int compare_entries(const void *left_pointer, const void *right_pointer)
{
    const FileInfo *left = left_pointer, *right = right_pointer;
    const int order = strcmp(left->path, right->path);
    return order ? order : left->is_folder - right->is_folder;
}

Status remote_list(const Place *place, ListOptions options, Arena *arena, FileList *out,
                   Error *error)
{
    TRY(remote_check_is_store(place, error));
    *out = (FileList){0};
    Arena scratch = {.memory = arena->memory};
    const Status status = list_pages(place, options, &scratch, arena, out, error);
    arena_release(&scratch);
    TRY(status);
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_entries);
    /* A folder may come both as a prefix and as an object. */
    uint32_t kept = 0;
    for (uint32_t i = 0; i < out->count; i++) {
        if (kept == 0 || compare_entries(&out->items[kept - 1], &out->items[i]) != 0)
            out->items[kept++] = out->items[i];
    }
    out->count = kept;
    return STATUS_OK;
}
