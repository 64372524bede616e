/* optimize_choice.c: which files OPTIMIZE rewrites. What it writes, it does not choose again. */
#include "command/optimize.h"

#include "column/builder.h"
#include "command/cluster_keys.h"
#include "exec/radix_sort.h"
#include "exec/sort_key.h"

/* Delta's optimize.maxDeletedRowsRatio is 0.05. */
static bool has_many_deleted_rows(const FileAction *file)
{
    return file->deletion_vector && file->deletion_vector->cardinality > file->record_count / 20;
}

/* Cuts all files into groups with equal `labels`, which have a row for each. A group keeps the
 * order of the log, in which neighbours tend to hold neighbouring values. */
static Status group_files(const Optimization *optimization, const Batch *labels, BinList *out)
{
    Command *command = optimization->write->command;
    const Vector *keys = sort_keys_encode(labels, NULL, command->arena, command->error);
    NEED(keys);
    const uint32_t *order = radix_sort(command->runtime, keys, command->arena, command->error);
    NEED(order);
    const String *all = keys->values;
    for (uint32_t i = 0; i < keys->count; i++) {
        if (i == 0 || string_compare(&all[order[i - 1]], &all[order[i]]) != 0)
            TRY(LIST_APPEND(command->arena, command->error, out, (Bin){0}));
        Bin *group = &out->items[out->count - 1];
        TRY(LIST_APPEND(command->arena, command->error, &group->files, order[i]));
    }
    return STATUS_OK;
}

/* Leaves in `bin` the files that are worth merging, or none. */
static void keep_small_files(const Optimization *optimization, Bin *bin)
{
    const FileActionList *files = &optimization->table->snapshot->files;
    uint64_t smallest = INT64_MAX, next_smallest = INT64_MAX;
    bool drops_rows = false;
    uint32_t count = 0;
    for (uint32_t i = 0; i < bin->files.count; i++) {
        const FileAction *file = files->items[bin->files.items[i]];
        const uint64_t size = (uint64_t)file->size;
        const bool is_hollow = !optimization->is_automatic && has_many_deleted_rows(file);
        if (size >= optimization->small_size && !is_hollow) continue;
        if (optimization->is_automatic && file->clustering_provider.data) continue;
        bin->files.items[count++] = bin->files.items[i];
        drops_rows |= is_hollow;
        next_smallest = MIN(next_smallest, MAX(smallest, size));
        smallest = MIN(smallest, size);
    }
    const bool gains = count >= MAX(optimization->least_file_count, 2) &&
                       smallest + next_smallest <= optimization->write->files->target_size;
    bin->files.count = gains || drops_rows ? count : 0;
}

/* Without this, each auto compaction of a growing table would rewrite the file that the last one
 * made. A file waits until the smaller ones add up to its own size, so each row is rewritten only
 * as often as its file doubles. */
static void spare_grown_files(const Optimization *optimization, Bin *bin)
{
    enum { CHEAP_BYTES = 256 << 10 };
    const FileAction *const *files = optimization->table->snapshot->files.items;
    uint32_t *chosen = bin->files.items;
    while (bin->files.count > 2) {
        uint32_t largest = 0;
        int64_t total = 0;
        for (uint32_t i = 0; i < bin->files.count; i++) {
            total += files[chosen[i]]->size;
            if (files[chosen[i]]->size > files[chosen[largest]]->size) largest = i;
        }
        const int64_t size = files[chosen[largest]]->size;
        if (size <= MAX(total - size, CHEAP_BYTES)) return;
        memmove(chosen + largest, chosen + largest + 1,
                (--bin->files.count - largest) * sizeof *chosen);
    }
}

static Status choose_in_partitions(Optimization *optimization)
{
    Arena *arena = optimization->write->command->arena;
    Error *error = optimization->write->command->error;
    const Source *table = optimization->table;
    Batch values = {table->snapshot->files.count, table->partition_columns.count};
    NEED(values.columns = ARENA_NEW(arena, const Vector *, values.column_count, error));
    for (uint32_t i = 0; i < values.column_count; i++) {
        NEED(values.columns[i] =
                 source_partition_values(table, table->partition_columns.items[i], arena, error));
    }
    BinList partitions = {0};
    TRY(group_files(optimization, &values, &partitions));
    for (uint32_t i = 0; i < partitions.count; i++) {
        Bin bin = partitions.items[i];
        const uint32_t first = bin.files.items[0];
        if (optimization->chosen && !optimization->chosen[first]) continue;
        optimization->considered_files += bin.files.count;
        if (!optimization->is_zorder) keep_small_files(optimization, &bin);
        if (optimization->is_automatic) spare_grown_files(optimization, &bin);
        if (bin.files.count == 0) continue;
        Batch own;
        TRY(batch_slice(&values, first, 1, arena, &own, error));
        bin.partition_values = own.columns;
        TRY(LIST_APPEND(arena, error, &optimization->bins, bin));
    }
    return STATUS_OK;
}

static Status group_by_cube(const Optimization *optimization, BinList *out)
{
    Command *command = optimization->write->command;
    const FileActionList *files = &optimization->table->snapshot->files;
    Builder *ids =
        builder_create(type_of(TYPE_STRING), files->count, command->arena, command->error);
    NEED(ids);
    for (uint32_t i = 0; i < files->count; i++) {
        TRY(builder_append_text(ids, file_cube(files->items[i]).id, command->error));
    }
    const Vector *labels = &ids->vector;
    return group_files(optimization, &(Batch){files->count, 1, &labels}, out);
}

/* A cube is the files that one OPTIMIZE clustered. It is left alone once it is as large as a full
 * file, and so is one with other keys. FULL takes all. */
static Status choose_unclustered(Optimization *optimization)
{
    Command *command = optimization->write->command;
    const FileActionList *files = &optimization->table->snapshot->files;
    const char *keys = keys_as_json(command, &optimization->keys);
    NEED(keys);
    BinList cubes = {0};
    TRY(group_by_cube(optimization, &cubes));
    Bin bin = {0};
    uint32_t merged_cubes = 0;
    bool has_new_work = false;
    for (uint32_t i = 0; i < cubes.count; i++) {
        const PositionList *members = &cubes.items[i].files;
        const Cube cube = file_cube(files->items[members->items[0]]);
        const bool matches = cube.id.length && text_equal(cube.keys, text_of(keys));
        uint64_t bytes = 0;
        for (uint32_t j = 0; j < members->count; j++) {
            bytes += (uint64_t)files->items[members->items[j]]->size;
        }
        optimization->cube_count += matches;
        optimization->cube_files += matches ? members->count : 0;
        optimization->cube_bytes += matches ? bytes : 0;
        const bool is_taken = optimization->is_full || !cube.id.length ||
                              (matches && bytes < optimization->small_size);
        merged_cubes += is_taken;
        has_new_work |= is_taken && !matches;
        for (uint32_t j = 0; j < members->count; j++) {
            const bool is_hollow = has_many_deleted_rows(files->items[members->items[j]]);
            has_new_work |= is_hollow;
            if (is_taken || is_hollow)
                TRY(LIST_APPEND(command->arena, command->error, &bin.files, members->items[j]));
        }
    }
    optimization->considered_files = files->count;
    if (!has_new_work && merged_cubes < 2) return STATUS_OK;
    return LIST_APPEND(command->arena, command->error, &optimization->bins, bin);
}

Status choose_bins(Optimization *optimization)
{
    if (optimization->table->snapshot->files.count == 0) return STATUS_OK;
    return optimization->keys.count && !optimization->is_zorder
               ? choose_unclustered(optimization)
               : choose_in_partitions(optimization);
}
