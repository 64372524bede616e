#include "command/settings.h"

#include "base/calendar.h"
#include "base/kernels.h"
#include "base/time_zone.h"
#include "cloud/disk_cache.h"
#include "cloud/http.h"
#include "cloud/router.h"
#include "column/value_text.h"
#include "delta/transaction.h"
#include "format/parquet/writer.h"
#include "store/path.h"

#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_THREADS = 1024 };

/* Each takes the new value, or NULL for the default. */
typedef Status Apply(Session *session, const char *value, Error *error);

static Status read_number(const char *value, int64_t least, int64_t most, int64_t *out,
                          Error *error)
{
    if (!value || (parse_integer(text_of(value), out) && *out >= least && *out <= most))
        return STATUS_OK;
    return FAIL(error, ERROR_INVALID_CONF_VALUE, "'%s' is not a whole number from %d to %d", value,
                (int)least, (int)most);
}

static Status set_warehouse(Session *session, const char *value, Error *error)
{
    if (!value) value = getenv("SILT_WAREHOUSE");
    const char *path = path_resolve(value && *value ? value : "warehouse", &session->arena, error);
    NEED(path);
    session->environment.catalog.warehouse = path;
    return STATUS_OK;
}

static Status set_threads(Session *session, const char *value, Error *error)
{
    cpu_set_t allowed;
    int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    TRY(read_number(value, 1, MOST_THREADS, &count, error));
    arena_release(&session->pool_arena);
    NEED(session->runtime.pool = thread_pool_create((uint32_t)count, &session->pool_arena, error));
    return STATUS_OK;
}

/* In a container, the limit of its control group, in either version of those. */
static uint64_t machine_memory(void)
{
    static const char *const paths[] = {"/sys/fs/cgroup/memory.max",
                                        "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    uint64_t size = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        FILE *file = fopen(paths[i], "re");
        if (!file) continue;
        char line[32];
        const uint64_t limit = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
        if (limit) size = MIN(size, limit);
        fclose(file);
    }
    return size;
}

static Status set_memory_limit(Session *session, const char *value, Error *error)
{
    uint64_t size = machine_memory() / 5 * 4;
    if (value && (!parse_byte_size(text_of(value), &size) || size < 1 << 20)) {
        return FAIL(error, ERROR_INVALID_CONF_VALUE,
                    "'%s' is not a size of 1MB or more, such as 2GB", value);
    }
    session->memory.limit = size;
    return STATUS_OK;
}

static Status set_batch_rows(Session *session, const char *value, Error *error)
{
    int64_t count = BATCH_ROWS;
    TRY(read_number(value, 1, BATCH_ROWS, &count, error));
    session->runtime.batch_rows = (uint32_t)count;
    return STATUS_OK;
}

static Status set_kernels(Session *session, const char *value, Error *error)
{
    session->runtime.use_avx2 = PROCESSOR_HAS_AVX2() && !(value && name_equal(value, "portable"));
    return STATUS_OK;
}

static Status set_time_zone(Session *session, const char *value, Error *error)
{
    const TimeZone *zone = NULL;
    if (value) TRY(time_zone_load(value, &session->arena, &zone, error));
    session->runtime.time_zone = zone;
    return STATUS_OK;
}

static Status set_user_name(Session *session, const char *value, Error *error)
{
    char storage[4096];
    struct passwd entry;
    struct passwd *found = NULL;
    if (!value) getpwuid_r(geteuid(), &entry, storage, sizeof storage, &found);
    if (!value) value = found ? found->pw_name : "unknown";
    const char *name = arena_text(&session->arena, text_of(value), error);
    NEED(name);
    session->runtime.user_name = name;
    return STATUS_OK;
}

/* In Spark's spelling of a time: a whole number and a unit, by default milliseconds. */
static Status set_staleness_limit(Session *session, const char *value, Error *error)
{
    static const struct {
        const char *name;
        int64_t micros;
    } units[] = {{"", 1000},
                 {"us", 1},
                 {"ms", 1000},
                 {"s", MICROS_PER_SECOND},
                 {"m", MICROS_PER_MINUTE},
                 {"min", MICROS_PER_MINUTE},
                 {"h", MICROS_PER_HOUR},
                 {"d", MICROS_PER_DAY}};
    if (!value) value = "0";
    const Text number = {value, strspn(value, "0123456789")};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        int64_t nanos;
        if (name_equal(value + number.length, units[i].name) && parse_integer(number, &nanos) &&
            !__builtin_mul_overflow(nanos, units[i].micros * 1000, &nanos)) {
            session->recent.limit_nanos = nanos;
            return STATUS_OK;
        }
    }
    return FAIL(error, ERROR_INVALID_CONF_VALUE, "'%s' is not a time such as 30s, 15m or 1h",
                value);
}

