#include "cloud/router.h"

#include "cloud/remote.h"
#include "store/path.h"

#include <pthread.h>

enum { WAITING_THREADS = 32 };

typedef struct {
    const char *typed_root;
    Service *service;
} Route;

typedef struct {
    Store store;
    Store *local;
    Cloud cloud;
    Fetches *fetches;

    /* What depends on the settings. */
    Arena *arena;
    Properties mounts;
    bool has_bad_mounts; /* From the environment, which no SET has checked. */
    Error mounts_failure;
    DiskCache *cache;
    pthread_mutex_t mutex; /* Guards the arena and the routes while statements run. */
    LIST(Route) routes;
} Router;

static const struct {
    const char *scheme;
    ServiceCreate *create;
} schemes[] = {
    {"abfss", azure_service_create}, {"abfs", azure_service_create}, {"az", azure_service_create},
    {"wasbs", azure_service_create}, {"wasb", azure_service_create}, {"s3", s3_service_create},
    {"s3a", s3_service_create},      {"s3n", s3_service_create},     {"https", web_service_create},
    {"http", web_service_create},    {"gs", gcs_service_create},
};

bool is_service_setting(const char *name)
{
    return text_starts_with(text_of(name), "fs.azure.") ||
           text_starts_with(text_of(name), "fs.s3a.") ||
           text_starts_with(text_of(name), "fs.gs.") ||
           text_starts_with(text_of(name), "google.cloud.auth.");
}

static Status refuse_scheme(const char *scheme, const char *path, Error *error)
{
    if (strcmp(scheme, "dbfs") != 0)
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "paths that start with %s: are not supported",
                    scheme);
    error_set(error, ERROR_INVALID_PATH, "no mount says where %s lies", path);
    error_hint(error, "SET " MOUNTS_SETTING
                      " = dbfs:/mnt/x=abfss://container@account.dfs.core.windows.net/x");
    return STATUS_FAILED;
}

static Status add_route(Router *router, const char *path, Text root, Service **out, Error *error)
{
    Arena *arena = router->arena;
    const char *scheme = arena_text(arena, (Text){path, strcspn(path, ":")}, error);
    Route route = {arena_text(arena, root, error)};
    NEED(scheme && route.typed_root);
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (strcmp(schemes[i].scheme, scheme) != 0) continue;
        const char *slashes = strstr(route.typed_root, "://");
        if (!slashes)
            return FAIL(error, ERROR_INVALID_PATH, "%s: must be followed by // and a name", scheme);
        NEED(*out = route.service =
                 schemes[i].create(&router->cloud, scheme, slashes + strlen("://"), arena, error));
        return LIST_APPEND(arena, error, &router->routes, route);
    }
    return refuse_scheme(scheme, path, error);
}

static Status find_service(Router *router, const char *path, Text root, Service **out, Error *error)
{
    *out = NULL;
    pthread_mutex_lock(&router->mutex);
    for (uint32_t i = 0; i < router->routes.count && !*out; i++) {
        if (text_is(root, router->routes.items[i].typed_root))
            *out = router->routes.items[i].service;
    }
    const Status status = *out ? STATUS_OK : add_route(router, path, root, out, error);
    pthread_mutex_unlock(&router->mutex);
    return status;
}

/* The one with the longest prefix, or NULL. */
static const Property *find_mount(const Router *router, const char *path)
{
    const Property *best = NULL;
    for (uint32_t i = 0; i < router->mounts.count; i++) {
        const Property *mount = &router->mounts.items[i];
        if (path_is_within(path, mount->key) && (!best || strlen(mount->key) > strlen(best->key)))
            best = mount;
    }
    return best;
}

/* For a file of this machine, there is no service, and the key is its whole path. */
static Status locate(Store *store, const char *path, Arena *arena, Place *out, Error *error)
{
    Router *router = (Router *)store;
    *out = (Place){NULL, path, path, router->fetches, router->cache};
    if (router->has_bad_mounts) {
        *error = router->mounts_failure;
        error_prefix(error, "$SILT_MOUNTS");
        return STATUS_FAILED;
    }
    const Property *mount = find_mount(router, path);
    if (mount)
        NEED(out->key =
                 arena_printf(arena, error, "%s%s", mount->value, path + strlen(mount->key)));
    const Text root = path_root(out->key);
    if (root.length == 0) return STATUS_OK;
    /* A log may spell a file `./a` or `a//b`. Only the marker of a folder ends in a slash. */
    if (!text_ends_with(text_of(out->key), "/"))
        NEED(out->key = path_resolve(out->key, arena, error));
    TRY(find_service(router, out->key, root, &out->service, error));
    out->key += root.length + (out->key[root.length] == '/');
    return STATUS_OK;
}

