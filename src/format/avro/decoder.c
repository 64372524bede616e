#include "format/avro/decoder.h"

#include "base/decimal.h"
#include "base/kernels.h"
#include "format/binary/stated_schema.h"
#include "format/binary/values.h"

/* The size of the input bounds the length of an array, unless its elements take no bytes. */
enum { MAX_EMPTY_ELEMENTS = 1 << 22 };

typedef enum {
    READ_NOTHING, /* The value is not wanted. */
    READ_NULL,
    READ_BOOLEAN,
    READ_INT32,
    READ_INT64,
    READ_MILLIS,
    READ_FLOAT,
    READ_FLOAT_AS_DOUBLE,
    READ_DOUBLE,
    READ_BYTES,
    READ_FIXED,
    READ_DECIMAL,
    READ_SYMBOL,
    READ_LIST,
    READ_RECORD,
    READ_BRANCH,
    READ_MEMBER,
} Action;

struct AvroStep {
    Action action;
    uint32_t field; /* In a record or a union with members: which wanted field it fills. */
    const AvroType *avro;
    AvroStep *children;    /* As in `avro`. */
    LIST(uint32_t) absent; /* The wanted fields that a record lacks. */
};

/* Planning */

static Status plan_value(const AvroType *avro, const Type *wanted, Arena *arena, AvroStep *step,
                         const Type **stored, Error *error);

/* `type` is that of the value, or of the union in which it is the narrower number. */
static Action scalar_action(const AvroType *avro, const Type *type)
{
    switch (avro->kind) {
    case AVRO_BOOLEAN:
        return READ_BOOLEAN;
    case AVRO_INT:
    case AVRO_LONG:
        if (avro->counts_millis && type_is_timestamp(type)) return READ_MILLIS;
        return type->storage == STORAGE_INT32 ? READ_INT32 : READ_INT64;
    case AVRO_FLOAT:
        return type->id == TYPE_FLOAT ? READ_FLOAT : READ_FLOAT_AS_DOUBLE;
    case AVRO_DOUBLE:
        return READ_DOUBLE;
    case AVRO_BYTES:
    case AVRO_STRING:
    case AVRO_FIXED:
        if (type->id == TYPE_DECIMAL) return READ_DECIMAL;
        return avro->kind == AVRO_FIXED ? READ_FIXED : READ_BYTES;
    case AVRO_ENUM:
        return READ_SYMBOL;
    default:
        return READ_NULL;
    }
}

/* The step for a field of the value's own type. Null branches have no such field. */
static AvroStep *step_of_field(const AvroStep *parent, uint32_t position)
{
    if (parent->avro->kind != AVRO_UNION) return &parent->children[position];
    AvroStep *child = parent->children;
    while (child->avro->kind == AVRO_NULL || position-- > 0) {
        child++;
    }
    return child;
}

static Status plan_fields(const Type *wanted, Arena *arena, AvroStep *step, const Type **stored,
                          Error *error)
{
    Field *fields = arena_copy(arena, wanted->fields, wanted->field_count * sizeof *fields, error);
    NEED(fields);
    for (uint32_t i = 0; i < wanted->field_count; i++) {
        const int32_t position = wanted->id == TYPE_STRUCT
                                     ? stored_field_position(step->avro->type, fields[i].name, i)
                                     : (int32_t)i;
        AvroStep *child = position < 0 ? NULL : step_of_field(step, (uint32_t)position);
        if (!child || child->action != READ_NOTHING) {
            TRY(LIST_APPEND(arena, error, &step->absent, i));
            continue;
        }
        child->field = i;
        if (plan_value(child->avro, fields[i].type, arena, child, &fields[i].type, error) !=
            STATUS_OK) {
            error_prefix(error, "`%s`", fields[i].name);
            return STATUS_FAILED;
        }
    }
    NEED(*stored = type_nested(wanted->id, fields, wanted->field_count, arena, error));
    return STATUS_OK;
}

