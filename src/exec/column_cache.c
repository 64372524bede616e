/* Nothing allocates while it holds the mutex, since an allocation may come back here to reclaim. */
#include "exec/column_cache.h"

#include "column/builder.h"

#include <inttypes.h>
#include <pthread.h>

enum { BUCKET_COUNT = 4096, SHARE_OF_LIMIT = 4 };

typedef struct Entry Entry;

struct Entry {
    Entry *next; /* In its bucket. */
    ColumnCache *cache;
    Arena arena;
    const char *table_id;
    const char *key;
    const Vector *values; /* Its types have ended with their statement; see with_type. */
    uint32_t reader_count;
    int64_t last_statement;
};

typedef struct {
    const char *owner;
    const char *table_id;
} Admission;

struct ColumnCache {
    Runtime *runtime;
    Arena *arena;
    LIST(Admission) admissions;

    pthread_mutex_t mutex; /* For what follows, and the counts in the entries. */
    Entry *buckets[BUCKET_COUNT];
    uint32_t hand; /* The bucket where the search for an entry to evict goes on. */
    size_t size;
    atomic_int_fast64_t full_statement; /* It found no room, so it adds no more entries. */
};

static size_t capacity_of(const ColumnCache *cache)
{
    const size_t limit = cache->runtime->memory->limit;
    return limit ? limit / SHARE_OF_LIMIT : SIZE_MAX;
}

static Entry **bucket_of(ColumnCache *cache, const char *key)
{
    return &cache->buckets[hash_text(text_of(key)) % BUCKET_COUNT];
}

static void free_entry(Entry *entry)
{
    arena_release(&entry->arena);
    memory_free(entry);
}

static void remove_entry(ColumnCache *cache, Entry **link)
{
    Entry *entry = *link;
    *link = entry->next;
    cache->size -= entry->arena.size;
    free_entry(entry);
}

/* Sparing what this statement has used lets a table that is too large keep a part of itself. */
static bool evict_one(ColumnCache *cache, bool spares_current)
{
    for (uint32_t i = 0; i < BUCKET_COUNT; i++, cache->hand = (cache->hand + 1) % BUCKET_COUNT) {
        for (Entry **link = &cache->buckets[cache->hand]; *link; link = &(*link)->next) {
            const bool is_current = (*link)->last_statement == cache->runtime->statement_micros;
            if ((*link)->reader_count || (spares_current && is_current)) continue;
            remove_entry(cache, link);
            return true;
        }
    }
    return false;
}

static bool reclaim(void *holder)
{
    ColumnCache *cache = holder;
    cache->full_statement = cache->runtime->statement_micros;
    pthread_mutex_lock(&cache->mutex);
    const bool has_freed = evict_one(cache, false);
    pthread_mutex_unlock(&cache->mutex);
    return has_freed;
}

static void destroy(void *resource)
{
    ColumnCache *cache = resource;
    column_cache_dismiss(cache, NULL);
    cache->runtime->memory->reclaim = NULL;
    cache->runtime->column_cache = NULL;
}

Status column_cache_create(Runtime *runtime, Arena *arena, Error *error)
{
    ColumnCache *cache = ARENA_NEW(arena, ColumnCache, 1, error);
    NEED(cache);
    *cache = (ColumnCache){runtime, arena, .mutex = PTHREAD_MUTEX_INITIALIZER};
    TRY(arena_defer(arena, destroy, cache, error));
    runtime->column_cache = cache;
    runtime->memory->holder = cache;
    runtime->memory->reclaim = reclaim;
    return STATUS_OK;
}

/* Any admission of the table if `owner` is NULL. */
static const Admission *find_admission(const ColumnCache *cache, const char *owner,
                                       const char *table_id)
{
    for (uint32_t i = 0; i < cache->admissions.count; i++) {
        const Admission *admission = &cache->admissions.items[i];
        if (owner && strcmp(admission->owner, owner) != 0) continue;
        if (strcmp(admission->table_id, table_id) == 0) return admission;
    }
    return NULL;
}

