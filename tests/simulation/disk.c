#include "disk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static DiskNode *newest, *marked, *root;

static void free_since(const DiskNode *kept)
{
    while (newest != kept) {
        DiskNode *node = newest;
        newest = node->older;
        free(node->bytes);
        free(node);
    }
}

void disk_reset(void)
{
    free_since(NULL);
    root = disk_create(true);
}

DiskNode *disk_create(bool is_folder)
{
    DiskNode *node = malloc(sizeof *node);
    if (!node) abort();
    *node = (DiskNode){newest, is_folder, world.micros};
    return newest = node;
}

static DiskChange *find_change(const DiskNode *folder, const char *name, size_t length)
{
    for (size_t i = folder->is_folder ? folder->length : 0; i-- > 0;) {
        DiskChange *change = &folder->changes[i];
        if (change_is_live(change) && strncmp(change->name, name, length) == 0 &&
            change->name[length] == '\0')
            return change;
    }
    return NULL;
}

static DiskNode *find_until(const char *path, const char *end)
{
    DiskNode *node = root;
    for (const char *slash = path + strlen(DISK_ROOT); node && slash < end;) {
        const size_t length = strcspn(slash + 1, "/");
        const DiskChange *change = find_change(node, slash + 1, length);
        node = change ? change->node : NULL;
        slash += 1 + length;
    }
    return node;
}

DiskNode *disk_find(const char *path)
{
    return find_until(path, path + strlen(path));
}

static void make_room(DiskNode *node, size_t more, size_t item_size)
{
    node->modified_micros = world.micros;
    if (node->length + more <= node->capacity) return;
    node->capacity = 2 * (node->length + more);
    char *grown = realloc(node->bytes, node->capacity * item_size);
    if (!grown) abort();
    node->bytes = grown;
}

bool disk_set(const char *path, DiskNode *node)
{
    const char *name = strrchr(path, '/') + 1;
    DiskNode *folder = find_until(path, name - 1);
    if (!folder || !folder->is_folder) return false;
    DiskChange *earlier = find_change(folder, name, strlen(name));
    if (earlier) earlier->until = folder->length;
    make_room(folder, 1, sizeof(DiskChange));
    DiskChange *change = &folder->changes[folder->length++];
    *change = (DiskChange){.node = node, .until = SIZE_MAX};
    if (snprintf(change->name, sizeof change->name, "%s", name) >= (int)sizeof change->name)
        abort();
    return true;
}

void disk_append(DiskNode *file, const void *bytes, size_t size)
{
    make_room(file, size, 1);
    memcpy(file->bytes + file->length, bytes, size);
    file->length += size;
}

static void cut(DiskNode *node, size_t length)
{
    node->length = node->synced_length = length;
    for (size_t i = 0; node->is_folder && i < length; i++) {
        if (node->changes[i].until >= length) node->changes[i].until = SIZE_MAX;
    }
}

void disk_sync_all(void)
{
    for (DiskNode *node = newest; node; node = node->older) {
        node->synced_length = node->length;
    }
}

void disk_lose_power(void)
{
    for (DiskNode *node = newest; node; node = node->older) {
        const uint32_t unsynced = (uint32_t)(node->length - node->synced_length);
        cut(node, node->synced_length + (draw(2) ? draw(unsynced + 1) : 0));
    }
}

void disk_mark(void)
{
    marked = newest;
    for (DiskNode *node = newest; node; node = node->older) {
        node->marked_length = node->length;
    }
}

void disk_rewind(void)
{
    free_since(marked);
    for (DiskNode *node = newest; node; node = node->older) {
        cut(node, node->marked_length);
    }
}
