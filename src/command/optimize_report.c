/* optimize_report.c: what OPTIMIZE tells of its work, in Spark's words. */
#include "command/optimize.h"

#include "base/system.h"
#include "command/change.h"
#include "command/cluster_keys.h"
#include "command/result.h"
#include "delta/json_values.h"
#include "delta/table_properties.h"

#include <stdlib.h>

#define SIZES "STRUCT<min: BIGINT, max: BIGINT, avg: DOUBLE, totalFiles: BIGINT, totalSize: BIGINT>"
#define ZORDER_FILES "STRUCT<num: BIGINT, size: BIGINT>"
#define CUBE_FILES "STRUCT<numFiles: BIGINT, size: BIGINT>"

static const char columns[] =
    "path STRING, metrics STRUCT<numFilesAdded: BIGINT, numFilesRemoved: BIGINT, "
    "filesAdded: " SIZES ", filesRemoved: " SIZES ", partitionsOptimized: BIGINT, "
    "zOrderStats: STRUCT<strategyName: STRING, inputCubeFiles: " ZORDER_FILES ", "
    "inputOtherFiles: " ZORDER_FILES ", inputNumCubes: BIGINT, mergedFiles: " ZORDER_FILES ", "
    "numOutputCubes: BIGINT, mergedNumCubes: BIGINT>, "
    "clusteringStats: STRUCT<inputZCubeFiles: " CUBE_FILES ", inputOtherFiles: " CUBE_FILES ", "
    "inputNumZCubes: BIGINT, mergedFiles: " CUBE_FILES ", numOutputZCubes: BIGINT>, "
    "numBins: BIGINT, numBatches: BIGINT, totalConsideredFiles: BIGINT, totalFilesSkipped: BIGINT, "
    "preserveInsertionOrder: BOOLEAN, numFilesSkippedToReduceWriteAmplification: BIGINT, "
    "numBytesSkippedToReduceWriteAmplification: BIGINT, startTimeMs: BIGINT, endTimeMs: BIGINT, "
    "totalClusterParallelism: BIGINT, totalScheduledTasks: BIGINT, "
    "autoCompactParallelismStats: STRUCT<maxClusterActiveParallelism: BIGINT, "
    "minClusterActiveParallelism: BIGINT, maxSessionActiveParallelism: BIGINT, "
    "minSessionActiveParallelism: BIGINT>, "
    "deletionVectorStats: STRUCT<numDeletionVectorsRemoved: BIGINT, "
    "numDeletionVectorRowsRemoved: BIGINT>, "
    "numTableColumns: BIGINT, numTableColumnsWithStats: BIGINT>";

typedef struct {
    LIST(uint64_t) sizes; /* Ascending. */
    uint64_t bytes;
    uint64_t vectors, vector_rows;
} Tally;

static int compare_sizes(const void *left, const void *right)
{
    const uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

static Status tally_files(Command *command, const FileActionList *files, Tally *out)
{
    *out = (Tally){0};
    for (uint32_t i = 0; i < files->count; i++) {
        const FileAction *file = files->items[i];
        TRY(LIST_APPEND(command->arena, command->error, &out->sizes, (uint64_t)file->size));
        out->bytes += (uint64_t)file->size;
        if (!file->deletion_vector) continue;
        out->vectors++;
        out->vector_rows += (uint64_t)file->deletion_vector->cardinality;
    }
    if (files->count) qsort(out->sizes.items, files->count, sizeof(uint64_t), compare_sizes);
    return STATUS_OK;
}

static uint64_t quartile(const Tally *tally, uint64_t number)
{
    const uint32_t count = tally->sizes.count;
    return count ? tally->sizes.items[MIN(count * number / 4, count - 1)] : 0;
}

static Status describe_operation(const Optimization *optimization, const Tally *added,
                                 const Tally *removed)
{
    Write *write = optimization->write;
    const char *keys = keys_as_json(write->command, &optimization->keys);
    const bool is_clustering = optimization->keys.count && !optimization->is_zorder;
    TRY(write_parameter(write, "predicate", spell_predicate(write, optimization->condition)));
    TRY(write_parameter(write, "zOrderBy", is_clustering ? "[]" : keys));
    TRY(write_parameter(write, "clusterBy", is_clustering ? keys : "[]"));
    TRY(write_parameter(write, "auto", optimization->is_automatic ? "true" : "false"));
    if (is_clustering)
        TRY(write_parameter(write, "isFull", optimization->is_full ? "true" : "false"));
    const Metric metrics[] = {
        {"numRemovedFiles", removed->sizes.count}, {"numRemovedBytes", removed->bytes},
        {"numAddedFiles", added->sizes.count},     {"numAddedBytes", added->bytes},
        {"minFileSize", quartile(added, 0)},       {"p25FileSize", quartile(added, 1)},
        {"p50FileSize", quartile(added, 2)},       {"p75FileSize", quartile(added, 3)},
        {"maxFileSize", quartile(added, 4)},       {"numDeletionVectorsRemoved", removed->vectors},
    };
    return write_metrics(write, metrics, COUNT_OF(metrics));
}

static void put_metrics(Buffer *json, const Metric *metrics, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_put_integer(json, metrics[i].name, (int64_t)metrics[i].value);
    }
}

static void begin_member(Buffer *json, const char *key)
{
    json_write_key(json, text_of(key));
    json_begin_object(json);
}