Status column_cache_admit(ColumnCache *cache, const char *owner, const Snapshot *snapshot,
                          Error *error)
{
    if (find_admission(cache, owner, snapshot->metadata.id)) return STATUS_OK;
    const Admission admission = {arena_text(cache->arena, text_of(owner), error),
                                 arena_text(cache->arena, text_of(snapshot->metadata.id), error)};
    NEED(admission.owner && admission.table_id);
    return LIST_APPEND(cache->arena, error, &cache->admissions, admission);
}

void column_cache_dismiss(ColumnCache *cache, const char *owner)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; owner && i < cache->admissions.count; i++) {
        const Admission admission = cache->admissions.items[i];
        if (strcmp(admission.owner, owner) != 0) cache->admissions.items[kept++] = admission;
    }
    cache->admissions.count = kept;
    for (uint32_t i = 0; i < BUCKET_COUNT; i++) {
        for (Entry **link = &cache->buckets[i]; *link;) {
            if (find_admission(cache, NULL, (*link)->table_id)) {
                link = &(*link)->next;
            } else {
                remove_entry(cache, link);
            }
        }
    }
}

/* The entry, which may be NULL, stays until it is unpinned. */
static Entry *pin(ColumnCache *cache, const char *key)
{
    pthread_mutex_lock(&cache->mutex);
    Entry *entry = *bucket_of(cache, key);
    while (entry && strcmp(entry->key, key) != 0) {
        entry = entry->next;
    }
    if (entry) {
        entry->reader_count++;
        entry->last_statement = cache->runtime->statement_micros;
    }
    pthread_mutex_unlock(&cache->mutex);
    return entry;
}

static void unpin(void *resource)
{
    Entry *entry = resource;
    pthread_mutex_t *mutex = &entry->cache->mutex;
    pthread_mutex_lock(mutex);
    entry->reader_count--;
    pthread_mutex_unlock(mutex);
}

static bool insert(ColumnCache *cache, Entry *entry)
{
    pthread_mutex_lock(&cache->mutex);
    bool has_room = true;
    while (has_room && cache->size + entry->arena.size > capacity_of(cache)) {
        has_room = evict_one(cache, true);
    }
    if (has_room) {
        Entry **bucket = bucket_of(cache, entry->key);
        entry->next = *bucket;
        *bucket = entry;
        cache->size += entry->arena.size;
    }
    pthread_mutex_unlock(&cache->mutex);
    return has_room;
}

typedef struct {
    bool was_sought;
    const Vector *values; /* NULL if it is read from the file. */
} CachedColumn;

typedef struct {
    SplitReader reader;
    SplitReader *inner;
    ColumnCache *cache;
    const SourceFile *file;
    const char *table_id;
    uint32_t split;
    uint32_t split_rows;
    Arena *arena;
    CachedColumn *columns;
    uint32_t window_start, window_rows;
} CachedReader;

/* Joins the windows of a column. A dictionary of the file's stays one, and is copied once. */
typedef struct {
    Builder *values;
    uint32_t *indices; /* Per row: its place in `values`. */
    uint32_t row_count;
    struct {
        uint64_t identity;
        uint32_t start;
    } bases[2]; /* The latest first. Parquet alternates between two. */
} Gathering;

static Status gather_window(Gathering *gathering, const Vector *window, Error *error)
{
    const bool is_coded = window->form == VECTOR_DICTIONARY && window->base->identity;
    uint32_t start = gathering->values->vector.count;
    if (!is_coded) {
        TRY(builder_append_range(gathering->values, window, 0, window->count, error));
    } else if (window->base->identity == gathering->bases[0].identity) {
        start = gathering->bases[0].start;
    } else if (window->base->identity == gathering->bases[1].identity) {
        start = gathering->bases[1].start;
    } else {
        gathering->bases[1] = gathering->bases[0];
        gathering->bases[0].identity = window->base->identity;
        gathering->bases[0].start = start;
        TRY(builder_append_range(gathering->values, window->base, 0, window->base->count, error));
    }
    for (uint32_t row = 0; row < window->count; row++) {
        gathering->indices[gathering->row_count++] =
            start + (is_coded ? window->indices[row] : row);
    }
    return STATUS_OK;
}

