/* export.h: types and rows as Arrow's C structs. docs/library.md lists the types.
 *
 * What these functions fill in counts against no session's memory, and is the caller's to release.
 * After a failure there is nothing to release. */
#ifndef SILT_FORMAT_ARROW_EXPORT_H
#define SILT_FORMAT_ARROW_EXPORT_H

#include "column/vector.h"
#include "silt.h"

/* The name of Arrow's extension type for variants. */
#define ARROW_VARIANT_NAME "arrow.parquet.variant"
#define ARROW_EXTENSION_KEY "ARROW:extension:name"

/* Spark marks a variant by this key on its field `metadata`. */
#define SPARK_VARIANT_KEY "variant"

MUST_CHECK Status arrow_export_schema(const Type *schema, struct ArrowSchema *out, Error *error);

MUST_CHECK Status arrow_copy_schema(const struct ArrowSchema *schema, struct ArrowSchema *out,
                                    Error *error);

/* Whether two that were made here have the same types, under any names. */
bool arrow_schemas_agree(const struct ArrowSchema *left, const struct ArrowSchema *right);

/* Gathers batches into one array of structs after another. For one thread. */
typedef struct ArrowWriter ArrowWriter;

MUST_CHECK ArrowWriter *arrow_writer_create(const Type *schema, Arena *arena, Error *error);

MUST_CHECK Status arrow_writer_append(ArrowWriter *writer, const Batch *batch, Arena *scratch,
                                      Error *error);

/* The rows and the bytes that it holds. */
size_t arrow_writer_row_count(const ArrowWriter *writer);
size_t arrow_writer_size(const ArrowWriter *writer);

/* Gives those away, and begins the next array. */
MUST_CHECK Status arrow_writer_finish(ArrowWriter *writer, struct ArrowArray *out, Error *error);

#endif