static Status plan_branches(const Type *wanted, Arena *arena, AvroStep *step, const Type **stored,
                            Error *error)
{
    const Type *own = step->avro->type;
    for (AvroStep *child = step->children; child < step->children + step->avro->count; child++) {
        if (type_is_nested(child->avro->type)) {
            TRY(plan_value(child->avro, wanted, arena, child, stored, error));
        } else {
            child->action = scalar_action(child->avro, own);
        }
    }
    return STATUS_OK;
}

static Status plan_value(const AvroType *avro, const Type *wanted, Arena *arena, AvroStep *step,
                         const Type **stored, Error *error)
{
    const bool is_void = avro->type->id == TYPE_VOID;
    if (!is_void && !type_can_widen(avro->type, wanted)) {
        return refuse_stored_type(avro->type, wanted, error);
    }
    *stored = is_void ? wanted : avro->type;
    step->avro = avro;
    if (!avro->children) {
        step->action = scalar_action(avro, avro->type);
        return STATUS_OK;
    }
    NEED(step->children = ARENA_NEW(arena, AvroStep, avro->count, error));
    for (uint32_t i = 0; i < avro->count; i++) {
        step->children[i].avro = avro->children[i];
    }
    if (avro->kind == AVRO_UNION && !avro->has_members) {
        step->action = READ_BRANCH;
        return plan_branches(wanted, arena, step, stored, error);
    }
    step->action = avro->kind == AVRO_RECORD ? READ_RECORD
                   : avro->has_members       ? READ_MEMBER
                                             : READ_LIST;
    return plan_fields(wanted, arena, step, stored, error);
}

Status avro_plan(const AvroType *schema, const Type *wanted, Arena *arena, AvroPlan *out,
                 Error *error)
{
    AvroStep *root = ARENA_NEW(arena, AvroStep, 1, error);
    NEED(root);
    *out = (AvroPlan){root, wanted};
    return plan_value(schema, wanted, arena, root, &out->stored, error);
}

/* Decoding. A value that runs past the input reads as 0, and that is noticed once for each row. */

static ALWAYS_INLINE int64_t take_long(ByteReader *in)
{
    if (in->next < in->end && *in->next < 0x80) return unzigzag(*in->next++);
    if (bytes_left(in) >= sizeof(uint64_t)) {
        uint64_t folded;
        const size_t size = varint_of_word(load_uint64(in->next), &folded);
        in->next += size;
        if (size) return unzigzag(folded);
    }
    return bytes_zigzag(in);
}

uint64_t avro_block_count(ByteReader *in)
{
    const int64_t count = take_long(in);
    if (count >= 0) return (uint64_t)count;
    take_long(in); /* The size of the block. */
    return 0 - (uint64_t)count;
}

static Status next_items(const AvroType *list, ByteReader *in, uint64_t *count, Error *error)
{
    *count = avro_block_count(in);
    if (*count <= bytes_left(in) || list->children[0]->takes_no_bytes) return STATUS_OK;
    return DAMAGED(error, "an array or a map is longer than its data");
}

static Status bad_position(const AvroType *avro, Error *error)
{
    return DAMAGED(error, "a value is not among the %u of its %s", avro->count,
                   avro->kind == AVRO_ENUM ? "enum" : "union");
}

static Status skip_nested(const AvroType *avro, ByteReader *in, Error *error);

static ALWAYS_INLINE Status skip_value(const AvroType *avro, ByteReader *in, Error *error)
{
    if (avro->kind == AVRO_UNION) {
        const uint64_t branch = (uint64_t)take_long(in);
        if (branch >= avro->count) return bad_position(avro, error);
        avro = avro->children[branch];
    }
    switch (avro->kind) {
    case AVRO_NULL:
        return STATUS_OK;
    case AVRO_INT:
    case AVRO_LONG:
    case AVRO_ENUM:
        take_long(in);
        return STATUS_OK;
    case AVRO_BOOLEAN:
        bytes_take(in, 1);
        return STATUS_OK;
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        bytes_take(in, type_width(avro->type));
        return STATUS_OK;
    case AVRO_FIXED:
        bytes_take(in, avro->count);
        return STATUS_OK;
    case AVRO_BYTES:
    case AVRO_STRING:
        bytes_take(in, (uint64_t)take_long(in));
        return STATUS_OK;
    default:
        return avro->takes_no_bytes ? STATUS_OK : skip_nested(avro, in, error);
    }
}

