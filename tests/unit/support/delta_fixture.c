#include "support/delta_fixture.h"

#include "store/path.h"

const char *fixture_path(Fixture *fixture, const char *name)
{
    const char *path = path_join(fixture->folder, name, &fixture->arena, &fixture->error);
    assert_non_null(path);
    return path;
}

void put_file(Fixture *fixture, const char *name, const char *json)
{
    Buffer *content = buffer_create(&fixture->arena, &fixture->error);
    for (; *json; json++) {
        if (*json == '`') buffer_append_byte(content, '\\');
        buffer_append_byte(content, *json == '`' || *json == '\'' ? '"' : *json);
    }
    ASSERT_OK(fixture, store_put(fixture->runtime.store, fixture_path(fixture, name), PUT_REPLACE,
                                 buffer_text(content), &fixture->arena, &fixture->error));
}

const char *get_file(Fixture *fixture, const char *name)
{
    Text text;
    ASSERT_OK(fixture, store_read(fixture->runtime.store, fixture_path(fixture, name),
                                  &fixture->arena, &text, &fixture->error));
    return text.data;
}

bool has_file(Fixture *fixture, const char *name)
{
    bool exists;
    ASSERT_OK(fixture, store_exists(fixture->runtime.store, fixture_path(fixture, name), &exists,
                                    &fixture->error));
    return exists;
}

void remove_file(Fixture *fixture, const char *name)
{
    Store *store = fixture->runtime.store;
    ASSERT_OK(fixture, store_remove(store, fixture_path(fixture, name), &fixture->error));
}

const char *log_name(Fixture *fixture, int version, const char *suffix)
{
    return arena_printf(&fixture->arena, &fixture->error, "_delta_log/%020d.%s", version, suffix);
}

void put_commit(Fixture *fixture, int version, const char *json)
{
    put_file(fixture, log_name(fixture, version, "json"), json);
}

Status try_open(Fixture *fixture, AsOf as_of, const Snapshot **out)
{
    return snapshot_open(&fixture->runtime, NULL, fixture->folder, as_of, &fixture->arena, out,
                         &fixture->error);
}

const Snapshot *open_table(Fixture *fixture)
{
    const Snapshot *snapshot;
    ASSERT_OK(fixture, try_open(fixture, (AsOf){0}, &snapshot));
    return snapshot;
}

const char *list_paths(Fixture *fixture, const FileActionList *files)
{
    Buffer text = {.memory = &fixture->memory};
    for (uint32_t i = 0; i < files->count; i++) {
        buffer_printf(&text, "%s%.*s", i ? " " : "", TEXT_ARGUMENT(files->items[i]->decoded_path));
    }
    return buffer_finish(&text, &fixture->arena, &fixture->error);
}

static void count_warning(void *count, const char *message)
{
    ++*(int *)count;
}

void count_warnings(Fixture *fixture, int *count)
{
    *count = 0;
    fixture->runtime.warn = count_warning;
    fixture->runtime.warn_context = count;
}

typedef struct {
    StoreWriter writer;
    StoreWriter *inner;
    FaultyStore *store;
} FaultyWriter;

static Status append_bytes(StoreWriter *base, const void *bytes, size_t size, Error *error)
{
    StoreWriter *inner = ((FaultyWriter *)base)->inner;
    return inner->append(inner, bytes, size, error);
}

static Status finish_with_fault(StoreWriter *base, Error *error)
{
    static const ErrorClass classes[] = {
        [FAULT_REFUSED] = ERROR_DISK_FULL,
        [FAULT_TIMED_OUT] = ERROR_IO_ERROR,
        [FAULT_LOST_REPLY] = ERROR_IO_ERROR,
        [FAULT_REPEATED] = ERROR_PATH_ALREADY_EXISTS,
    };
    StoreWriter *inner = ((FaultyWriter *)base)->inner;
    FaultyStore *store = ((FaultyWriter *)base)->store;
    void (*before_put)(Fixture *) = store->before_put;
    store->before_put = NULL;
    if (before_put) before_put(store->fixture);
    if (store->faults_left == 0) return inner->finish(inner, error);

    store->faults_left--;
    store->fails_reads = store->fails_reads_afterward;
    if (store->fault >= FAULT_LOST_REPLY) TRY(inner->finish(inner, error));
    return FAIL(error, classes[store->fault], "a fault of the test");
}

static Status create_file(Store *base, const char *path, PutMode mode, Arena *arena,
                          StoreWriter **out, Error *error)
{
    FaultyStore *store = (FaultyStore *)base;
    TRY(store->inner->create(store->inner, path, mode, arena, out, error));
    if (!store->suffix || !text_ends_with(text_of(path), store->suffix)) return STATUS_OK;
    const FaultyWriter writer = {{append_bytes, finish_with_fault}, *out, store};
    NEED(*out = arena_copy(arena, &writer, sizeof writer, error));
    return STATUS_OK;
}

static Status open_file(Store *base, const FileInfo *file, Arena *arena, const StoreFile **out,
                        Error *error)
{
    FaultyStore *store = (FaultyStore *)base;
    if (store->fails_reads) return FAIL(error, ERROR_IO_ERROR, "a fault of the test");
    return store->inner->open(store->inner, file, arena, out, error);
}

static Status remove_with_fault(Store *base, const char *const *paths, size_t count, Error *error)
{
    FaultyStore *store = (FaultyStore *)base;
    if (store->fails_removes) return FAIL(error, ERROR_IO_ERROR, "a fault of the test");
    return store->inner->remove(store->inner, paths, count, error);
}

FaultyStore *install_faulty_store(Fixture *fixture)
{
    FaultyStore *store = ARENA_NEW(&fixture->arena, FaultyStore, 1, &fixture->error);
    /* The local store has no state, so its other functions serve as they are. */
    *store = (FaultyStore){*fixture->runtime.store, fixture->runtime.store, .fixture = fixture};
    store->store.create = create_file;
    store->store.open = open_file;
    store->store.remove = remove_with_fault;
    fixture->runtime.store = &store->store;
    return store;
}
