/* model.h: the operations of the simulation, as SQL and as changes to a plain array of rows. */
#ifndef SILT_SIMULATION_MODEL_H
#define SILT_SIMULATION_MODEL_H

#include "world.h"

#include <stdio.h>

enum { MOST_ROWS = 512 };

typedef enum {
    OPERATION_APPEND,
    OPERATION_UPDATE,
    OPERATION_DELETE,
    OPERATION_SUMMARIZE, /* Inserts a sum over another partition. */
    OPERATION_MERGE,
    OPERATION_REPLACE,
    OPERATION_BLOCK, /* A SUMMARIZE and a DELETE, between BEGIN and COMMIT. */
    FIRST_UPKEEP,
    OPERATION_OPTIMIZE = FIRST_UPKEEP,
    OPERATION_CHECKPOINT,
    OPERATION_VACUUM,
    OPERATION_READ,
    OPERATION_KIND_COUNT,
} OperationKind;

typedef struct {
    OperationKind kind;
    int number; /* No other of the run has it. */
    int part, other_part, key;
} ModelOperation;

typedef struct {
    int id, part;
    int64_t value;
    int64_t appended_at; /* The version, if a blind append gave the row; else 0. */
} ModelRow;

typedef struct {
    ModelRow rows[MOST_ROWS];
    int count;
} Model;

ModelOperation operation_draw(int number);
void operation_spell(const ModelOperation *operation, FILE *out);

/* The operation commits as `version`, and does not see what was appended after `seen_version`. */
void model_apply(Model *model, const ModelOperation *operation, int64_t version,
                 int64_t seen_version);

/* As that of `SELECT * FROM t`. */
uint64_t model_digest(const Model *model);

#endif