static Status skip_children(const AvroType *avro, ByteReader *in, Error *error)
{
    for (uint32_t i = 0; i < avro->count; i++) {
        TRY(skip_value(avro->children[i], in, error));
    }
    return STATUS_OK;
}

static Status skip_nested(const AvroType *avro, ByteReader *in, Error *error)
{
    if (avro->kind == AVRO_RECORD) return skip_children(avro, in, error);
    for (;;) {
        uint64_t count;
        TRY(next_items(avro, in, &count, error));
        if (count == 0) return STATUS_OK;
        for (; count > 0 && !avro->children[0]->takes_no_bytes; count--) {
            TRY(skip_children(avro, in, error));
        }
    }
}

static ALWAYS_INLINE Status append(Builder *out, const void *value, size_t width, Error *error)
{
    if (out->vector.count == out->capacity) return builder_append_value(out, value, error);
    memcpy((char *)out->vector.values + out->vector.count++ * width, value, width);
    return STATUS_OK;
}

static ALWAYS_INLINE Status append_bytes(Builder *out, Text text, Error *error)
{
    const String view = string_view(text.data, text.length);
    return append(out, &view, sizeof view, error);
}

static ALWAYS_INLINE void take_plain(ByteReader *in, void *value, size_t width)
{
    const uint8_t *bytes = bytes_take(in, width);
    if (bytes) memcpy(value, bytes, width);
}

static Status read_decimal(const AvroType *avro, ByteReader *in, Builder *out, Error *error)
{
    const Text bytes =
        bytes_text(in, avro->kind == AVRO_FIXED ? avro->count : (uint64_t)take_long(in));
    Int128 value;
    if (!integer_from_big_endian(bytes, &value) || !decimal_fits(value, avro->type->precision)) {
        return value_out_of_range(avro->type, error);
    }
    if (avro->type->storage == STORAGE_INT128) return append(out, &value, sizeof value, error);
    return append(out, &(int64_t){(int64_t)value}, sizeof(int64_t), error);
}

static Status read_list(const AvroStep *step, ByteReader *in, Builder *out, Error *error);
static Status read_record(const AvroStep *step, ByteReader *in, Builder *out, Error *error);
static Status read_member(const AvroStep *step, ByteReader *in, Builder *out, Error *error);

static ALWAYS_INLINE Status read_value(const AvroStep *step, ByteReader *in, Builder *out,
                                       Error *error)
{
    if (step->action == READ_BRANCH) {
        const uint64_t branch = (uint64_t)take_long(in);
        if (branch >= step->avro->count) return bad_position(step->avro, error);
        step = &step->children[branch];
    }
    int64_t number = 0;
    float single = 0;
    switch (step->action) {
    case READ_BOOLEAN:
        return append(out, &(uint8_t){bytes_byte(in) == 1}, 1, error);
    case READ_INT32:
        number = take_long(in);
        if (number != (int32_t)number) return value_out_of_range(out->vector.type, error);
        return append(out, &(int32_t){(int32_t)number}, sizeof(int32_t), error);
    case READ_INT64:
        number = take_long(in);
        return append(out, &number, sizeof number, error);
    case READ_MILLIS:
        if (__builtin_mul_overflow(take_long(in), 1000, &number)) {
            return value_out_of_range(out->vector.type, error);
        }
        return append(out, &number, sizeof number, error);
    case READ_FLOAT:
        take_plain(in, &single, sizeof single);
        return append(out, &single, sizeof single, error);
    case READ_FLOAT_AS_DOUBLE:
        take_plain(in, &single, sizeof single);
        return append(out, &(double){single}, sizeof(double), error);
    case READ_DOUBLE:
        take_plain(in, &number, sizeof number);
        return append(out, &number, sizeof number, error);
    case READ_BYTES:
        return append_bytes(out, bytes_text(in, (uint64_t)take_long(in)), error);
    case READ_FIXED:
        return append_bytes(out, bytes_text(in, step->avro->count), error);
    case READ_DECIMAL:
        return read_decimal(step->avro, in, out, error);
    case READ_SYMBOL:
        number = take_long(in);
        if ((uint64_t)number >= step->avro->count) return bad_position(step->avro, error);
        return append(out, &step->avro->symbols[number], sizeof(String), error);
    case READ_LIST:
        return read_list(step, in, out, error);
    case READ_RECORD:
        return read_record(step, in, out, error);
    case READ_MEMBER:
        return read_member(step, in, out, error);
    default:
        return builder_append_null(out, error);
    }
}