static Status fail_in_transaction(Error *error)
{
    return FAIL(error, ERROR_INVALID_TRANSACTION_STATE,
                "the transaction must end first, with COMMIT or ROLLBACK");
}

static Status set_autocommit(Session *session, const char *value, Error *error)
{
    const bool begins_blocks = value && strcmp(value, "false") == 0;
    if (begins_blocks != session->begins_blocks && (session->block || session->awaits_rollback))
        return fail_in_transaction(error);
    session->begins_blocks = begins_blocks;
    return STATUS_OK;
}

/* It cannot be undone, and outlasts RESET. An open transaction would have files to delete. */
static Status set_read_only(Session *session, const char *value, Error *error)
{
    if (!value) return STATUS_OK;
    if (strcmp(value, "false") == 0) return runtime_check_writable(&session->runtime, error);
    if (session->block) return fail_in_transaction(error);
    session->runtime.is_read_only = true;
    return STATUS_OK;
}

static Status check_codec(Session *session, const char *value, Error *error)
{
    ParquetCompression compression;
    return value ? parquet_compression_parse(value, &compression, error) : STATUS_OK;
}

static Status check_limit(Session *session, const char *value, Error *error)
{
    return read_number(value, -1, INT32_MAX, &(int64_t){0}, error);
}

static Status check_size(Session *session, const char *value, Error *error)
{
    if (!value || parse_byte_size(text_of(value), &(uint64_t){0})) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_CONF_VALUE, "'%s' is not a size such as 256mb", value);
}

static Status check_mounts(Session *session, const char *value, Error *error)
{
    return router_check_mounts(value, &session->arena, error);
}

static Status check_count(Session *session, const char *value, Error *error)
{
    return read_number(value, 0, INT32_MAX, &(int64_t){0}, error);
}

typedef struct {
    const char *name;

    /* The values that silt can honour, the default first and `|` between them; NULL for any. */
    const char *choices;
    Apply *apply;
} Setting;

static const Setting settings[] = {
    {"silt.warehouse", NULL, set_warehouse},
    {"silt.threads", NULL, set_threads},
    {"silt.memoryLimit", NULL, set_memory_limit},
    {"silt.spillDirectory"},
    {"silt.userName", NULL, set_user_name},
    {"silt.batchRows", NULL, set_batch_rows},
    {"silt.kernels", "auto|portable", set_kernels},
    {"silt.autocommit", "true|false", set_autocommit},
    {"silt.readOnly", "false|true", set_read_only},
    {"silt.optimizer", "true|false"},
    {STORE_TIMEOUT_SETTING, NULL, check_count},
    {STORE_RETRIES_SETTING, NULL, check_count},
    {MOUNTS_SETTING, NULL, check_mounts},
    {CACHE_FOLDER_SETTING},
    {CACHE_ENABLED_SETTING, "true|false"},
    {CACHE_SIZE_SETTING, NULL, check_size},
    {APPLICATION_ID_SETTING},
    {APPLICATION_VERSION_SETTING},
    {APPLICATION_RESET_SETTING, "false|true"},
    {USER_METADATA_SETTING},
    {"stalenessLimit", NULL, set_staleness_limit},
    {"session.timeZone", NULL, set_time_zone},
    {"parquet.compression.codec", NULL, check_codec},
    {"cteRecursionLevelLimit", NULL, check_limit},
    {"cteRecursionRowLimit", NULL, check_limit},
    {"retentionDurationCheck.enabled", "true|false"},
    {"optimize.maxFileSize", NULL, check_size},
    {"optimize.minFileSize", NULL, check_size},
    {"optimizeWrite.enabled", "false|true"},
    {"files.maxPartitionBytes", NULL, check_size},
    {"files.maxRecordsPerFile", NULL, check_count},
    {"autoCompact.enabled", "false|true|auto|legacy"},
    {"autoCompact.maxFileSize", NULL, check_size},
    {"autoCompact.minFileSize", NULL, check_size},
    {"autoCompact.minNumFiles", NULL, check_count},

    /* These would change results, so any other value is refused rather than ignored. */
    {"ansi.enabled", "true"},
    {"ansi.doubleQuotedIdentifiers", "false"},
    {"caseSensitive", "false"},
    {"storeAssignmentPolicy", "ansi"},
    {"timestampType", "timestamp_ltz"},
    {"decimalOperations.allowPrecisionLoss", "true"},
    {"parser.escapedStringLiterals", "false"},
    {"mapKeyDedupPolicy", "exception"},
    {"groupByOrdinal", "true"},
    {"orderByOrdinal", "true"},
    {"legacy.timeParserPolicy", "corrected"},
    {"sources.default", "delta"},
    {"sources.partitionOverwriteMode", "static|dynamic"},
    {"files.ignoreMissingFiles", "false"},
    {"files.ignoreCorruptFiles", "false"},
    {"parquet.mergeSchema", "false"},
    {"parquet.binaryAsString", "false"},
    {"schema.autoMerge.enabled", "false|true"},
};

