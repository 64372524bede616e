/* A block is its vectors as they lie in memory, each after a header, and with the bytes of long
 * strings after their views. Only this process reads it, so a header holds the type's address. */
#include "exec/spill.h"

#include "column/builder.h"

enum { FINISHING_FACTOR = 3, ALIGNMENT = 16 };

/* An eighth stays free for what streams past: pages being read, and row groups being encoded. */
static size_t free_memory(const Memory *memory)
{
    if (memory->limit == 0) return SIZE_MAX;
    const size_t usable = memory->limit - memory->limit / 8;
    return usable - MIN(atomic_load_explicit(&memory->used, memory_order_relaxed), usable);
}

/* Spilling less than this would free nothing that matters. */
static size_t least_to_hold(const Memory *memory)
{
    return memory->limit / 64;
}

bool memory_is_short(const Execution *execution, size_t held)
{
    const Memory *memory = execution->runtime->memory;
    return held > MAX(free_memory(memory) / FINISHING_FACTOR, least_to_hold(memory));
}

size_t memory_allowance(const Execution *execution)
{
    const Memory *memory = execution->runtime->memory;
    return MAX(free_memory(memory) / (1 + FINISHING_FACTOR), least_to_hold(memory));
}

typedef struct {
    _Alignas(ALIGNMENT) const Type *type;
    uint32_t count;
    uint32_t has_nulls;
} Header;

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void pad(Buffer *out)
{
    static const char zeros[ALIGNMENT];
    buffer_append(out, zeros, aligned(out->length) - out->length);
}

static void append_vector(const Vector *vector, Buffer *out)
{
    const Type *type = vector->type;
    buffer_append(out, &(Header){type, vector->count, vector->nulls != NULL}, sizeof(Header));
    if (vector->nulls) buffer_append(out, vector->nulls, vector->count);
    pad(out);
    buffer_append(out, vector->values, vector->count * type_width(type));
    const String *strings = vector->values;
    for (uint32_t row = 0; type->storage == STORAGE_STRING && row < vector->count; row++) {
        if (strings[row].length > STRING_INLINE_LENGTH)
            buffer_append(out, strings[row].pointer, strings[row].length);
    }
    pad(out);
    for (uint32_t i = 0; i < type->field_count; i++) {
        append_vector(vector->children[i], out);
    }
}

Status spill_write(ScratchFile *file, const Batch *batch, Arena *scratch, SpillBlock *out,
                   Error *error)
{
    const ArenaMark mark = arena_mark(scratch);
    Buffer *bytes = buffer_create(scratch, error);
    NEED(bytes);
    for (uint32_t i = 0; i < batch->column_count; i++) {
        /* A copy leaves out the elements that no row has. */
        const Vector *column = batch->columns[i];
        NEED(column = (type_is_nested(column->type) ? vector_copy : vector_flatten)(column, scratch,
                                                                                    error));
        append_vector(column, bytes);
    }
    TRY(buffer_check(bytes, error));
    *out = (SpillBlock){0, bytes->length, batch->row_count, batch->column_count};
    TRY(scratch_file_append(file, buffer_text(bytes), &out->offset, error));
    arena_rewind(scratch, mark);
    return STATUS_OK;
}

static const Vector *take_vector(char **cursor, Arena *arena, Error *error)
{
    const Header *header = (const Header *)*cursor;
    const Type *type = header->type;
    Vector *vector = ARENA_NEW(arena, Vector, 1, error);
    const Vector **children = ARENA_ARRAY(arena, const Vector *, type->field_count, error);
    if (!vector || !children) return NULL;
    char *nulls = *cursor + sizeof *header;
    char *values = nulls + aligned(header->has_nulls ? header->count : 0);
    *vector = (Vector){
        type,    VECTOR_FLAT, header->count, values, header->has_nulls ? (uint8_t *)nulls : NULL,
        children};
    size_t size = vector->count * type_width(type);
    String *strings = vector->values;
    for (uint32_t row = 0; type->storage == STORAGE_STRING && row < vector->count; row++) {
        if (strings[row].length <= STRING_INLINE_LENGTH) continue;
        strings[row].pointer = values + size;
        size += strings[row].length;
    }
    *cursor = values + aligned(size);
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (!(children[i] = take_vector(cursor, arena, error))) return NULL;
    }
    return vector;
}

Status spill_read(const ScratchFile *file, SpillBlock block, Arena *arena, Batch *out, Error *error)
{
    *out = (Batch){block.row_count, block.column_count,
                   ARENA_ARRAY(arena, const Vector *, block.column_count, error)};
    char *cursor = arena_allocate(arena, block.size, error);
    NEED(out->columns && cursor);
    TRY(scratch_file_read(file, block.offset, block.size, cursor, error));
    for (uint32_t i = 0; i < block.column_count; i++) {
        NEED(out->columns[i] = take_vector(&cursor, arena, error));
    }
    return STATUS_OK;
}
