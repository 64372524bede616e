/* packer.h: runs a plan, and gives its rows as Arrow arrays.
 *
 * Each worker packs its own rows, so only a ticket for each array passes through the sequencer. */
#ifndef SILT_API_PACKER_H
#define SILT_API_PACKER_H

#include "exec/execute.h"
#include "silt.h"

/* Is called in the order of the rows, one call at a time but from any thread. It may move `array`
 * away. `size` is its bytes. */
typedef Status (*ArrayHandler)(void *context, struct ArrowArray *array, size_t size, Error *error);

MUST_CHECK Status execute_to_arrays(Execution *execution, Plan *plan, const Type *schema,
                                    ArrayHandler handler, void *context);

#endif