/* The fields of a record, an element of an array, or an entry of a map. */
static Status read_children(const AvroStep *step, ByteReader *in, Builder *out, Error *error)
{
    Builder *const *fields = out->children;
    for (const AvroStep *child = step->children, *end = child + step->avro->count; child < end;
         child++) {
        TRY(child->action == READ_NOTHING ? skip_value(child->avro, in, error)
                                          : read_value(child, in, fields[child->field], error));
    }
    return STATUS_OK;
}

static Status read_list(const AvroStep *step, ByteReader *in, Builder *out, Error *error)
{
    for (;;) {
        uint64_t count;
        TRY(next_items(step->avro, in, &count, error));
        if (count == 0) return builder_close_row(out, error);
        if (step->avro->children[0]->takes_no_bytes &&
            count + out->children[0]->vector.count > MAX_EMPTY_ELEMENTS) {
            return FAIL(error, ERROR_LIMIT_EXCEEDED, "arrays hold more than %d empty values",
                        MAX_EMPTY_ELEMENTS);
        }
        for (; count > 0 && !in->failed; count--) {
            TRY(read_children(step, in, out, error));
        }
    }
}

static Status read_record(const AvroStep *step, ByteReader *in, Builder *out, Error *error)
{
    TRY(read_children(step, in, out, error));
    for (uint32_t i = 0; i < step->absent.count; i++) {
        TRY(builder_append_null(out->children[step->absent.items[i]], error));
    }
    return append(out, "", 0, error);
}

static Status read_member(const AvroStep *step, ByteReader *in, Builder *out, Error *error)
{
    const uint64_t branch = (uint64_t)take_long(in);
    if (branch >= step->avro->count) return bad_position(step->avro, error);
    const AvroStep *member = &step->children[branch];
    if (member->avro->kind == AVRO_NULL) return builder_append_null(out, error);
    const bool is_wanted = member->action != READ_NOTHING;
    TRY(is_wanted ? read_value(member, in, out->children[member->field], error)
                  : skip_value(member->avro, in, error));
    for (uint32_t i = 0; i < out->vector.type->field_count; i++) {
        if (!is_wanted || i != member->field) TRY(builder_append_null(out->children[i], error));
    }
    return builder_close_row(out, error);
}

Status avro_decode(const AvroPlan *plan, ByteReader *in, uint32_t count, Builder *out, Error *error)
{
    for (uint32_t row = 0; row < count; row++) {
        TRY(read_value(plan->root, in, out, error));
        if (in->failed) return DAMAGED(error, "a value runs past the end of its data");
    }
    return STATUS_OK;
}

static Status finish_value(const AvroPlan *plan, Builder *builder, const Type *wanted, Error *error)
{
    Vector *vector = &builder->vector;
    for (uint32_t i = 0; i < wanted->field_count; i++) {
        TRY(finish_value(plan, builder->children[i], wanted->fields[i].type, error));
    }
    if (plan->is_julian && (vector->type->id == TYPE_DATE || vector->type->id == TYPE_TIMESTAMP)) {
        TRY(values_rebase(vector, plan->julian_zone, error));
    }
    return vector_widen(vector, wanted, builder->arena, error);
}

Status avro_finish(const AvroPlan *plan, Builder *builder, Error *error)
{
    return finish_value(plan, builder, plan->wanted, error);
}
