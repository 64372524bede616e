/* bulk.h: works on many files and folders, in few round trips where the store is remote. */
#ifndef SILT_STORE_BULK_H
#define SILT_STORE_BULK_H

#include "store/store.h"

/* For a loop whose tasks only wait: many threads if the path is remote, and else the caller. */
ThreadPool *store_waiting_pool(const Store *store, const char *path);

/* For a loop that reads `count` files below `folder` in turn, and has come to `index`. Tells how
 * many from there on to give to store_expect now, in `ahead`, which serves nothing else. */
uint32_t store_look_ahead(const Store *store, const char *folder, uint64_t index, uint64_t count,
                          Arena *ahead);

/* In batches, each done before the next begins. It stops between two if the user cancels. */
MUST_CHECK Status store_remove_in_order(Store *store, const NameList *paths, size_t batch_size,
                                        Error *error);

/* Removes those of the folders that are empty, or hold only each other, and the objects that stand
 * for them in a remote store. The rest stay, as a writer may just have put a file there. It
 * reorders `folders`. */
void store_remove_folders(Store *store, NameList *folders);

/* Removes all that a recursive listing gave. */
MUST_CHECK Status store_remove_listed(Store *store, const FileList *listed, Arena *arena,
                                      Error *error);

#endif
