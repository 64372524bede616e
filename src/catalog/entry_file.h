/* entry_file.h: the numbered JSON files under WAREHOUSE/_catalog; docs/tables.md has their format.
 *
 * The file with the highest number counts. Older ones stay, so that no number is taken twice. */
#ifndef SILT_CATALOG_ENTRY_FILE_H
#define SILT_CATALOG_ENTRY_FILE_H

#include "catalog/catalog.h"

#define CATALOG_FOLDER "_catalog"

/* Follows the name in the folder of a function's entries. No other name has a dot. */
#define FUNCTION_SUFFIX ".function"

/* Where the entries of a table or view lie; with a NULL `name`, those of the database. */
MUST_CHECK const char *entry_folder(const Catalog *catalog, const char *database, const char *name,
                                    Arena *arena, Error *error);

/* Fills an entry that has its names and its `parent_folder`. It stays ENTRY_NONE if there is no
 * file, or if the last one frees the name or is a tombstone. */
MUST_CHECK Status entry_read(const Catalog *catalog, CatalogEntry *entry, Arena *arena,
                             Error *error);

/* Writes file number `next_version`. */
MUST_CHECK Status entry_write(const Catalog *catalog, const CatalogEntry *entry, Arena *arena,
                              Error *error);

#endif
