/* ledger.h: the files that a flow has loaded, by hashes of their names.
 *
 * The newest lie in the state itself, and the others in one sorted file, which is written anew only
 * once they have grown by a fixed share. */
#ifndef SILT_COMMAND_STREAM_LEDGER_H
#define SILT_COMMAND_STREAM_LEDGER_H

#include "command/stream/flow.h"

/* As it is stored, little-endian. */
typedef struct {
    uint64_t high;
    uint32_t low;
    uint32_t size; /* The low bits of the file's. */
} LedgerEntry;

typedef LIST(LedgerEntry) LedgerEntries;

typedef struct {
    Flow *flow;
    const Json *file_name;
    LedgerEntries settled, recent; /* Sorted. */
    LedgerEntries added;
} Ledger;

LedgerEntry ledger_entry(Text name, uint64_t size);

/* From a source's position, which may be NULL. */
MUST_CHECK Status ledger_open(Flow *flow, const Json *position, Ledger *out);

/* As of the opening; NULL if it has none of that name. */
const LedgerEntry *ledger_find(const Ledger *ledger, LedgerEntry entry);

/* The number of names, as of the opening. */
uint64_t ledger_count(const Ledger *ledger);

MUST_CHECK Status ledger_add(Ledger *ledger, LedgerEntry entry);

/* Appends its members to the new position. */
MUST_CHECK Status ledger_save(Ledger *ledger, Buffer *position);

#endif