const char *setting_short_name(const char *name)
{
    static const char *const prefixes[] = {"spark.databricks.delta.", "spark.sql.",
                                           "spark.hadoop."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(text_of(name), prefixes[i])) return name + strlen(prefixes[i]);
    }
    return name;
}

static const Setting *find_setting(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (name_equal(settings[i].name, setting_short_name(name))) return &settings[i];
    }
    return NULL;
}

/* Gives `*value` the spelling of its choice. */
static Status choose(const Setting *setting, Text *value, Error *error)
{
    for (const char *rest = setting->choices; *rest;) {
        const Text choice = {rest, strcspn(rest, "|")};
        rest += choice.length + (rest[choice.length] == '|');
        if (!text_equal_folded(choice, *value)) continue;
        *value = choice;
        return STATUS_OK;
    }
    if (!*setting->choices)
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "this setting is not supported");
    return FAIL(
        error, strchr(setting->choices, '|') ? ERROR_INVALID_CONF_VALUE : ERROR_UNSUPPORTED_FEATURE,
        "'%.*s' is not supported, only %s", TEXT_ARGUMENT(*value), setting->choices);
}

static Status change_setting(Session *session, const char *name, const char *value, Error *error)
{
    const Setting *setting = find_setting(name);
    const char *key = setting
                          ? setting->name
                          : arena_text(&session->arena, text_of(setting_short_name(name)), error);
    NEED(key);
    if (value) {
        Text text = text_of(value);
        if (setting && setting->choices) TRY(choose(setting, &text, error));
        NEED(value = arena_text(&session->arena, text, error));
    }
    if (setting && setting->apply) TRY(setting->apply(session, value, error));
    if (!value) {
        properties_remove(&session->runtime.settings, key);
        return STATUS_OK;
    }
    if (!setting && text_starts_with(text_of(key), "legacy.")) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "Spark's legacy behaviours are not supported");
    }
    if (!setting && !text_starts_with(text_of(key), DEFAULT_PROPERTY_PREFIX) &&
        !is_service_setting(key)) {
        runtime_warn(&session->runtime, "the setting %s has no effect in silt", name);
    }
    return properties_set(&session->runtime.settings, key, value, &session->arena, error);
}

Status session_set(Session *session, const char *name, const char *value, Error *error)
{
    /* Names may now lead elsewhere. */
    recent_forget(&session->recent);
    if (change_setting(session, name, value, error) == STATUS_OK &&
        router_note_setting(session->runtime.store, setting_short_name(name), error) == STATUS_OK)
        return STATUS_OK;
    error_prefix(error, "%s", name);
    return STATUS_FAILED;
}

Status settings_reset(Session *session, Error *error)
{
    session->runtime.settings.count = 0;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (settings[i].apply) TRY(settings[i].apply(session, NULL, error));
    }
    return STATUS_OK;
}

Text setting_value(const Session *session, const char *name)
{
    const char *value = runtime_setting(&session->runtime, setting_short_name(name));
    if (value) return text_of(value);
    const Setting *setting = find_setting(name);
    if (setting && setting->apply == set_read_only && session->runtime.is_read_only)
        return text_of("true");
    if (setting && setting->apply == set_time_zone) return text_of(time_zone_name(NULL));
    if (!setting || !setting->choices || !*setting->choices) return text_of("<undefined>");
    return (Text){setting->choices, strcspn(setting->choices, "|")};
}

/* Settings are checked when they are set. */
uint64_t size_setting(const Runtime *runtime, const char *name, uint64_t otherwise)
{
    const char *value = runtime_setting(runtime, name);
    uint64_t size;
    return value && parse_byte_size(text_of(value), &size) ? size : otherwise;
}
