/* disk.h: files and folders in memory, which know how much of them is synced.
 *
 * A file is its bytes and a folder is its changes, and both only grow. So forgetting what was not
 * synced, or going back to a mark, is cutting them short. */
#ifndef SILT_SIMULATION_DISK_H
#define SILT_SIMULATION_DISK_H

#include "world.h"

#define DISK_ROOT "/simulated"

typedef struct DiskNode DiskNode;

typedef struct {
    char name[160];
    DiskNode *node; /* NULL for a removal. */
    size_t until;   /* The position of the next change to that name, or SIZE_MAX. */
} DiskChange;

struct DiskNode {
    DiskNode *older;
    bool is_folder;
    int64_t modified_micros;
    size_t length, synced_length, marked_length, capacity; /* In bytes, or in changes. */
    union {
        char *bytes;
        DiskChange *changes;
    };
};

static inline bool change_is_live(const DiskChange *change)
{
    return change->node && change->until == SIZE_MAX;
}

void disk_reset(void);

DiskNode *disk_create(bool is_folder);

/* NULL if there is none. `path` begins with DISK_ROOT. */
DiskNode *disk_find(const char *path);

/* Gives the path that node, or with NULL, none. False if it has no folder. */
bool disk_set(const char *path, DiskNode *node);

void disk_append(DiskNode *file, const void *bytes, size_t size);

void disk_sync_all(void);
void disk_lose_power(void);

void disk_mark(void);
void disk_rewind(void);

/* How many files and listings the engine has open (calls.c). */
int disk_open_count(void);

#endif
