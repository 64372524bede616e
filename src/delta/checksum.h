/* checksum.h: the .crc file, which sums up a version. It shows damage to the log, and tells an
 * append all that it needs to know. */
#ifndef SILT_DELTA_CHECKSUM_H
#define SILT_DELTA_CHECKSUM_H

#include "delta/snapshot.h"

MUST_CHECK Status checksum_write(const Snapshot *snapshot, const char *transaction_id,
                                 Arena *scratch, Error *error);

/* Makes an outline of a snapshot, given as to replay_build. It fails unless the file is just as
 * checksum_write left it, and bears the id of its commit. */
MUST_CHECK Status checksum_read(Snapshot *snapshot, Arena *scratch, Arena *layer, Arena *arena,
                                Error *error);

#endif
