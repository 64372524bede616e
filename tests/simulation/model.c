#include "model.h"

#include "client.h"

#include <inttypes.h>
#include <stdlib.h>

/* MERGE's keys lie below the ids that the others give. */
enum { PART_COUNT = 3, KEY_COUNT = 4, MODULUS = 1000003 };

ModelOperation operation_draw(int number)
{
    const OperationKind kind =
        draw(4) ? (OperationKind)draw(OPERATION_KIND_COUNT) : OPERATION_APPEND;
    const int part = (int)draw(PART_COUNT), other_part = (int)draw(PART_COUNT);
    return (ModelOperation){kind, number, part, other_part, (int)draw(KEY_COUNT)};
}

static int new_id(const ModelOperation *operation)
{
    return KEY_COUNT + 3 * operation->number;
}

static void spell_summary(const ModelOperation *operation, FILE *out)
{
    fprintf(out,
            "INSERT INTO t SELECT %d, %d, coalesce(sum(value), 0) %% %d FROM t WHERE part = %d;",
            new_id(operation), operation->part, MODULUS, operation->other_part);
}

static void spell_delete(const ModelOperation *operation, FILE *out)
{
    fprintf(out, "DELETE FROM t WHERE part = %d AND id %% 2 = %d;", operation->other_part,
            operation->key % 2);
}

void operation_spell(const ModelOperation *operation, FILE *out)
{
    const int id = new_id(operation), part = operation->part, number = operation->number;
    switch (operation->kind) {
    case OPERATION_APPEND:
        fprintf(out, "INSERT INTO t VALUES (%d, %d, 1), (%d, %d, 2), (%d, %d, 3)", id, part, id + 1,
                part, id + 2, operation->other_part);
        break;
    case OPERATION_UPDATE:
        fprintf(out, "UPDATE t SET value = (3 * value + %d) %% %d WHERE part = %d", number, MODULUS,
                part);
        break;
    case OPERATION_DELETE:
        spell_delete(operation, out);
        break;
    case OPERATION_SUMMARIZE:
        spell_summary(operation, out);
        break;
    case OPERATION_MERGE:
        fprintf(out,
                "MERGE INTO t USING (SELECT %d AS id, %d AS part, %d AS value) AS s ON t.id = s.id "
                "WHEN MATCHED THEN UPDATE SET value = t.value + s.value "
                "WHEN NOT MATCHED THEN INSERT *",
                operation->key, part, number);
        break;
    case OPERATION_REPLACE:
        fprintf(out, "INSERT INTO t REPLACE WHERE part = %d VALUES (%d, %d, 4)", part, id, part);
        break;
    case OPERATION_BLOCK:
        fputs("BEGIN;", out);
        spell_summary(operation, out);
        spell_delete(operation, out);
        fputs("COMMIT", out);
        break;
    case OPERATION_OPTIMIZE:
        fputs(operation->key ? "OPTIMIZE t" : "OPTIMIZE t ZORDER BY (id)", out);
        break;
    case OPERATION_CHECKPOINT:
        fputs("CHECKPOINT t", out);
        break;
    case OPERATION_VACUUM:
        fputs(operation->key ? "VACUUM t" : "VACUUM t LITE", out);
        break;
    default:
        fputs("SELECT * FROM t", out);
        break;
    }
}

static void add_row(Model *model, ModelRow row)
{
    if (model->count == MOST_ROWS) abort();
    model->rows[model->count++] = row;
}

/* `parity` is that of the ids that go, or -1 for all. */
static void delete_rows(Model *model, int part, int parity)
{
    int kept = 0;
    for (int i = 0; i < model->count; i++) {
        const ModelRow row = model->rows[i];
        if (row.part != part || (parity >= 0 && row.id % 2 != parity)) model->rows[kept++] = row;
    }
    model->count = kept;
}

static void summarize(Model *model, const ModelOperation *operation)
{
    int64_t sum = 0;
    for (int i = 0; i < model->count; i++) {
        if (model->rows[i].part == operation->other_part) sum += model->rows[i].value;
    }
    add_row(model, (ModelRow){new_id(operation), operation->part, sum % MODULUS});
}

static void merge(Model *model, const ModelOperation *operation)
{
    for (ModelRow *row = model->rows; row < model->rows + model->count; row++) {
        if (row->id != operation->key) continue;
        row->value += operation->number;
        return;
    }
    add_row(model, (ModelRow){operation->key, operation->part, operation->number});
}

static void change_rows(Model *model, const ModelOperation *operation, int64_t version)
{
    const OperationKind kind = operation->kind;
    const int id = new_id(operation), part = operation->part;
    for (int i = 0; kind == OPERATION_APPEND && i < 3; i++) {
        add_row(model, (ModelRow){id + i, i < 2 ? part : operation->other_part, i + 1, version});
    }
    for (int i = 0; kind == OPERATION_UPDATE && i < model->count; i++) {
        ModelRow *row = &model->rows[i];
        if (row->part == part)
            *row = (ModelRow){row->id, part, (3 * row->value + operation->number) % MODULUS};
    }
    if (kind == OPERATION_SUMMARIZE || kind == OPERATION_BLOCK) summarize(model, operation);
    if (kind == OPERATION_DELETE || kind == OPERATION_BLOCK)
        delete_rows(model, operation->other_part, operation->key % 2);
    if (kind == OPERATION_MERGE) merge(model, operation);
    if (kind == OPERATION_REPLACE) {
        delete_rows(model, part, -1);
        add_row(model, (ModelRow){id, part, 4});
    }
}

void model_apply(Model *model, const ModelOperation *operation, int64_t version,
                 int64_t seen_version)
{
    const Model before = *model;
    model->count = 0;
    for (int i = 0; i < before.count; i++) {
        if (before.rows[i].appended_at <= seen_version) add_row(model, before.rows[i]);
    }
    change_rows(model, operation, version);
    for (int i = 0; i < before.count; i++) {
        if (before.rows[i].appended_at > seen_version) add_row(model, before.rows[i]);
    }
}

uint64_t model_digest(const Model *model)
{
    uint64_t digest = 0;
    for (const ModelRow *row = model->rows; row < model->rows + model->count; row++) {
        char text[64];
        snprintf(text, sizeof text, "%d|%d|%" PRId64 "|", row->id, row->part, row->value);
        digest += digest_of_row(text);
    }
    return digest;
}