/* Leaves `entry->values` NULL if the column is too large to cache. */
static Status read_column(const CachedReader *self, uint32_t column, Arena *arena, Entry *entry,
                          Error *error)
{
    Runtime *runtime = self->cache->runtime;
    const size_t most_bytes = capacity_of(self->cache) / thread_pool_size(runtime->pool);
    const Type *type = self->file->wanted->fields[column].type;
    if (self->split_rows * (type_width(type) + sizeof(uint32_t)) > most_bytes) return STATUS_OK;
    Gathering gathering = {builder_create(type, self->split_rows, arena, error),
                           ARENA_ARRAY(arena, uint32_t, self->split_rows, error)};
    Arena *scratch = arena_child(arena, error);
    NEED(gathering.values && gathering.indices && scratch);
    SplitReader *reader;
    TRY(self->file->data->read_split(self->file->data, self->split, arena, &reader, error));
    while (gathering.row_count < self->split_rows) {
        uint32_t count;
        const Vector *window;
        TRY(reader->advance(reader, scratch, &count, error));
        if (count == 0 || arena->size > most_bytes) return STATUS_OK;
        TRY(reader->decode(reader, column, NULL, count, scratch, &window, error));
        TRY(gather_window(&gathering, window, error));
        arena_reset(scratch);
    }

    const Vector *values = vector_copy(&gathering.values->vector, &entry->arena, error);
    NEED(values);
    if (gathering.bases[0].identity) {
        Vector *base = arena_copy(&entry->arena, values, sizeof *values, error);
        const uint32_t *indices =
            arena_copy(&entry->arena, gathering.indices, self->split_rows * sizeof *indices, error);
        NEED(base && indices);
        base->identity = runtime_new_identity(runtime);
        NEED(values = vector_select(base, indices, self->split_rows, &entry->arena, error));
    }
    entry->values = values;
    return STATUS_OK;
}

/* A new entry, pinned, or NULL. It reports no failure: the column is then read from the file, which
 * needs less memory, and meets a fault of the file again. */
static Entry *fill(const CachedReader *self, uint32_t column, const char *key)
{
    ColumnCache *cache = self->cache;
    Runtime *runtime = cache->runtime;
    if (cache->full_statement == runtime->statement_micros) return NULL;
    Error ignored;
    Entry *entry = memory_allocate(runtime->memory, sizeof *entry, &ignored);
    if (!entry) return NULL;
    *entry = (Entry){.cache = cache,
                     .arena = {.memory = runtime->memory},
                     .table_id = self->table_id,
                     .reader_count = 1,
                     .last_statement = runtime->statement_micros};
    entry->key = arena_text(&entry->arena, text_of(key), &ignored);
    Arena arena = {.memory = runtime->memory};
    const bool is_read =
        entry->key && read_column(self, column, &arena, entry, &ignored) == STATUS_OK;
    arena_release(&arena);
    if (is_read && entry->values && insert(cache, entry)) return entry;
    cache->full_statement = runtime->statement_micros;
    free_entry(entry);
    return NULL;
}

/* All that decides which values a file gives for a field. */
static void spell_field(const Field *field, Buffer *out)
{
    const Type *type = field->type;
    const char *name = field_stored_name(field) ? field_stored_name(field) : "";
    buffer_printf(out, " %zu:%s %d %d %d %d %d %u", strlen(name), name, field->field_id,
                  field->is_found_by_id, type->id, type->precision, type->scale, type->field_count);
    for (uint32_t i = 0; i < type->field_count; i++) {
        spell_field(&type->fields[i], out);
    }
}

