/* shredder.c: works down the type a whole batch at a time. Each step refines the definition levels
 * of the entries, and a list multiplies them. */
#include "format/parquet/shredder.h"

#include "column/value_text.h"

/* The entries that reach a node. Those below `level` ended at a NULL or an empty list above it. */
typedef struct {
    uint32_t count;
    uint8_t level;
    const uint8_t *definitions; /* Absent if all are at `level`. */
    const uint8_t *repetitions; /* Absent outside of lists. */
    const uint32_t *rows;       /* In the node's flat vector. Absent for those from `start` on. */
    uint32_t start;
    uint32_t live_count; /* How many are at `level`. */
} Descent;

static uint32_t row_of(const Descent *descent, uint32_t entry)
{
    return descent->rows ? descent->rows[entry] : descent->start + entry;
}

static bool is_live(const Descent *descent, uint32_t entry)
{
    return !descent->definitions || descent->definitions[entry] == descent->level;
}

/* Ends the entries at which `vector` is NULL, and raises the others to the node's level. */
static Status pass_nulls(const Shredder *shredder, const Field *field, const SchemaNode *node,
                         const Vector *vector, Descent *descent, Error *error)
{
    const Descent above = *descent;
    const uint8_t *nulls = vector->nulls;
    if (nulls && !above.rows && !memchr(nulls + above.start, 1, above.count)) nulls = NULL;
    descent->level = node->defined_level;
    if (!nulls && (!above.definitions || above.level == descent->level)) return STATUS_OK;

    uint8_t *definitions = arena_allocate(shredder->context->scratch, above.count, error);
    NEED(descent->definitions = definitions);
    const uint8_t rise = descent->level - above.level;
    uint32_t live_count = 0;
    for (uint32_t i = 0; i < above.count; i++) {
        const bool has_value = is_live(&above, i) && !(nulls && nulls[row_of(&above, i)]);
        definitions[i] =
            (above.definitions ? above.definitions[i] : above.level) + rise * has_value;
        live_count += has_value;
    }
    descent->live_count = live_count;
    if (live_count == above.count) descent->definitions = NULL;
    if (rise > 0 || live_count == above.live_count) return STATUS_OK;
    return FAIL(error, ERROR_NOT_NULL_ASSERT_VIOLATION, "`%s` may not be NULL", field->name);
}

static const String *spell_intervals(const Vector *vector, Arena *scratch, Error *error)
{
    String *strings = ARENA_ARRAY(scratch, String, vector->count, error);
    Buffer *text = strings ? buffer_create(scratch, error) : NULL;
    if (!text) return NULL;
    for (uint32_t row = 0; row < vector->count; row++) {
        text->length = 0;
        format_value(vector, row, NULL, text);
        TRY_OR_NULL(buffer_check(text, error));
        TRY_OR_NULL(string_copy(buffer_text(text), scratch, &strings[row], error));
    }
    return strings;
}

/* The values of the live entries, in their working storage. */
static const void *collect_values(const EncoderContext *context, const Vector *vector,
                                  const Descent *descent, Error *error)
{
    Arena *scratch = context->scratch;
    const Type *type = vector->type;
    const uint32_t count = descent->live_count;
    const uint32_t *rows = descent->rows;
    if (descent->definitions) {
        uint32_t *live = ARENA_ARRAY(scratch, uint32_t, count + 1, error);
        if (!live) return NULL;
        for (uint32_t i = 0, found = 0; i < descent->count; i++) {
            live[found] = row_of(descent, i);
            found += descent->definitions[i] == descent->level;
        }
        rows = live;
    }
    void *values = (char *)vector->values + descent->start * type_width(type);
    if (rows) {
        values = arena_allocate(scratch, count * type_width(type), error);
        if (!values) return NULL;
        gather_values(values, vector->values, type_width(type), rows, count);
    }
    if (type_is_any_interval(type)) {
        return spell_intervals(&(Vector){type, .count = count, .values = values}, scratch, error);
    }
    if (type->storage == working_storage(type)) return values;
    int64_t *wide = ARENA_ARRAY(scratch, int64_t, count, error);
    if (wide) context->kernels->widen(values, type->storage, count, wide);
    return wide;
}

