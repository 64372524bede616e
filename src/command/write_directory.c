/* write_directory.c: INSERT OVERWRITE DIRECTORY, which replaces all that a folder holds by one
 * file.
 *
 * Nothing is removed until the new file is whole. */
#include "base/system.h"
#include "command/plain_table.h"
#include "plan/optimize.h"
#include "store/bulk.h"
#include "store/path.h"

typedef struct {
    Receiver receiver;
    BatchWriter *writer;
} FileReceiver;

static Status receive(Receiver *receiver, const Batch *batch, Error *error)
{
    BatchWriter *writer = ((FileReceiver *)receiver)->writer;
    return writer->write(writer, batch, error);
}

static Status refuse(Command *command, const char *folder, const char *reason, const char *path)
{
    return FAIL(command->error, ERROR_UNSUPPORTED_OVERWRITE, "%s cannot be written to: %s %s",
                folder, reason, path);
}

Status list_plain_folder(Command *command, const char *folder, FileList *out)
{
    /* Without their links, so that no other spelling of a path gets past these checks. */
    const char *warehouse =
        store_true_path(command->runtime->store, command->binder.environment->catalog.warehouse,
                        command->arena, command->error);
    NEED(warehouse && (folder = store_true_path(command->runtime->store, folder, command->arena,
                                                command->error)));
    if (path_is_within(warehouse, folder))
        return refuse(command, folder, "it holds the warehouse", warehouse);
    for (const char *above = folder; strlen(above) > MAX(path_root(above).length, 1);) {
        NEED(above = path_parent(above, command->arena, command->error));
        bool is_table;
        TRY(table_exists(command->runtime, above, &is_table, command->error));
        if (is_table) return refuse(command, folder, "it lies inside the Delta table", above);
    }
    Store *store = command->runtime->store;
    TRY(store->list(store, folder, (ListOptions){.recursive = true, .names_only = true},
                    command->arena, out, command->error));
    for (uint32_t i = 0; i < out->count; i++) {
        /* An object store lists a log's files, but not its folder. */
        const char *inside = out->items[i].path + strlen(folder);
        if (strcmp(path_name(inside), "_delta_log") == 0 || strstr(inside, "/_delta_log/"))
            return refuse(command, folder, "it holds a Delta table's log,", out->items[i].path);
    }
    return STATUS_OK;
}

/* Lists what the folder holds, unless something that matters would be lost with that. */
static Status list_old_files(Command *command, const char *folder, FileList *out)
{
    const char *warehouse =
        store_true_path(command->runtime->store, command->binder.environment->catalog.warehouse,
                        command->arena, command->error);
    NEED(warehouse && (folder = store_true_path(command->runtime->store, folder, command->arena,
                                                command->error)));
    if (path_is_within(folder, warehouse))
        return refuse(command, folder, "it lies inside the warehouse", warehouse);
    const Planner *planner = &command->binder.planner;
    for (uint32_t i = 0; i < planner->scans.count; i++) {
        const FileList *files = &planner->scans.items[i]->scan.source->files;
        for (uint32_t j = 0; j < files->count; j++) {
            const char *path = store_true_path(command->runtime->store, files->items[j].path,
                                               command->arena, command->error);
            NEED(path);
            if (path_is_within(path, folder))
                return refuse(command, folder, "the query reads", path);
        }
    }
    return list_plain_folder(command, folder, out);
}

static Status write_file(Command *command, const Statement *statement, const FileFormat *format,
                         Plan *plan, const char *folder)
{
    Runtime *runtime = command->runtime;
    Arena *arena = command->arena;
    Error *error = command->error;
    /* Spark's defaults, where they are not those of an export. */
    Property preset = {"header", format == &csv_format ? "false" : NULL};
    if (format == &parquet_format)
        preset = (Property){"compression", runtime_setting(runtime, "parquet.compression.codec")};
    Properties options = {0};
    TRY(properties_merge(&options, &statement->options, arena, error));
    if (preset.value && !properties_get_folded(&options, preset.key))
        TRY(properties_set(&options, preset.key, preset.value, arena, error));

    char id[UUID_TEXT_SIZE];
    TRY(uuid_generate(id, error));
    const char *path =
        path_join(folder, arena_printf(arena, error, "part-00000-%s.%s", id, statement->format),
                  arena, error);
    const Type *schema = plan_schema(&command->binder.planner, plan);
    NEED(path && schema && (plan = optimize(&command->binder.planner, plan)));
    StoreWriter *target;
    TRY(runtime->store->create(runtime->store, path, PUT_IF_ABSENT, arena, &target, error));
    FileReceiver file = {{.receive = receive}};
    TRY(format->create(runtime, schema, &options, target, arena, &file.writer, error));
    TRY(execute_for_receiver(command->execution, plan, &file.receiver));
    return file.writer->finish(file.writer, error);
}

Status command_write_directory(Command *command, const Statement *statement)
{
    const FileFormat *format = file_format_find(statement->format);
    if (!format || !format->create || !name_equal(format->name, statement->format)) {
        return FAIL(command->error, ERROR_UNSUPPORTED_FEATURE,
                    "INSERT OVERWRITE DIRECTORY needs USING parquet, csv or json");
    }
    if (!*statement->location)
        return FAIL(command->error, ERROR_UNSUPPORTED_OVERWRITE, "the folder's path is empty");
    const char *folder = path_resolve(statement->location, command->arena, command->error);
    Plan *plan = folder ? bind_query(&command->binder, statement->query) : NULL;
    NEED(plan);
    const Type *schema = plan_schema(&command->binder.planner, plan);
    NEED(schema);
    TRY(type_check_names_differ(schema, command->error));
    FileList old = {0};
    TRY(list_old_files(command, folder, &old));
    TRY(write_file(command, statement, format, plan, folder));
    return store_remove_listed(command->runtime->store, &old, command->arena, command->error);
}