static const char *key_of(const CachedReader *self, uint32_t column, Error *error)
{
    const FileAction *action = self->file->action;
    Buffer key = {.memory = self->arena->memory};
    buffer_printf(&key, "%s %s %.*s %" PRId64 " %" PRId64 " %u", self->table_id,
                  self->file->source->snapshot->folder, TEXT_ARGUMENT(action->path), action->size,
                  action->millis, self->split);
    spell_field(&self->file->wanted->fields[column], &key);
    return buffer_finish(&key, self->arena, error);
}

/* The same rows under this statement's types, with no value copied. */
static const Vector *with_type(const Vector *vector, const Type *type, Arena *arena, Error *error)
{
    Vector *copy = arena_copy(arena, vector, sizeof *vector, error);
    if (!copy) return NULL;
    copy->type = type;
    if (vector->form != VECTOR_FLAT)
        return (copy->base = with_type(vector->base, type, arena, error)) ? copy : NULL;
    if (!(copy->children = ARENA_NEW(arena, const Vector *, type->field_count, error))) return NULL;
    for (uint32_t i = 0; i < type->field_count; i++) {
        copy->children[i] = with_type(vector->children[i], type->fields[i].type, arena, error);
        if (!copy->children[i]) return NULL;
    }
    return copy;
}

static Status seek_column(CachedReader *self, uint32_t column, Error *error)
{
    self->columns[column].was_sought = true;
    const char *key = key_of(self, column, error);
    NEED(key);
    Entry *entry = pin(self->cache, key);
    if (entry) self->cache->runtime->cache_hit_bytes += entry->arena.size;
    if (!entry) entry = fill(self, column, key);
    if (!entry) return STATUS_OK;
    TRY(arena_defer(self->arena, unpin, entry, error));
    NEED(self->columns[column].values =
             with_type(entry->values, self->file->wanted->fields[column].type, self->arena, error));
    return STATUS_OK;
}

static Status advance(SplitReader *reader, Arena *scratch, uint32_t *row_count, Error *error)
{
    CachedReader *self = (CachedReader *)reader;
    TRY(self->inner->advance(self->inner, scratch, row_count, error));
    self->window_start += self->window_rows;
    self->window_rows = *row_count;
    return STATUS_OK;
}

static Status decode(SplitReader *reader, uint32_t column, const uint32_t *rows, uint32_t count,
                     Arena *scratch, const Vector **out, Error *error)
{
    CachedReader *self = (CachedReader *)reader;
    if (!self->columns[column].was_sought) TRY(seek_column(self, column, error));
    const Vector *values = self->columns[column].values;
    if (!values) return self->inner->decode(self->inner, column, rows, count, scratch, out, error);
    values = vector_slice(values, self->window_start, self->window_rows, scratch, error);
    NEED(*out = rows ? vector_select(values, rows, count, scratch, error) : values);
    return STATUS_OK;
}

Status column_cache_wrap(ColumnCache *cache, const SourceFile *file, uint32_t split, Arena *arena,
                         SplitReader **reader, Error *error)
{
    const Snapshot *snapshot = file->source->snapshot;
    if (!cache || !snapshot || file->wanted->field_count == 0) return STATUS_OK;
    const Admission *admission = find_admission(cache, NULL, snapshot->metadata.id);
    const Int128 row_count = vector_integer(file->data->zones->row_count, split);
    if (!admission || row_count > INT32_MAX) return STATUS_OK;
    CachedReader *self = ARENA_NEW(arena, CachedReader, 1, error);
    CachedColumn *columns = ARENA_NEW(arena, CachedColumn, file->wanted->field_count, error);
    NEED(self && columns);
    *self = (CachedReader){.reader = {advance, decode},
                           .inner = *reader,
                           .cache = cache,
                           .file = file,
                           .table_id = admission->table_id,
                           .split = split,
                           .split_rows = (uint32_t)row_count,
                           .arena = arena,
                           .columns = columns};
    *reader = &self->reader;
    return STATUS_OK;
}
