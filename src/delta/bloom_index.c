#include "delta/bloom_index.h"

#include "column/value_text.h"
#include "delta/schema_edit.h"
#include "format/json/json.h"

#define KEY_PREFIX "delta.bloomFilter."

typedef enum { ENABLED, RATE, ITEM_COUNT, WORST_RATE, OPTION_COUNT } Option;

static const struct {
    const char *key;
    TypeId type;
    const char *fallback;
    const char *expected;
} known_options[OPTION_COUNT] = {
    [ENABLED] = {KEY_PREFIX "enabled", TYPE_BOOLEAN, "true", "true or false"},
    [RATE] = {KEY_PREFIX "fpp", TYPE_DOUBLE, "0.005", "above 0 and at most 1"},
    [ITEM_COUNT] = {KEY_PREFIX "numItems", TYPE_BIGINT, "1000000", "an integer above 0"},
    [WORST_RATE] = {KEY_PREFIX "maxExpectedFpp", TYPE_DOUBLE, "1.0", "from 0 to 1"},
};

typedef union {
    bool flag;
    double real;
    int64_t integer;
} OptionValue;

static const char *option_name(Option option)
{
    return known_options[option].key + strlen(KEY_PREFIX);
}

/* A NULL `text` stands for the default. */
static bool parse_option(Option option, const char *text, OptionValue *out)
{
    if (!text) text = known_options[option].fallback;
    if (!parse_value(text_of(text), type_of(known_options[option].type), NULL, out)) return false;
    if (option == ENABLED) return true;
    if (option == ITEM_COUNT) return out->integer > 0;
    return out->real <= 1 && (option == RATE ? out->real > 0 : out->real >= 0);
}

bool type_takes_bloom_index(const Type *type)
{
    return type_is_numeric(type) || type_is_timestamp(type) || type->id == TYPE_DATE ||
           type->storage == STORAGE_STRING;
}

BloomOptions bloom_index_of(const Field *column)
{
    if (!properties_get(&column->metadata, known_options[ENABLED].key) ||
        !type_takes_bloom_index(column->type)) {
        return (BloomOptions){0};
    }
    OptionValue values[OPTION_COUNT];
    for (Option option = 0; option < OPTION_COUNT; option++) {
        const char *text = properties_get(&column->metadata, known_options[option].key);
        if (!parse_option(option, text, &values[option])) return (BloomOptions){0};
    }
    return (BloomOptions){values[ENABLED].flag ? values[RATE].real : 0, values[WORST_RATE].real};
}

static Status check_is_known(const char *name, Error *error)
{
    for (Option option = 0; option < OPTION_COUNT; option++) {
        if (name_equal(name, option_name(option))) return STATUS_OK;
    }
    return FAIL(error, ERROR_DELTA_BLOOM_FILTER_INVALID_PARAMETER_VALUE,
                "`%s` is no option of a bloom filter index; fpp, numItems, maxExpectedFpp and "
                "enabled are",
                name);
}

Status bloom_index_set(Field *column, const Properties *options, Arena *arena, Error *error)
{
    for (uint32_t i = 0; i < options->count; i++) {
        TRY(check_is_known(options->items[i].key, error));
    }
    TRY(properties_detach(&column->metadata, arena, error));
    for (Option option = 0; option < OPTION_COUNT; option++) {
        const char *text = properties_get_folded(options, option_name(option));
        OptionValue value;
        if (!parse_option(option, text, &value)) {
            return FAIL(error, ERROR_DELTA_BLOOM_FILTER_INVALID_PARAMETER_VALUE,
                        "%s must be %s, not '%s'", option_name(option),
                        known_options[option].expected, text);
        }
        const Vector *vector =
            vector_of_value(type_of(known_options[option].type), &value, arena, error);
        NEED(vector);
        Buffer json = {.memory = arena->memory};
        json_write_value(&json, vector, 0, &(JsonStyle){0});
        TRY(properties_set(&column->metadata, known_options[option].key,
                           buffer_finish(&json, arena, error), arena, error));
    }
    return STATUS_OK;
}

Status bloom_index_remove(Field *column, Arena *arena, bool *existed, Error *error)
{
    *existed = properties_get(&column->metadata, known_options[ENABLED].key) != NULL;
    TRY(properties_detach(&column->metadata, arena, error));
    for (Option option = 0; option < OPTION_COUNT; option++) {
        properties_remove(&column->metadata, known_options[option].key);
    }
    return STATUS_OK;
}