static void put_sizes(Buffer *json, const char *key, const Tally *tally)
{
    const uint32_t count = tally->sizes.count;
    const Metric metrics[] = {{"totalFiles", count},
                              {"totalSize", tally->bytes},
                              {"min", quartile(tally, 0)},
                              {"max", quartile(tally, 4)}};
    begin_member(json, key);
    put_metrics(json, metrics, count ? COUNT_OF(metrics) : 2);
    double mean = (double)tally->bytes / MAX(count, 1);
    json_write_key(json, text_of("avg"));
    json_write_value(json, &(Vector){type_of(TYPE_DOUBLE), .count = 1, .values = &mean}, 0,
                     &(JsonStyle){0});
    json_end_object(json);
}

static void put_files(Buffer *json, const char *key, Metric count, uint64_t bytes)
{
    begin_member(json, key);
    put_metrics(json, (Metric[]){count, {"size", bytes}}, 2);
    json_end_object(json);
}

static void put_ordering(Buffer *json, const Optimization *optimization, const Tally *removed)
{
    const uint64_t count = removed->sizes.count;
    if (optimization->is_zorder) {
        begin_member(json, "zOrderStats");
        json_put_string(json, "strategyName", "all");
        put_files(json, "inputCubeFiles", (Metric){"num", 0}, 0);
        put_files(json, "inputOtherFiles", (Metric){"num", count}, removed->bytes);
        put_files(json, "mergedFiles", (Metric){"num", count}, removed->bytes);
        json_put_integer(json, "inputNumCubes", 0);
        json_put_integer(json, "numOutputCubes", optimization->bins.count);
    } else {
        const uint64_t others = optimization->considered_files - optimization->cube_files;
        begin_member(json, "clusteringStats");
        put_files(json, "inputZCubeFiles", (Metric){"numFiles", optimization->cube_files},
                  optimization->cube_bytes);
        put_files(json, "inputOtherFiles", (Metric){"numFiles", others},
                  optimization->table->snapshot->size - optimization->cube_bytes);
        put_files(json, "mergedFiles", (Metric){"numFiles", count}, removed->bytes);
        json_put_integer(json, "inputNumZCubes", (int64_t)optimization->cube_count);
        json_put_integer(json, "numOutputZCubes", optimization->bins.count);
    }
    json_end_object(json);
}

static void spell_metrics(const Optimization *optimization, const Tally *added,
                          const Tally *removed, Buffer *json)
{
    const Write *write = optimization->write;
    const Runtime *runtime = write->command->runtime;
    const uint64_t width = write->metadata->schema->field_count;
    const int64_t indexed = table_integer(write->metadata, "delta.dataSkippingNumIndexedCols", 32);
    const Metric metrics[] = {
        {"numFilesAdded", added->sizes.count},
        {"numFilesRemoved", removed->sizes.count},
        {"partitionsOptimized", optimization->bins.count},
        {"numBins", optimization->bins.count},
        {"numBatches", 1},
        {"totalConsideredFiles", optimization->considered_files},
        {"totalFilesSkipped", optimization->considered_files - removed->sizes.count},
        {"numFilesSkippedToReduceWriteAmplification", 0},
        {"numBytesSkippedToReduceWriteAmplification", 0},
        {"startTimeMs", (uint64_t)runtime->statement_micros / 1000},
        {"endTimeMs", (uint64_t)clock_wall_micros() / 1000},
        {"totalClusterParallelism", thread_pool_size(runtime->pool)},
        {"totalScheduledTasks", 0},
        {"numTableColumns", width},
        {"numTableColumnsWithStats", MIN((uint64_t)indexed, width)},
    };
    json_begin_object(json);
    put_metrics(json, metrics, COUNT_OF(metrics));
    json_put_boolean(json, "preserveInsertionOrder", false);
    put_sizes(json, "filesAdded", added);
    put_sizes(json, "filesRemoved", removed);
    if (optimization->keys.count) put_ordering(json, optimization, removed);
    if (removed->vectors) {
        begin_member(json, "deletionVectorStats");
        json_put_integer(json, "numDeletionVectorsRemoved", (int64_t)removed->vectors);
        json_put_integer(json, "numDeletionVectorRowsRemoved", (int64_t)removed->vector_rows);
        json_end_object(json);
    }
    json_end_object(json);
}

Status report_optimization(const Optimization *optimization)
{
    Write *write = optimization->write;
    Command *command = write->command;
    FileActionList new_files, old_files;
    transaction_files(write->transaction, &new_files, &old_files);
    Tally added, removed;
    TRY(tally_files(command, &new_files, &added));
    TRY(tally_files(command, &old_files, &removed));
    TRY(describe_operation(optimization, &added, &removed));
    if (optimization->is_automatic) return STATUS_OK;

    Buffer *json = buffer_create(command->arena, command->error);
    NEED(json);
    json_begin_object(json);
    json_put_string(json, "path", write->snapshot->folder);
    json_write_key(json, text_of("metrics"));
    spell_metrics(optimization, &added, &removed, json);
    json_end_object(json);
    TRY(buffer_check(json, command->error));
    const Json *row = json_parse(buffer_text(json), command->arena, command->error);
    Result result = result_begin(command, columns);
    NEED(row && result.rows);
    TRY(builder_append_json(result.rows, row, command->error));
    return result_finish(&result);
}
