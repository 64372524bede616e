/* statistics.h: the statistics of stripes as zones, as far as their writers can be trusted. */
#ifndef SILT_FORMAT_ORC_STATISTICS_H
#define SILT_FORMAT_ORC_STATISTICS_H

#include "format/orc/file.h"

/* Sets `file->zones` for its splits. Statistics are read only when bounds are asked for. */
MUST_CHECK Status orc_file_set_zones(OrcFile *file, Arena *arena, Error *error);

#endif
