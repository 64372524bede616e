/* stated_schema.h: the schemas of files that state their own. */
#ifndef SILT_FORMAT_BINARY_STATED_SCHEMA_H
#define SILT_FORMAT_BINARY_STATED_SCHEMA_H

#include "format/format.h"

/* The attribute under which Spark notes a type that Avro or ORC lacks. */
#define SPARK_TYPE_NOTE "spark.sql.catalyst.type"

/* Fills the zeroed layout of one file. */
typedef Status (*DescribeFile)(Runtime *runtime, const FileInfo *info, Arena *arena, Layout *out,
                               Error *error);

/* FileFormat.inspect: the schema is that of all the files, so that no column is lost unnoticed, or
 * if `mergeSchema` is false, the first one's. */
MUST_CHECK Status inspect_stated_schemas(Runtime *runtime, const char *format_name,
                                         DescribeFile describe, const FileList *files,
                                         const Properties *options, const Type *declared,
                                         Arena *arena, Layout *out, Error *error);

/* The field of exactly that name, else one that differs in case, else -1. */
int32_t stored_field_position(const Type *stored, const char *name, uint32_t guess);

/* The interval or TIMESTAMP_NTZ that `note` names, if integers of `stored` hold it; else `stored`.
 */
MUST_CHECK const Type *type_meant_by_spark(const Type *stored, Text note, Arena *arena,
                                           Error *error);

/* A union is read as a struct with a field for each of its types. */
MUST_CHECK const char *union_member_name(uint32_t position, Arena *arena, Error *error);

#endif
