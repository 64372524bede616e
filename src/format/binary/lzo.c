/* lzo.c: a stream is a series of copies of earlier output, each followed by up to 3 literal bytes.
 * An opcode below 16 means a long run of literals if none came just before, and else a short copy.
 * A copy from a distance of exactly 16,384, in the form for far ones, ends the stream. */
#include "format/binary/lzo.h"

#include "format/binary/bytes.h"

enum { FAR_DISTANCE = 16384, LONG_RUN = 4, FIRST_LITERALS_BIAS = 17 };

typedef struct {
    size_t distance;
    size_t length;
    size_t literal_count; /* Of those that follow the copy. */
    bool is_end;
} Instruction;

/* A length of 0 goes on in the next bytes: 255 for each zero, then the first that is not. */
static size_t take_length(ByteReader *in, uint8_t opcode, uint8_t mask)
{
    if (opcode & mask) return opcode & mask;
    size_t length = mask;
    uint8_t byte;
    while ((byte = bytes_byte(in)) == 0 && !in->failed) {
        length += 255;
    }
    return length + byte;
}

static Instruction take_instruction(ByteReader *in, size_t literals_before)
{
    const uint8_t opcode = bytes_byte(in);
    if (opcode >= 64) {
        const size_t distance = (size_t)bytes_byte(in) * 8 + opcode / 4 % 8 + 1;
        return (Instruction){distance, opcode / 32 + 1, opcode % 4};
    }
    if (opcode >= 16) {
        const bool is_far = opcode < 32;
        const size_t length = take_length(in, opcode, is_far ? 7 : 31) + 2;
        const size_t low = bytes_byte(in);
        const size_t offset = (size_t)bytes_byte(in) * 64 + low / 4;
        if (!is_far) return (Instruction){offset + 1, length, low % 4};
        const size_t distance = offset + (opcode & 8 ? 2 * FAR_DISTANCE : FAR_DISTANCE);
        return (Instruction){distance, length, low % 4, distance == FAR_DISTANCE};
    }
    if (literals_before == 0) return (Instruction){0, 0, take_length(in, opcode, 15) + 3};
    const size_t distance = (size_t)bytes_byte(in) * 4 + opcode / 4 + 1;
    return literals_before < LONG_RUN ? (Instruction){distance, 2, opcode % 4}
                                      : (Instruction){distance + 2048, 3, opcode % 4};
}

bool lzo_expand(Text input, uint8_t *output, size_t *size)
{
    ByteReader in = bytes_reader(input.data, input.length);
    Instruction step = {0};
    if (input.length > 0 && *in.next > FIRST_LITERALS_BIAS) {
        step.literal_count = bytes_byte(&in) - FIRST_LITERALS_BIAS;
    }
    size_t done = 0;
    for (; !step.is_end; step = take_instruction(&in, step.literal_count)) {
        const uint8_t *literals = bytes_take(&in, step.literal_count);
        if (in.failed || step.distance > done || step.length + step.literal_count > *size - done) {
            return false;
        }
        for (const size_t end = done + step.length; done < end; done++) {
            output[done] = output[done - step.distance];
        }
        memcpy(output + done, literals, step.literal_count);
        done += step.literal_count;
    }
    if (in.failed || bytes_left(&in) > 0) return false;
    *size = done;
    return true;
}
