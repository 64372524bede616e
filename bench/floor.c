/* floor.c: reads and decompresses the pages of some columns, and does nothing with them.
 *
 * No scan of those columns can be faster, unless it skips pages. */
#include "format/parquet/pages.h"
#include "store/store.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const ParquetFile *file;
    uint32_t split;
} RowGroupOf;

typedef struct {
    Runtime runtime;
    NameList columns;
    LIST(RowGroupOf) groups;
} Floor;

static Status expand_chunk(RowGroupOf group, const SchemaNode *leaf, Arena *arena, Error *error)
{
    Codecs codecs = {arena};
    PageStream stream;
    PageSpace space = {0};
    TRY(page_stream_open(group.file, group.split, leaf, &codecs, &stream, error));
    while (page_stream_has_more(&stream)) {
        StoredPage page;
        ByteReader content;
        TRY(page_stream_next(&stream, &page, error));
        TRY(page_stream_load(&stream, &page, &space, &content, error));
    }
    return STATUS_OK;
}

static Status expand_group(void *context, size_t index, Error *error)
{
    const Floor *floor = context;
    const RowGroupOf group = floor->groups.items[index];
    const SchemaNode *root = &group.file->tree.root;
    Arena arena = {.memory = floor->runtime.memory};
    Status status = STATUS_OK;
    for (uint32_t i = 0; status == STATUS_OK && i < root->child_count; i++) {
        if (name_list_find(&floor->columns, root->children[i].name) >= 0)
            status = expand_chunk(group, &root->children[i], &arena, error);
        arena_reset(&arena);
    }
    arena_release(&arena);
    return status;
}

static Status run(Floor *floor, char **arguments, Arena *arena, Error *error)
{
    Runtime *runtime = &floor->runtime;
    NEED(runtime->pool =
             thread_pool_create((uint32_t)strtoul(arguments[1], NULL, 10), arena, error));
    NEED(runtime->store = local_store_create(runtime, arena, error));
    for (char *rest = arguments[2]; rest;) {
        TRY(LIST_APPEND(arena, error, &floor->columns, strsep(&rest, ",")));
    }
    for (char **path = arguments + 3; *path; path++) {
        ParquetFile *file;
        TRY(parquet_file_open(runtime, &(FileInfo){*path}, arena, &file, error));
        for (uint32_t split = 0; split < file->footer.row_groups.count; split++) {
            TRY(LIST_APPEND(arena, error, &floor->groups, (RowGroupOf){file, split}));
        }
    }
    return parallel_for(runtime->pool, floor->groups.count, expand_group, floor, error);
}

int main(int argument_count, char **arguments)
{
    if (argument_count < 4) {
        fputs("Usage: floor THREADS COLUMN[,COLUMN]... FILE...\n", stderr);
        return 2;
    }
    Memory memory = {0};
    Arena arena = {.memory = &memory};
    Floor floor = {{.memory = &memory}};
    Error error;
    const Status status = run(&floor, arguments, &arena, &error);
    if (status != STATUS_OK) fprintf(stderr, "%s\n", error.message);
    arena_release(&arena);
    return status == STATUS_OK ? 0 : 1;
}
