/* names.h: which names there can be, and the folders that they stand for. */
#ifndef SILT_CATALOG_NAMES_H
#define SILT_CATALOG_NAMES_H

#include "catalog/catalog.h"

#define DATABASE_SUFFIX ".db"

/* In lower case, as the next two take it. */
MUST_CHECK const char *catalog_name_fold(const char *name, Arena *arena, Error *error);

bool catalog_name_is_valid(const char *name);
MUST_CHECK Status catalog_name_check(const char *name, Error *error);

/* The folder that the name stands for unless an entry says otherwise. */
MUST_CHECK const char *entry_own_folder(const CatalogEntry *entry, Arena *arena, Error *error);

/* Whether that folder would be found under the name. */
MUST_CHECK Status entry_folder_is_occupied(const Catalog *catalog, const CatalogEntry *entry,
                                           const char *folder, bool *out, Error *error);

#endif
