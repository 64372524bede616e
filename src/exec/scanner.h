/* scanner.h: what the two halves of a scan share. scan.c chooses the morsels, and scan_rows.c reads
 * one. */
#ifndef SILT_EXEC_SCANNER_H
#define SILT_EXEC_SCANNER_H

#include "exec/page_filter.h"
#include "exec/pipeline.h"
#include "exec/read_ahead.h"
#include "exec/sieve.h"
#include "plan/source_file.h"

enum { MOST_OPEN_FILES = 64, NOT_STORED = INT32_MAX };

/* A column that the scan outputs or filters on. */
typedef struct {
    uint32_t position;              /* In the source's schema, or past it for an extra column. */
    uint32_t stored;                /* Among the columns that are read from files, or NOT_STORED. */
    const Vector *partition_values; /* A row per file. */
    uint32_t last_use; /* The last filter that needs it; past them all for an output. */
} ScanColumn;

typedef struct {
    Program *program; /* The condition, or the keys of the sieve. */
    const Sieve *sieve;
    PositionList columns;
} ScanFilter;

typedef struct {
    uint32_t file;
    Arena *arena;
    SourceFile content;
    uint8_t *may_match;       /* Per split; NULL if all may. */
    const Vector *first_keys; /* Likewise; see sieve_first_keys. */
} OpenFile;

typedef struct {
    const OpenFile *file;
    uint32_t split;
    int64_t first_row;
    int64_t start, end; /* In the split: it has the windows that begin between these rows. */
} Morsel;

typedef struct {
    Execution *execution;
    const Plan *plan;
    const Source *source;
    ExprList inputs; /* The outputs first. */
    ScanColumn *columns;
    LIST(ScanFilter) filters;
    const Sieve *top_sieve; /* One of those, if it has an order. */
    atomic_uint_fast64_t outranked_splits;
    const Type *wanted;
    const Expr *predicate;
    PageFilter page_filter;
    Arena **readers;
    OpenFile files[MOST_OPEN_FILES];
    LIST(Morsel) morsels;

    bool is_remote;
    Arena *expecting; /* Holds the ends of the next group's files, and `ahead`. */
    ReadAhead *ahead;
} Scanner;

/* Pushes the rows that pass the filters. */
MUST_CHECK Status scan_morsel_rows(const Scanner *scanner, Worker *worker, const Morsel *morsel,
                                   Operator *consumer);

#endif
