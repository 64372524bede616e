/* thrift.h: Thrift's compact protocol, in which Parquet spells its footer and page headers. */
#ifndef SILT_FORMAT_PARQUET_THRIFT_H
#define SILT_FORMAT_PARQUET_THRIFT_H

#include "base/buffer.h"
#include "format/binary/bytes.h"

void varint_append(Buffer *out, uint64_t value);

typedef enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
} ThriftType;

typedef struct {
    uint16_t id;
    ThriftType type;
} ThriftField;

/* Walks a struct: for (ThriftField field = {0}; thrift_next(in, &field);). The loop's body reads
 * or skips each field. A field of another type than was asked for is a failure. */
bool thrift_next(ByteReader *in, ThriftField *field);
void thrift_skip(ByteReader *in, ThriftField field);
bool thrift_boolean(ByteReader *in, ThriftField field);
int32_t thrift_int32(ByteReader *in, ThriftField field);
int64_t thrift_int64(ByteReader *in, ThriftField field);
Text thrift_binary(ByteReader *in, ThriftField field);

/* Whether the fields of a struct follow. */
bool thrift_struct(ByteReader *in, ThriftField field);

/* The length of a list, which is at most the number of bytes left. */
uint32_t thrift_list(ByteReader *in, ThriftField field, ThriftType *element);
uint32_t thrift_struct_list(ByteReader *in, ThriftField field);

/* Writes the fields of one struct, in ascending order of their ids. Start from {.out = buffer}. */
typedef struct {
    Buffer *out;
    int last_id;
} ThriftWriter;

void thrift_put_boolean(ThriftWriter *writer, int id, bool value);
void thrift_put_byte(ThriftWriter *writer, int id, int8_t value);
void thrift_put_int32(ThriftWriter *writer, int id, int32_t value);
void thrift_put_int64(ThriftWriter *writer, int id, int64_t value);
void thrift_put_binary(ThriftWriter *writer, int id, Text value);
ThriftWriter thrift_put_struct(ThriftWriter *writer, int id);
void thrift_put_empty_struct(ThriftWriter *writer, int id);
void thrift_end(ThriftWriter *writer);

/* The elements follow: each a struct of its own, or one of the two calls below. */
void thrift_put_list(ThriftWriter *writer, int id, ThriftType element, size_t count);
void thrift_append_integer(Buffer *out, int64_t value);
void thrift_append_binary(Buffer *out, Text value);

#endif
