/* key_ranks.h: numbers a set of integer keys that lie close together, with no hashing.
 *
 * Each key in the box between the extremes has a code, and each code a bit. A key's rank is the
 * count of the bits before its own. So a lookup is one load, with no comparison and no branch, and
 * neighbouring keys share a cache line. */
#ifndef SILT_EXEC_KEY_RANKS_H
#define SILT_EXEC_KEY_RANKS_H

#include "base/kernels.h"
#include "column/vector.h"

enum { MOST_RANKED_COLUMNS = 4, CODES_PER_WORD = 32 };

typedef struct {
    Runtime *runtime;
    int64_t least[MOST_RANKED_COLUMNS];
    uint32_t spans[MOST_RANKED_COLUMNS];
    uint32_t size;   /* The code of all keys outside the box, and of those with a NULL. */
    uint64_t *words; /* The bits of 32 codes, and above them the count of all earlier bits. */
    uint32_t count;  /* Of the distinct keys. */
} KeyRanks;

static inline bool key_is_integer(const Type *type)
{
    return type->storage == STORAGE_INT32 || type->storage == STORAGE_INT64;
}

/* The least and the greatest of such flat `values`, in the wrong order if all are NULL. */
MUST_CHECK Status key_extremes(Runtime *runtime, const Vector *values, int64_t out[2], Arena *arena,
                               Error *error);

/* `keys` are flat. `*out` is NULL if they are not integers, or lie too far apart. */
MUST_CHECK Status key_ranks_create(Runtime *runtime, const Batch *keys, Arena *arena,
                                   const KeyRanks **out, Error *error);

/* For each row its rank, or `count` if its key is not in the set. */
MUST_CHECK uint32_t *key_ranks_find(const KeyRanks *ranks, const Batch *keys, Arena *scratch,
                                    Error *error);

/* Lists the rows whose key is in the set. */
MUST_CHECK Status key_ranks_select(const KeyRanks *ranks, const Batch *keys, uint32_t *rows,
                                   uint32_t *count, Arena *scratch, Error *error);

typedef struct {
    /* Widens `extremes` to the values of a flat vector that are not NULL. */
    void (*widen)(const Vector *values, int64_t extremes[2]);

    /* Takes a flat column into `codes`, which are not read for the first. */
    void (*encode)(const KeyRanks *ranks, uint32_t column, const Vector *values, uint32_t *codes);

    /* Turns codes into ranks, in their place. */
    void (*rank)(const KeyRanks *ranks, uint32_t *codes, uint32_t count);

    /* Turns codes into the list of the rows whose bit is set, in their place. */
    uint32_t (*select)(const KeyRanks *ranks, uint32_t *codes, uint32_t count);
} RankKernels;

DECLARE_KERNELS(RankKernels, rank_kernels);

#endif
