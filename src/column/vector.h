/* vector.h: a run of values of one type, and a batch of such columns.
 *
 * A vector owns nothing. It lives in an arena and may point into other vectors, pages and
 * dictionaries, so it is valid only as long as its producer says: in a pipeline, until the call
 * that received it returns. To keep rows, copy them (builder.h). Once handed on, a vector does not
 * change. A single value, such as a literal, is a vector of one row.
 *
 * Under a NULL lies some harmless value: any number, a readable String, a Span within the
 * children. So a kernel may compute every row, and look at `nulls` only before it raises an error.
 * Where a struct is NULL, so are its fields. */
#ifndef SILT_COLUMN_VECTOR_H
#define SILT_COLUMN_VECTOR_H

#include "column/string_view.h"
#include "column/type.h"

typedef enum {
    VECTOR_FLAT,      /* Row i is values[i]. */
    VECTOR_CONSTANT,  /* Every row is row 0 of `base`. */
    VECTOR_DICTIONARY /* Row i is row indices[i] of `base`: a Parquet dictionary, or a selection. */
} VectorForm;

/* The rows of the children that make up one array or map. Spans may overlap or leave gaps. */
typedef struct {
    uint32_t offset;
    uint32_t length;
} Span;

typedef struct Vector Vector;

struct Vector {
    const Type *type;
    VectorForm form;
    uint32_t count;

    /* FLAT */
    void *values;
    uint8_t *nulls;          /* 1 for NULL, else 0. Absent if no row is NULL, but not only then. */
    const Vector **children; /* One per field of the type, all flat. */

    /* Not 0 on a flat vector that serves as `base` for many batches. Two vectors with the same
     * identity hold the same rows, so what was computed per entry can be kept. */
    uint64_t identity;

    /* CONSTANT and DICTIONARY. NULLs too are rows of `base`. */
    const Vector *base; /* Flat. */
    const uint32_t *indices;
};

/* The columns all have `row_count` rows. There may be none. */
typedef struct {
    uint32_t row_count;
    uint32_t column_count;
    const Vector **columns;
} Batch;

typedef LIST(Batch) BatchList;

/* Functions here that return a vector pass a NULL vector or type on, as an earlier failure. */

/* Flat, with uninitialized values and no NULLs. The caller sets the `children` of a nested one. */
MUST_CHECK Vector *vector_create(const Type *type, uint32_t count, Arena *arena, Error *error);

/* Gives a new flat vector `nulls`, all 0, unless it has them. */
MUST_CHECK Status vector_add_nulls(Vector *vector, Arena *arena, Error *error);

/* Flat vectors of one row. `value` is in the type's storage; `text` is copied. */
MUST_CHECK const Vector *vector_of_value(const Type *type, const void *value, Arena *arena,
                                         Error *error);
MUST_CHECK const Vector *vector_of_integer(const Type *type, Int128 value, Arena *arena,
                                           Error *error);
MUST_CHECK const Vector *vector_of_text(const Type *type, Text text, Arena *arena, Error *error);

/* Flat, with every row NULL. */
MUST_CHECK const Vector *vector_of_nulls(const Type *type, uint32_t count, Arena *arena,
                                         Error *error);

/* Constant: one row of `vector`, `count` times. */
MUST_CHECK const Vector *vector_repeat(const Vector *vector, uint32_t row, uint32_t count,
                                       Arena *arena, Error *error);

/* Consecutive rows, in the same form, with nothing copied. */
MUST_CHECK const Vector *vector_slice(const Vector *vector, uint32_t start, uint32_t count,
                                      Arena *arena, Error *error);

/* The given rows, with no value copied: a dictionary or a constant. It borrows `rows`. */
MUST_CHECK const Vector *vector_select(const Vector *vector, const uint32_t *rows, uint32_t count,
                                       Arena *arena, Error *error);

/* The same for one vector after another. Neighbours that shared their indices still do. The caller
 * sets the first two members. */
typedef struct {
    const uint32_t *rows;
    uint32_t count;
    const uint32_t *last_given, *last_made;
} RowSelection;

MUST_CHECK const Vector *selection_apply(RowSelection *selection, const Vector *vector,
                                         Arena *arena, Error *error);

/* The given rows as a flat vector, which shares the bytes of strings and the elements of lists. */
MUST_CHECK const Vector *vector_gather(const Vector *vector, const uint32_t *rows, uint32_t count,
                                       Arena *arena, Error *error);

/* `vector` itself if it is flat; else all of its rows, gathered. */
MUST_CHECK const Vector *vector_flatten(const Vector *vector, Arena *arena, Error *error);

/* A flat copy of `vector` that is NULL wherever `nulls` is 1, too. `nulls` may be absent. */
MUST_CHECK const Vector *vector_mask(const Vector *vector, const uint8_t *nulls, Arena *arena,
                                     Error *error);

/* One field of a vector of structs, in the same form. */
MUST_CHECK const Vector *vector_field(const Vector *vector, uint32_t field, Arena *arena,
                                      Error *error);

/* values[i] = source[rows[i]], for values of 1, 2, 4, 8 or 16 bytes. */
void gather_values(void *values, const void *source, size_t width, const uint32_t *rows,
                   uint32_t count);

/* The given rows of every column; see vector_select. `out` may be `batch`. */
MUST_CHECK Status batch_select(const Batch *batch, const uint32_t *rows, uint32_t count,
                               Arena *arena, Batch *out, Error *error);
MUST_CHECK Status batch_slice(const Batch *batch, uint32_t start, uint32_t count, Arena *arena,
                              Batch *out, Error *error);

/* Access to one row of a vector in any form, for code that is off the hot path. */

/* The flat vector that holds the row; `*row` becomes its position there. */
static inline const Vector *vector_resolve(const Vector *vector, uint32_t *row)
{
    if (vector->form == VECTOR_FLAT) return vector;
    *row = vector->form == VECTOR_CONSTANT ? 0 : vector->indices[*row];
    return vector->base;
}

static inline bool vector_is_null(const Vector *vector, uint32_t row)
{
    vector = vector_resolve(vector, &row);
    return vector->nulls && vector->nulls[row];
}

static inline const void *vector_value(const Vector *vector, uint32_t row)
{
    vector = vector_resolve(vector, &row);
    return (const char *)vector->values + row * type_width(vector->type);
}

static inline Text vector_text(const Vector *vector, uint32_t row)
{
    return string_text(vector_value(vector, row));
}

/* For any integer storage. */
Int128 vector_integer(const Vector *vector, uint32_t row);
void vector_set_integer(Vector *flat, uint32_t row, Int128 value);

/* For FLOAT and DOUBLE. */
double vector_double(const Vector *vector, uint32_t row);

/* Spark's order of two rows of one type: NULL first, -0.0 equal to 0.0, NaN equal to itself and
 * above every number, arrays and structs element by element. */
int vector_compare_rows(const Vector *left, uint32_t left_row, const Vector *right,
                        uint32_t right_row);

#endif
