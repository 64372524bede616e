/* protobuf.h: the wire format of Protocol Buffers, in which ORC spells its metadata.
 *
 *     for (ProtoField field; proto_next(&in, &field);) switch (field.number) ...
 *
 * Bad input ends the loop, and sets `in.failed`. */
#ifndef SILT_FORMAT_ORC_PROTOBUF_H
#define SILT_FORMAT_ORC_PROTOBUF_H

#include "format/binary/bytes.h"

typedef struct {
    uint64_t number;
    uint64_t value; /* Of a varint; else 0. */

    /* Of a string or a message. For a varint its own bytes, so that repeated numbers are read in
     * one way, whether they are packed or not. */
    Text bytes;
} ProtoField;

static inline ByteReader proto_reader(Text message)
{
    return bytes_reader(message.data ? message.data : "", message.length);
}

static inline bool proto_next(ByteReader *in, ProtoField *out)
{
    enum { VARINT = 0, FIXED_64 = 1, DELIMITED = 2, FIXED_32 = 5 };
    if (bytes_left(in) == 0) return false;
    const uint64_t key = bytes_varint(in);
    const uint8_t *start = in->next;
    *out = (ProtoField){key / 8};
    switch (key % 8) {
    case VARINT:
        out->value = bytes_varint(in);
        out->bytes = (Text){(const char *)start, (size_t)(in->next - start)};
        break;
    case DELIMITED:
        out->bytes = bytes_text(in, bytes_varint(in));
        break;
    case FIXED_64:
    case FIXED_32:
        out->bytes = bytes_text(in, key % 8 == FIXED_64 ? 8 : 4);
        break;
    default:
        bytes_fail(in);
    }
    return !in->failed;
}

/* Moves past the next field of that number. */
static inline bool proto_find(ByteReader *in, uint64_t number, ProtoField *out)
{
    while (proto_next(in, out)) {
        if (out->number == number) return true;
    }
    return false;
}

/* Sets fields[n] to the last field numbered n, for each n below `count`. One that is absent is
 * zeroed. Gives false if the message is malformed. */
static inline bool proto_parse(Text message, ProtoField *fields, size_t count)
{
    memset(fields, 0, count * sizeof *fields);
    ByteReader in = proto_reader(message);
    for (ProtoField field; proto_next(&in, &field);) {
        if (field.number < count) fields[field.number] = field;
    }
    return !in.failed;
}

#endif