static Status add_leaf(Shredder *shredder, const SchemaNode *leaf, const Vector *vector,
                       const Descent *descent, Error *error)
{
    ChunkEncoder **encoder = &shredder->encoders[leaf->first_leaf - shredder->node->first_leaf];
    if (!*encoder) NEED(*encoder = chunk_encoder_create(shredder->context, leaf, error));
    const LeafEntries entries = {descent->count, descent->definitions, descent->repetitions,
                                 descent->live_count,
                                 collect_values(shredder->context, vector, descent, error)};
    NEED(entries.values);
    return chunk_encoder_add(*encoder, &entries, error);
}

/* Gives a list an entry for each element, or one if it has none. */
static Status enter_lists(const SchemaNode *node, const Span *spans, Descent *descent,
                          Arena *scratch, Error *error)
{
    const Descent above = *descent;
    uint64_t total = 0;
    for (uint32_t i = 0; i < above.count; i++) {
        total += is_live(&above, i) ? MAX(spans[row_of(&above, i)].length, 1) : 1;
    }
    if (total > INT32_MAX / 2) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "more than %d values in one batch", INT32_MAX / 2);
    }
    uint8_t *definitions = arena_allocate(scratch, total, error);
    uint8_t *repetitions = arena_allocate(scratch, total, error);
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, total, error);
    NEED(definitions && repetitions && rows);
    *descent = (Descent){(uint32_t)total, above.level + 1, definitions, repetitions, rows};
    memset(definitions, descent->level, total);
    memset(repetitions, node->repetition_level + 1, total);

    for (uint32_t i = 0, entry = 0; i < above.count; i++) {
        const Span span = is_live(&above, i) ? spans[row_of(&above, i)] : (Span){0, 0};
        repetitions[entry] = above.repetitions ? above.repetitions[i] : 0;
        if (span.length == 0) {
            definitions[entry] = above.definitions ? above.definitions[i] : above.level;
            rows[entry++] = 0;
        }
        for (uint32_t element = 0; element < span.length; element++) {
            rows[entry++] = span.offset + element;
        }
        descent->live_count += span.length;
    }
    return STATUS_OK;
}

static Status shred(Shredder *shredder, const Field *field, const SchemaNode *node,
                    const Vector *vector, Descent descent, Error *error)
{
    TRY(pass_nulls(shredder, field, node, vector, &descent, error));
    if (schema_node_is_leaf(node)) return add_leaf(shredder, node, vector, &descent, error);

    shredder->extremes[node->number].null_count += descent.count - descent.live_count;
    if (field->type->storage == STORAGE_LIST) {
        TRY(enter_lists(node, vector->values, &descent, shredder->context->scratch, error));
    }
    for (uint32_t i = 0; i < node->child_count; i++) {
        TRY(shred(shredder, &field->type->fields[i], &node->children[i], vector->children[i],
                  descent, error));
    }
    return STATUS_OK;
}

Status shredder_add(Shredder *shredder, const Vector *vector, uint32_t count, Error *error)
{
    static const uint32_t first_row[BATCH_ROWS] = {0};
    EncoderContext *context = shredder->context;
    if (!shredder->encoders) {
        const uint32_t leaf_count = shredder->node->leaf_count;
        NEED(shredder->encoders = ARENA_NEW(context->work, ChunkEncoder *, leaf_count, error));
    }
    const Vector *flat = vector->form == VECTOR_FLAT ? vector : vector->base;
    const ArenaMark mark = arena_mark(context->scratch);
    for (uint32_t start = 0; start < count; start += BATCH_ROWS) {
        Descent descent = {.count = MIN(count - start, BATCH_ROWS)};
        descent.live_count = descent.count;
        if (vector->form == VECTOR_FLAT) {
            descent.start = start;
        } else {
            descent.rows = vector->form == VECTOR_CONSTANT ? first_row : vector->indices + start;
        }
        TRY(shred(shredder, shredder->field, shredder->node, flat, descent, error));
        arena_rewind(context->scratch, mark);
    }
    return STATUS_OK;
}

static Status finish_leaves(Shredder *shredder, const SchemaNode *node, EncodedChunk *chunks,
                            Error *error)
{
    for (uint32_t i = 0; i < node->child_count; i++) {
        TRY(finish_leaves(shredder, &node->children[i], chunks, error));
    }
    if (!schema_node_is_leaf(node)) return STATUS_OK;
    return chunk_encoder_finish(shredder->encoders[node->first_leaf - shredder->node->first_leaf],
                                &shredder->extremes[node->number], &chunks[node->first_leaf],
                                error);
}

Status shredder_finish(Shredder *shredder, EncodedChunk *chunks, Error *error)
{
    return finish_leaves(shredder, shredder->node, chunks, error);
}
