#include "expr/functions/outline.h"

#include "base/decimal.h"

enum { BIGINT_DIGITS = 20 };

static bool is_number(int id)
{
    return id >= TYPE_BIGINT && id <= TYPE_DECIMAL;
}

static bool is_moment(int id)
{
    return id >= TYPE_DATE && id <= TYPE_TIMESTAMP_NTZ;
}

static int common_id(int left, int right)
{
    const int lower = MIN(left, right), upper = MAX(left, right);
    if (lower == upper || lower == TYPE_VOID) return upper;
    if (is_number(lower) && is_number(upper)) {
        return lower == TYPE_BIGINT && upper == TYPE_DECIMAL ? TYPE_DECIMAL : TYPE_DOUBLE;
    }
    if (is_moment(lower) && is_moment(upper)) return lower == TYPE_TIMESTAMP ? lower : upper;
    return TYPE_VARIANT;
}

/* Gives whether the outline is then of that kind. */
static bool widen(Outline *outline, int id, int whole_digits, int scale)
{
    outline->id = common_id(outline->id, id);
    outline->whole_digits =
        MAX(outline->whole_digits, id == TYPE_BIGINT ? BIGINT_DIGITS : whole_digits);
    outline->scale = MAX(outline->scale, scale);
    if (outline->id == TYPE_DECIMAL &&
        outline->whole_digits + outline->scale > DECIMAL_MAX_PRECISION) {
        outline->id = TYPE_DOUBLE;
    }
    return outline->id == id;
}

/* Adds it if it is missing. An array's has no name. */
static Outline *find_member(Outline *outline, Text name, Arena *arena, Error *error)
{
    uint32_t low = 0, high = outline->members.count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        const int order = text_compare(outline->members.items[middle].name, name);
        if (order == 0) return &outline->members.items[middle];
        if (order < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!(name.data = arena_text(arena, name, error))) return NULL;
    TRY_OR_NULL(LIST_APPEND(arena, error, &outline->members, (Outline){0}));
    Outline *member = &outline->members.items[low];
    memmove(member + 1, member, (outline->members.count - 1 - low) * sizeof *member);
    *member = (Outline){.name = name};
    return member;
}

Status outline_merge(Outline *outline, const Outline *other, Arena *arena, Error *error)
{
    if (!widen(outline, other->id, other->whole_digits, other->scale)) return STATUS_OK;
    for (uint32_t i = 0; i < other->members.count; i++) {
        Outline *member = find_member(outline, other->members.items[i].name, arena, error);
        NEED(member);
        TRY(outline_merge(member, &other->members.items[i], arena, error));
    }
    return STATUS_OK;
}

Status outline_add_json(Outline *outline, const Json *json, Arena *arena, Error *error)
{
    static const TypeId ids[] = {
        [JSON_NULL] = TYPE_VOID,     [JSON_BOOLEAN] = TYPE_BOOLEAN, [JSON_NUMBER] = TYPE_DOUBLE,
        [JSON_STRING] = TYPE_STRING, [JSON_ARRAY] = TYPE_ARRAY,     [JSON_OBJECT] = TYPE_STRUCT};
    int id = json->text.length ? ids[json->kind] : TYPE_VOID, digits = 0;
    if (json_is_whole_number(json)) {
        id = json_as_integer(json, &(int64_t){0}) ? TYPE_BIGINT : TYPE_DECIMAL;
        digits = (int)MIN(json->text.length, (size_t)INT16_MAX) - (json->text.data[0] == '-');
    }
    if (!widen(outline, id, digits, 0)) return STATUS_OK;
    for (const Json *item = json->first; item; item = item->next) {
        Outline *member =
            find_member(outline, id == TYPE_ARRAY ? text_of("") : item->key, arena, error);
        NEED(member);
        TRY(outline_add_json(member, item, arena, error));
    }
    return STATUS_OK;
}

