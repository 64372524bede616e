#include "delta/table_properties.h"

#include "column/value_text.h"
#include "delta/log_upkeep.h"

#include <ctype.h>

typedef enum { FLAG, INTEGER, DURATION, CHOICE, ANY_TEXT } ValueKind;

typedef struct {
    const char *key; /* One that ends in a dot stands for all that start so. */
    ValueKind kind;
    int64_t least;
    const char *choices; /* With ", " between them. */
} KnownProperty;

/* A property that turns a feature on is refused in features.c while silt lacks the feature. */
static const KnownProperty known_properties[] = {
    {"delta.appendOnly", FLAG},
    {"delta.autoOptimize", FLAG},
    {"delta.autoOptimize.autoCompact", CHOICE, .choices = "true, false, auto, legacy"},
    {"delta.autoOptimize.optimizeWrite", FLAG},
    {"delta.checkpoint.writeStatsAsJson", FLAG},
    {"delta.checkpoint.writeStatsAsStruct", FLAG},
    {"delta.checkpointInterval", INTEGER, .least = 1},
    {"delta.checkpointPolicy", CHOICE, .choices = "classic, v2"},
    {"delta.checkpointRetentionDuration", DURATION},
    {"delta.columnMapping.maxColumnId", INTEGER},
    {"delta.columnMapping.mode", CHOICE, .choices = "none, name, id"},
    {"delta.dataSkippingNumIndexedCols", INTEGER, .least = -1},
    {"delta.constraints.", ANY_TEXT},
    {"delta.dataSkippingStatsColumns", ANY_TEXT},
    {"delta.dataSkippingStringPrefixLength", INTEGER},
    {"delta.deletedFileRetentionDuration", DURATION},
    {"delta.enableChangeDataFeed", FLAG},
    {"delta.enableDeletionVectors", FLAG},
    {"delta.enableExpiredLogCleanup", FLAG},
    {"delta.enableIcebergCompatV1", FLAG},
    {"delta.enableIcebergCompatV2", FLAG},
    {"delta.enableInCommitTimestamps", FLAG},
    {"delta.enableRowTracking", FLAG},
    {"delta.enableTypeWidening", FLAG},
    {"delta.enableVariantShredding", FLAG},
    {"delta.feature.", CHOICE, .choices = "supported, enabled"},
    {"delta.inCommitTimestampEnablementTimestamp", ANY_TEXT},
    {"delta.inCommitTimestampEnablementVersion", ANY_TEXT},
    {"delta.isolationLevel", CHOICE, .choices = "Serializable, WriteSerializable"},
    {"delta.logRetentionDuration", DURATION},
    {"delta.minReaderVersion", INTEGER, .least = 1},
    {"delta.minWriterVersion", INTEGER, .least = 1},
    {"delta.parquet.compression.codec", CHOICE, .choices = "snappy, zstd, none, uncompressed"},
    {PROTECTED_VERSION_KEY, INTEGER},
    {"delta.rowTracking.materializedRowCommitVersionColumnName", ANY_TEXT},
    {"delta.rowTracking.materializedRowIdColumnName", ANY_TEXT},
    {"delta.rowTrackingSuspended", FLAG},
    {"delta.setTransactionRetentionDuration", DURATION},
    {"delta.targetFileSize", ANY_TEXT},
    {"delta.tuneFileSizesForRewrites", FLAG},
};

static bool parse_flag(const char *text, bool *out)
{
    *out = name_equal(text, "true");
    return *out || name_equal(text, "false");
}

/* Moves over the spaces before a word, and over the word. */
static Text take_word(const char **text)
{
    *text += strspn(*text, " ");
    const Text word = {*text, strcspn(*text, " ")};
    *text += word.length;
    return word;
}

/* "interval 1 week 2 days", with or without the first word. Months and years have no length. */
static bool parse_duration(const char *text, int64_t *millis)
{
    static const struct {
        const char *name;
        int64_t millis;
    } units[] = {{"week", 604800000}, {"day", 86400000}, {"hour", 3600000},
                 {"minute", 60000},   {"second", 1000},  {"millisecond", 1}};

    Text number = take_word(&text);
    if (text_equal_folded(number, text_of("interval"))) number = take_word(&text);
    *millis = 0;
    do {
        Text unit = take_word(&text);
        if (unit.length && tolower((uint8_t)unit.data[unit.length - 1]) == 's') unit.length--;
        size_t i = 0;
        while (i < COUNT_OF(units) && !text_equal_folded(unit, text_of(units[i].name))) {
            i++;
        }
        int64_t amount;
        if (i == COUNT_OF(units) || !parse_integer(number, &amount) || amount < 0 ||
            __builtin_mul_overflow(amount, units[i].millis, &amount) ||
            __builtin_add_overflow(*millis, amount, millis)) {
            return false;
        }
        number = take_word(&text);
    } while (number.length);
    return true;
}