static Status open_file(Store *store, const FileInfo *file, Arena *arena, const StoreFile **out,
                        Error *error)
{
    Place place;
    TRY(locate(store, file->path, arena, &place, error));
    Store *local = ((Router *)store)->local;
    return place.service ? remote_open(&place, file, arena, out, error)
                         : local->open(local, &(FileInfo){place.key}, arena, out, error);
}

static Status create_file(Store *store, const char *path, PutMode mode, Arena *arena,
                          StoreWriter **out, Error *error)
{
    TRY(runtime_check_writable(store->runtime, error));
    Place place;
    TRY(locate(store, path, arena, &place, error));
    Store *local = ((Router *)store)->local;
    return place.service ? remote_create(&place, mode, arena, out, error)
                         : local->create(local, place.key, mode, arena, out, error);
}

static Status stat_place(Store *store, const char *path, Arena *scratch, FileInfo *out,
                         Error *error)
{
    Place place;
    TRY(locate(store, path, scratch, &place, error));
    Store *local = ((Router *)store)->local;
    TRY(place.service ? remote_stat(&place, scratch, out, error)
                      : local->stat(local, place.key, out, error));
    out->path = path;
    return STATUS_OK;
}

static Status stat_file(Store *store, const char *path, FileInfo *out, Error *error)
{
    Arena scratch = {.memory = store->runtime->memory};
    const Status status = stat_place(store, path, &scratch, out, error);
    arena_release(&scratch);
    return status;
}

static Status list_files(Store *store, const char *folder, ListOptions options, Arena *arena,
                         FileList *out, Error *error)
{
    Place place;
    TRY(locate(store, folder, arena, &place, error));
    if (place.service) return remote_list(&place, options, arena, out, error);
    Store *local = ((Router *)store)->local;
    TRY(local->list(local, place.key, options, arena, out, error));
    for (uint32_t i = 0; place.key != folder && i < out->count; i++) {
        NEED(out->items[i].path =
                 path_join(folder, out->items[i].path + strlen(place.key) + 1, arena, error));
    }
    return STATUS_OK;
}

static Status remove_places(Store *store, const char *const *paths, size_t count, Arena *scratch,
                            Error *error)
{
    TRY(runtime_check_writable(store->runtime, error));
    Place *places = ARENA_ARRAY(scratch, Place, count, error);
    NEED(places);
    for (size_t i = 0; i < count; i++) {
        TRY(locate(store, paths[i], scratch, &places[i], error));
    }
    Store *local = ((Router *)store)->local;
    for (size_t start = 0, end; start < count; start = end) {
        const Service *service = places[start].service;
        for (end = start + 1; service && end < count && places[end].service == service;) {
            end++;
        }
        TRY(service ? remote_remove(places + start, end - start, store->waiting_pool, error)
                    : store_remove(local, places[start].key, error));
    }
    return STATUS_OK;
}

static Status remove_files(Store *store, const char *const *paths, size_t count, Error *error)
{
    Arena scratch = {.memory = store->runtime->memory};
    const Status status = remove_places(store, paths, count, &scratch, error);
    arena_release(&scratch);
    return status;
}

static const char *true_path(Store *store, const char *path, Arena *arena, Error *error)
{
    Place place;
    TRY_OR_NULL(locate(store, path, arena, &place, error));
    Store *local = ((Router *)store)->local;
    if (!place.service) return local->true_path(local, place.key, arena, error);
    return *place.key ? path_join(place.service->root, place.key, arena, error)
                      : arena_text(arena, text_of(place.service->root), error);
}

static Status settle_folder(Store *store, const char *folder, Arena *arena, Error *error)
{
    Place place;
    TRY(locate(store, folder, arena, &place, error));
    Store *local = ((Router *)store)->local;
    return place.service ? STATUS_OK : local->settle(local, place.key, arena, error);
}

static bool is_remote(const Store *store, const char *path)
{
    const Property *mount = find_mount((const Router *)store, path);
    return path_root(mount ? mount->value : path).length > 0;
}

static Status expect_file(Store *store, const FileInfo *file, Arena *arena, Error *error)
{
    Place place;
    TRY(locate(store, file->path, arena, &place, error));
    return place.service ? remote_expect(&place, file, arena, error) : STATUS_OK;
}

