/* bounds.h: which of a footer's statistics can be trusted, and those as Zones.
 *
 * Writers have compared bytes as signed, left NaN out of maxima, and cut strings short. Whatever
 * might be wrong for such a reason is unknown here. */
#ifndef SILT_FORMAT_PARQUET_BOUNDS_H
#define SILT_FORMAT_PARQUET_BOUNDS_H

#include "format/parquet/file.h"

/* The chunk's statistics without the bounds that might not hold in the order of
 * vector_compare_rows. The signed ones stand in for the others where that is safe. */
ChunkStatistics trusted_statistics(const ParquetFile *file, uint32_t split, const SchemaNode *leaf);

/* Converts a trusted bound to the wanted type. Gives false if that is not possible. */
bool bound_decode(const Conversion *conversion, Text bound, Arena *arena, void *out);

/* Fills `file->zones`. */
MUST_CHECK Status parquet_file_set_zones(ParquetFile *file, Arena *arena, Error *error);

/* DataFile.page_zones, from the column index and the offset index. */
MUST_CHECK Status parquet_page_zones(const DataFile *data_file, uint32_t split, ColumnPath path,
                                     Arena *arena, Zones *out, Error *error);

#endif
