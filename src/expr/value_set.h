/* value_set.h: distinct values of one type, in the order of their arrival.
 *
 * Values are equal as in vector_compare_rows. None is NULL. */
#ifndef SILT_EXPR_VALUE_SET_H
#define SILT_EXPR_VALUE_SET_H

#include "column/builder.h"

typedef struct {
    Builder *values;
    uint32_t *slots; /* A value's row plus one, or 0. */
    int slot_bits;
} ValueSet;

/* It lives and grows in `arena`. */
MUST_CHECK ValueSet *value_set_create(const Type *type, uint32_t capacity, Arena *arena,
                                      Error *error);

/* Copies the row, unless the set has its value already. */
MUST_CHECK Status value_set_add(ValueSet *set, const Vector *vector, uint32_t row, Error *error);

/* The same, and gives the value's row in `values`. */
MUST_CHECK Status value_set_place(ValueSet *set, const Vector *vector, uint32_t row,
                                  uint32_t *place, Error *error);

/* Sets found[i] for each row of a flat vector that is in the set, and leaves the others alone. */
void value_set_mark(const ValueSet *set, const Vector *flat, uint8_t *found);

#endif