static Status check_lead(Store *store, const char *folder, const char *path, Arena *arena,
                         Error *error)
{
    if (path_root(path).length == 0 || find_mount((Router *)store, path)) return STATUS_OK;
    Place own, other;
    TRY(locate(store, folder, arena, &own, error));
    if (locate(store, path, arena, &other, error) != STATUS_OK) {
        /* Such a path leads nowhere, and fails again if it is used. */
        const bool is_bad = error->error_class == ERROR_INVALID_PATH ||
                            error->error_class == ERROR_UNSUPPORTED_FEATURE;
        return is_bad ? STATUS_OK : STATUS_FAILED;
    }
    if (!other.service) return STATUS_OK;
    const char *endpoint = other.service->endpoint;
    if (!other.service->is_stranger ||
        (own.service && strcmp(own.service->endpoint, endpoint) == 0))
        return STATUS_OK;
    error_set(error, ERROR_STORE_ACCESS_DENIED,
              "the log of %s names a file on %.*s, a host that no setting names", folder,
              TEXT_ARGUMENT(url_host(endpoint)));
    error_hint(error, "If you trust it, mount it: SET " MOUNTS_SETTING " = %.*s=%.*s",
               TEXT_ARGUMENT(path_root(path)), TEXT_ARGUMENT(path_root(path)));
    return STATUS_FAILED;
}

static const char *resolve_side(Text side, Arena *arena, Error *error)
{
    const char *typed = arena_text(arena, text_trim(side), error);
    const char *path = typed ? path_resolve(typed, arena, error) : NULL;
    if (!path || strcmp(path, "/") != 0) return path;
    error_set(error, ERROR_INVALID_CONF_VALUE, "neither side of a mount can be /");
    return NULL;
}

static Status parse_mounts(const char *list, Arena *arena, Properties *out, Error *error)
{
    for (size_t length; list && *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        const size_t equals = strcspn(list, "=");
        if (equals >= length)
            return FAIL(error, ERROR_INVALID_CONF_VALUE,
                        "each mount must have the form prefix=target");
        Property mount;
        NEED(mount.key = resolve_side((Text){list, equals}, arena, error));
        NEED(mount.value =
                 resolve_side((Text){list + equals + 1, length - equals - 1}, arena, error));
        TRY(LIST_APPEND(arena, error, out, mount));
    }
    return STATUS_OK;
}

Status router_check_mounts(const char *list, Arena *arena, Error *error)
{
    return parse_mounts(list, arena, &(Properties){0}, error);
}

static Status configure(Router *router, Error *error)
{
    Store *store = &router->store;
    /* The old services stay, unused, as a result that is still open may read from them. */
    const char *list = runtime_setting(store->runtime, MOUNTS_SETTING);
    Properties mounts = {0};
    router->has_bad_mounts = parse_mounts(list ? list : ENVIRONMENT("SILT_MOUNTS"), router->arena,
                                          &mounts, &router->mounts_failure) != STATUS_OK;
    DiskCache *cache = disk_cache_create(store->runtime, router->arena, error);
    NEED(cache);
    router->mounts = mounts;
    router->cache = cache;
    router->routes.count = 0;
    return STATUS_OK;
}

Status router_note_setting(Store *router, const char *name, Error *error)
{
    static const char *const own[] = {MOUNTS_SETTING, CACHE_ENABLED_SETTING, CACHE_SIZE_SETTING,
                                      CACHE_FOLDER_SETTING};
    bool is_relevant = is_service_setting(name);
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        is_relevant |= name_equal(name, own[i]);
    }
    return is_relevant ? configure((Router *)router, error) : STATUS_OK;
}

Status router_check_cache(Store *router, Error *error)
{
    return disk_cache_check(((Router *)router)->cache, error);
}

Store *router_create(Runtime *runtime, Arena *arena, Error *error)
{
    Router *router = ARENA_NEW(arena, Router, 1, error);
    if (!router) return NULL;
    *router = (Router){
        .store = {open_file, create_file, stat_file, list_files, remove_files, true_path,
                  settle_folder, is_remote, expect_file, check_lead, runtime,
                  thread_pool_create(WAITING_THREADS, arena, error)},
        .local = local_store_create(runtime, arena, error),
        .cloud = {runtime, http_create(runtime, arena, error), crypto_create(arena, error)},
        .fetches = fetches_create(runtime, arena, error),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!router->store.waiting_pool || !router->local || !router->cloud.http ||
        !router->cloud.crypto || !router->fetches || !(router->arena = arena_child(arena, error))) {
        return NULL;
    }
    return configure(router, error) == STATUS_OK ? &router->store : NULL;
}