static bool is_choice(const char *choices, const char *value)
{
    for (Text choice = take_word(&choices); choice.length; choice = take_word(&choices)) {
        choice.length -= text_ends_with(choice, ",");
        if (text_equal_folded(choice, text_of(value))) return true;
    }
    return false;
}

static Status check_value(const KnownProperty *known, Property property, Error *error)
{
    const ErrorClass error_class = ERROR_DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED;
    bool flag;
    int64_t number;
    if (known->kind == FLAG && !parse_flag(property.value, &flag)) {
        return FAIL(error, error_class, "%s must be true or false, not '%s'", property.key,
                    property.value);
    }
    if (known->kind == INTEGER && (!parse_integer(text_of(property.value), &number) ||
                                   number < known->least || number > INT32_MAX)) {
        return FAIL(error, error_class, "%s must be an integer of at least %d, not '%s'",
                    property.key, (int)known->least, property.value);
    }
    if (known->kind == DURATION && !parse_duration(property.value, &number)) {
        return FAIL(error, error_class, "%s must be a duration like 'interval 7 days', not '%s'",
                    property.key, property.value);
    }
    if (known->kind == CHOICE && !is_choice(known->choices, property.value)) {
        return FAIL(error, error_class, "silt does not support %s = '%s'; it takes: %s",
                    property.key, property.value, known->choices);
    }
    return STATUS_OK;
}

static bool starts_with_folded(const char *key, const char *prefix)
{
    const size_t length = strlen(prefix);
    return strlen(key) >= length && text_equal_folded((Text){key, length}, text_of(prefix));
}

static Status check_property(Property *property, Arena *arena, Error *error)
{
    NearestName nearest = {.wanted = property->key};
    for (size_t i = 0; i < COUNT_OF(known_properties); i++) {
        const KnownProperty *known = &known_properties[i];
        nearest_name_offer(&nearest, known->key);
        if (name_equal(property->key, known->key)) {
            property->key = known->key;
        } else if (text_ends_with(text_of(known->key), ".") &&
                   starts_with_folded(property->key, known->key)) {
            const char *rest = property->key + strlen(known->key);
            NEED(property->key = arena_printf(arena, error, "%s%s", known->key, rest));
        } else {
            continue;
        }
        return check_value(known, *property, error);
    }
    error_set(error, ERROR_DELTA_UNKNOWN_CONFIGURATION,
              "the table property %s is unknown or not supported", property->key);
    nearest_name_hint(&nearest, error);
    return STATUS_FAILED;
}

Status table_properties_check(const Properties *wanted, const Properties *current, Arena *arena,
                              Properties *out, Error *error)
{
    *out = (Properties){0};
    for (uint32_t i = 0; i < wanted->count; i++) {
        Property property = wanted->items[i];
        const char *held = current ? properties_get(current, property.key) : NULL;
        const bool is_new = !held || strcmp(held, property.value) != 0;
        if (is_new && starts_with_folded(property.key, "delta.")) {
            TRY(check_property(&property, arena, error));
        }
        TRY(properties_set(out, property.key, property.value, arena, error));
    }
    return STATUS_OK;
}

bool table_property_is_internal(const char *key)
{
    return name_equal(key, "delta.columnMapping.maxColumnId") ||
           name_equal(key, PROTECTED_VERSION_KEY) ||
           starts_with_folded(key, "delta.inCommitTimestampEnablement") ||
           starts_with_folded(key, "delta.rowTracking.materialized");
}

const char *constraint_name(const char *key)
{
    return starts_with_folded(key, CONSTRAINT_PREFIX) ? key + strlen(CONSTRAINT_PREFIX) : NULL;
}

bool table_flag(const Metadata *metadata, const char *key, bool otherwise)
{
    const char *text = properties_get(&metadata->configuration, key);
    bool value;
    return text && parse_flag(text, &value) ? value : otherwise;
}

int64_t table_integer(const Metadata *metadata, const char *key, int64_t otherwise)
{
    const char *text = properties_get(&metadata->configuration, key);
    int64_t value;
    return text && parse_integer(text_of(text), &value) ? value : otherwise;
}

int64_t table_duration_millis(const Metadata *metadata, const char *key, int64_t otherwise)
{
    const char *text = properties_get(&metadata->configuration, key);
    int64_t value;
    return text && parse_duration(text, &value) ? value : otherwise;
}

int64_t checkpoint_interval(const Metadata *metadata)
{
    enum { DEFAULT_INTERVAL = 10 };
    return table_integer(metadata, "delta.checkpointInterval", DEFAULT_INTERVAL);
}
