#include "base/name_index.h"

struct NameLink {
    uint32_t hash;
    int32_t before; /* In the same bucket. */
};

static void link_position(NameIndex *index, uint32_t position)
{
    struct NameLink *link = &index->links.items[position];
    int32_t *bucket = &index->buckets[link->hash % index->links.capacity];
    link->before = *bucket;
    *bucket = (int32_t)position;
}

Status name_index_add(NameIndex *index, const char *name, Arena *arena, Error *error)
{
    NameIndex grown = *index;
    TRY(LIST_APPEND(arena, error, &grown.links, (struct NameLink){name_hash(name)}));
    uint32_t first_unlinked = index->links.count;
    if (grown.links.capacity != index->links.capacity) {
        NEED(grown.buckets = ARENA_ARRAY(arena, int32_t, grown.links.capacity, error));
        memset(grown.buckets, -1, grown.links.capacity * sizeof *grown.buckets);
        first_unlinked = 0;
    }
    *index = grown;
    for (uint32_t position = first_unlinked; position < index->links.count; position++) {
        link_position(index, position);
    }
    return STATUS_OK;
}

int32_t name_index_last(const NameIndex *index, uint32_t count, const char *name)
{
    if (!index || count == 0) return (int32_t)count - 1;
    int32_t position = index->buckets[name_hash(name) % index->links.capacity];
    while (position >= (int32_t)count) {
        position = name_index_before(index, position);
    }
    return position;
}

int32_t name_index_before(const NameIndex *index, int32_t position)
{
    return index ? index->links.items[position].before : position - 1;
}
