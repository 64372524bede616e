/* zones.h: what is known of some groups of rows without reading them.
 *
 * A zone is a file of a table, or a row group of a file. Partition values and statistics of every
 * origin take this one shape, so one piece of code (expr/prune.h) decides what can be skipped. */
#ifndef SILT_COLUMN_ZONES_H
#define SILT_COLUMN_ZONES_H

#include "column/vector.h"

/* A column of a schema, then a field of that struct, and so on: a position at each step. */
typedef struct {
    const uint32_t *steps;
    uint32_t depth;
} ColumnPath;

/* Flat vectors with a row per zone. An absent vector, or a NULL in one, means "unknown". Bounds
 * have the column's type, and hold in the order of vector_compare_rows, in which NaN is greatest.
 */
typedef struct {
    const Vector *value;      /* Every row of a zone has this value. Here NULL means NULL. */
    const Vector *minimum;    /* No value is below it. */
    const Vector *maximum;    /* No value is above it. */
    const Vector *null_count; /* BIGINT: rows where the column, or a struct around it, is NULL. */
} Bounds;

typedef struct Zones Zones;

struct Zones {
    uint32_t count;
    const Vector *row_count; /* BIGINT */

    /* Fills `*out`, which starts zeroed, with what is known of one column. */
    Status (*bounds)(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out, Error *error);
    const void *source;

    /* Optional, and costly: clears `mask` for the zones in which a column surely has none of
     * `values`, which are flat, of its type and not NULL. It leaves out zones that are clear. */
    Status (*probe)(const Zones *zones, ColumnPath path, const Vector *values, Arena *arena,
                    uint8_t *mask, Error *error);
};

#endif
