#include "format/parquet/thrift.h"

/* Parquet's own structures nest less than ten deep. */
enum { MAX_SKIP_DEPTH = 32 };

static uint8_t take_byte(ByteReader *in)
{
    const uint8_t *byte = bytes_take(in, 1);
    return byte ? *byte : 0;
}

static bool expect(ByteReader *in, bool condition)
{
    if (!condition) bytes_fail(in);
    return !in->failed;
}

bool thrift_next(ByteReader *in, ThriftField *field)
{
    const uint8_t header = take_byte(in);
    if (header == 0) return false;
    field->type = header & 15;
    field->id = (uint16_t)(header >> 4 ? field->id + (header >> 4) : bytes_zigzag(in));
    return !in->failed;
}

static uint32_t read_list_header(ByteReader *in, ThriftType *element)
{
    const uint8_t header = take_byte(in);
    *element = header & 15;
    const uint64_t count = header >> 4 == 15 ? bytes_varint(in) : (uint64_t)header >> 4;
    return expect(in, count <= MIN(bytes_left(in), (size_t)INT32_MAX)) ? (uint32_t)count : 0;
}

static void skip_value(ByteReader *in, ThriftType type, int depth);

/* A boolean takes a byte in a container, but none as a field. */
static void skip_element(ByteReader *in, ThriftType type, int depth)
{
    skip_value(in, type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_BYTE : type, depth);
}

static void skip_value(ByteReader *in, ThriftType type, int depth)
{
    if (!expect(in, depth < MAX_SKIP_DEPTH)) return;
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
        break;
    case THRIFT_BYTE:
        bytes_take(in, 1);
        break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64:
        bytes_varint(in);
        break;
    case THRIFT_DOUBLE:
        bytes_take(in, 8);
        break;
    case THRIFT_UUID:
        bytes_take(in, 16);
        break;
    case THRIFT_BINARY:
        bytes_take(in, bytes_varint(in));
        break;
    case THRIFT_LIST:
    case THRIFT_SET: {
        ThriftType element;
        for (uint32_t left = read_list_header(in, &element); left > 0 && !in->failed; left--) {
            skip_element(in, element, depth + 1);
        }
        break;
    }
    case THRIFT_MAP: {
        uint64_t left = bytes_varint(in);
        const uint8_t types = left ? take_byte(in) : 0;
        for (; left > 0 && !in->failed; left--) {
            skip_element(in, types >> 4, depth + 1);
            skip_element(in, types & 15, depth + 1);
        }
        break;
    }
    case THRIFT_STRUCT:
        for (ThriftField field = {0}; thrift_next(in, &field);) {
            skip_value(in, field.type, depth + 1);
        }
        break;
    default:
        bytes_fail(in);
    }
}

void thrift_skip(ByteReader *in, ThriftField field)
{
    skip_value(in, field.type, 0);
}

bool thrift_boolean(ByteReader *in, ThriftField field)
{
    expect(in, field.type == THRIFT_TRUE || field.type == THRIFT_FALSE);
    return field.type == THRIFT_TRUE;
}

int64_t thrift_int64(ByteReader *in, ThriftField field)
{
    if (field.type == THRIFT_BYTE) return (int8_t)take_byte(in);
    return expect(in, field.type >= THRIFT_I16 && field.type <= THRIFT_I64) ? bytes_zigzag(in) : 0;
}

int32_t thrift_int32(ByteReader *in, ThriftField field)
{
    const int64_t value = thrift_int64(in, field);
    return expect(in, value >= INT32_MIN && value <= INT32_MAX) ? (int32_t)value : 0;
}

Text thrift_binary(ByteReader *in, ThriftField field)
{
    expect(in, field.type == THRIFT_BINARY);
    const uint64_t length = bytes_varint(in);
    const char *bytes = (const char *)bytes_take(in, length);
    return in->failed ? text_of("") : (Text){bytes, length};
}

bool thrift_struct(ByteReader *in, ThriftField field)
{
    return expect(in, field.type == THRIFT_STRUCT);
}

uint32_t thrift_list(ByteReader *in, ThriftField field, ThriftType *element)
{
    expect(in, field.type == THRIFT_LIST);
    return read_list_header(in, element);
}

uint32_t thrift_struct_list(ByteReader *in, ThriftField field)
{
    ThriftType element;
    const uint32_t count = thrift_list(in, field, &element);
    return expect(in, count == 0 || element == THRIFT_STRUCT) ? count : 0;
}

void varint_append(Buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        buffer_append_byte(out, (char)(value | 0x80));
    }
    buffer_append_byte(out, (char)value);
}

void thrift_append_integer(Buffer *out, int64_t value)
{
    varint_append(out, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

void thrift_append_binary(Buffer *out, Text value)
{
    varint_append(out, value.length);
    buffer_append_text(out, value);
}

/* An id that is over 15 past the last follows in full, as a zigzag number. */
static void put_field(ThriftWriter *writer, int id, ThriftType type)
{
    const int gap = id - writer->last_id;
    buffer_append_byte(writer->out, (char)((gap > 15 ? 0 : gap) << 4 | (int)type));
    if (gap > 15) varint_append(writer->out, 2 * (uint64_t)id);
    writer->last_id = id;
}

void thrift_put_boolean(ThriftWriter *writer, int id, bool value)
{
    put_field(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_byte(ThriftWriter *writer, int id, int8_t value)
{
    put_field(writer, id, THRIFT_BYTE);
    buffer_append_byte(writer->out, (char)value);
}

void thrift_put_int32(ThriftWriter *writer, int id, int32_t value)
{
    put_field(writer, id, THRIFT_I32);
    thrift_append_integer(writer->out, value);
}

void thrift_put_int64(ThriftWriter *writer, int id, int64_t value)
{
    put_field(writer, id, THRIFT_I64);
    thrift_append_integer(writer->out, value);
}

void thrift_put_binary(ThriftWriter *writer, int id, Text value)
{
    put_field(writer, id, THRIFT_BINARY);
    thrift_append_binary(writer->out, value);
}

ThriftWriter thrift_put_struct(ThriftWriter *writer, int id)
{
    put_field(writer, id, THRIFT_STRUCT);
    return (ThriftWriter){.out = writer->out};
}

void thrift_put_empty_struct(ThriftWriter *writer, int id)
{
    ThriftWriter empty = thrift_put_struct(writer, id);
    thrift_end(&empty);
}

void thrift_end(ThriftWriter *writer)
{
    buffer_append_byte(writer->out, 0);
}

void thrift_put_list(ThriftWriter *writer, int id, ThriftType element, size_t count)
{
    put_field(writer, id, THRIFT_LIST);
    buffer_append_byte(writer->out, (char)(MIN(count, 15) << 4 | element));
    if (count >= 15) varint_append(writer->out, count);
}