static Status add_item(Outline *outline, const VariantItem *item, const VariantKeys *keys,
                       Arena *arena, Error *error)
{
    if (item->kind < ITEM_UUID) {
        VariantScalar scalar;
        const Type *type = variant_scalar(item, &scalar)->type;
        widen(outline, (int)type->id, type->precision - type->scale, type->scale);
        return STATUS_OK;
    }
    const bool is_object = item->kind == ITEM_OBJECT;
    const int id = is_object ? TYPE_STRUCT : item->kind == ITEM_ARRAY ? TYPE_ARRAY : OUTLINE_UUID;
    if (!widen(outline, id, 0, 0)) return STATUS_OK;
    VariantItem child;
    for (uint32_t i = 0; i < item->count && variant_member(item, i, &child); i++) {
        const Text name = is_object ? variant_key(keys, variant_member_id(item, i)) : text_of("");
        Outline *member = find_member(outline, name, arena, error);
        NEED(member);
        TRY(add_item(member, &child, keys, arena, error));
    }
    return STATUS_OK;
}

Status outline_add_variant(Outline *outline, Variant variant, Arena *arena, Error *error)
{
    VariantKeys keys;
    VariantItem root;
    TRY(variant_open_root(variant, &keys, &root, error));
    return add_item(outline, &root, &keys, arena, error);
}

static void format_name(Text name, Buffer *out)
{
    bool is_plain = name.length && !(name.data[0] >= '0' && name.data[0] <= '9');
    for (size_t i = 0; i < name.length; i++) {
        const char byte = name.data[i], letter = (char)(byte | 0x20);
        is_plain &= byte == '_' || (byte >= '0' && byte <= '9') || (letter >= 'a' && letter <= 'z');
    }
    if (!is_plain) buffer_append_byte(out, '`');
    for (size_t i = 0; i < name.length; i++) {
        if (name.data[i] == '`') buffer_append_byte(out, '`');
        buffer_append_byte(out, name.data[i]);
    }
    if (!is_plain) buffer_append_byte(out, '`');
}

/* Whether it has only objects without members at its ends, for which JSON gets no field. */
static bool is_hollow(const Outline *outline)
{
    if (outline->id != TYPE_STRUCT && outline->id != TYPE_ARRAY) return false;
    for (uint32_t i = 0; i < outline->members.count; i++) {
        if (!is_hollow(&outline->members.items[i])) return false;
    }
    return outline->id == TYPE_STRUCT || outline->members.count;
}

void outline_format(const Outline *outline, bool of_json, Buffer *out)
{
    static const char *const names[] = {
        [TYPE_VOID] = "VOID",       [TYPE_BOOLEAN] = "BOOLEAN",
        [TYPE_BIGINT] = "BIGINT",   [TYPE_FLOAT] = "FLOAT",
        [TYPE_DOUBLE] = "DOUBLE",   [TYPE_DATE] = "DATE",
        [TYPE_STRING] = "STRING",   [TYPE_TIMESTAMP] = "TIMESTAMP",
        [TYPE_BINARY] = "BINARY",   [TYPE_TIMESTAMP_NTZ] = "TIMESTAMP_NTZ",
        [TYPE_VARIANT] = "VARIANT", [OUTLINE_UUID] = "UUID"};
    const int id = outline->id;
    if (id == TYPE_DECIMAL) {
        buffer_printf(out, "DECIMAL(%d,%d)", outline->whole_digits + outline->scale,
                      outline->scale);
    } else if (id == TYPE_ARRAY) {
        buffer_print(out, "ARRAY<");
        outline_format(outline->members.count ? outline->members.items : &(Outline){0}, of_json,
                       out);
        buffer_append_byte(out, '>');
    } else if (id == TYPE_STRUCT) {
        buffer_print(out, of_json ? "STRUCT<" : "OBJECT<");
        for (uint32_t i = 0, written = 0; i < outline->members.count; i++) {
            const Outline *member = &outline->members.items[i];
            if (of_json && is_hollow(member)) continue;
            if (written++) buffer_print(out, ", ");
            format_name(member->name, out);
            buffer_print(out, ": ");
            outline_format(member, of_json, out);
        }
        buffer_append_byte(out, '>');
    } else {
        buffer_print(out,
                     names[of_json && (id == TYPE_VOID || id == TYPE_VARIANT) ? TYPE_STRING : id]);
    }
}
