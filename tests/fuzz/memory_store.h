/* memory_store.h: the files of every session in this process, in the place of the local store. */
#ifndef SILT_FUZZ_MEMORY_STORE_H
#define SILT_FUZZ_MEMORY_STORE_H

#include "store/store.h"

void memory_store_put(const char *path, Text content);

/* Makes the present files those to which memory_store_reset returns. */
void memory_store_keep(void);
void memory_store_reset(void);

/* Until the reset, it is a finding to write or remove anything outside `folder`, and each missing
 * data file there reads as the file `stand_in`. */
void memory_store_fence(const char *folder, const char *stand_in);

#endif
