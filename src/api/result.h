/* result.h: a statement that runs on a thread of its own, while the application pulls its rows.
 *
 * The engine pushes and Arrow's streams pull, so a bounded queue stands between them. A result
 * belongs to its stream and its session together, and ends when both have let go. */
#ifndef SILT_API_RESULT_H
#define SILT_API_RESULT_H

#include "api/api.h"

/* How many bytes of a result are made before its reader asks for them. */
enum { READ_AHEAD_BYTES = 16 << 20 };

/* Runs on the result's thread. It gives `receiver` to command_execute, any number of times. */
typedef Status (*ResultWork)(SiltSession *session, void *job, Receiver *receiver, Error *error);

/* Starts the work, and waits until that has ended or is READ_AHEAD_BYTES ahead. `job` lasts until
 * `free_job` is called, which happens whatever the outcome. Without `out`, rows are dropped. */
MUST_CHECK Status result_start(SiltSession *session, ResultWork work, void *job,
                               void (*free_job)(void *), struct ArrowArrayStream *out);

/* Frees the session of its open result, if it has one. The statement goes on until it ends or holds
 * `most_bytes`; in that case it is stopped, and its stream will fail. False if the user cancels
 * meanwhile. */
bool result_set_aside(SiltSession *session, size_t most_bytes);

/* Whether the caller is the session's open result: its thread, or its handler of waits. */
bool result_is_calling(const SiltSession *session);

#endif
