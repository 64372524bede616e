#include "command/stream/new_files.h"

#include <inttypes.h>
#include <stdlib.h>

static Status entry_of(const NewFiles *files, const Matches *matches, const FileInfo *file,
                       LedgerEntry *out)
{
    Command *command = files->ledger.flow->command;
    const ArenaMark mark = arena_mark(command->arena);
    const char *name = file->path + strlen(matches->root);
    if (files->true_root)
        NEED(name = arena_printf(command->arena, command->error, "%s%s", files->true_root, name));
    if (files->takes_rewrites)
        NEED(name = arena_printf(command->arena, command->error, "%s//%" PRIu64 "/%" PRId64, name,
                                 file->size, file->modified_millis));
    *out = ledger_entry(text_of(name), file->size);
    arena_rewind(command->arena, mark);
    return STATUS_OK;
}

static int compare_ages(const void *left_pointer, const void *right_pointer)
{
    const FileInfo *left = left_pointer, *right = right_pointer;
    if (left->modified_millis != right->modified_millis)
        return left->modified_millis < right->modified_millis ? -1 : 1;
    return strcmp(left->path, right->path);
}

/* With its new size on record, it is reported once. */
static Status note_changed_file(NewFiles *files, const FileInfo *file, LedgerEntry entry)
{
    Flow *flow = files->ledger.flow;
    runtime_warn(flow->command->runtime,
                 "%s has changed since it was loaded, and is not loaded again", file->path);
    atomic_uint_fast64_t *tally = flow_tally(flow, "numChangedFilesSkipped");
    NEED(tally);
    ++*tally;
    flow->has_news = true;
    return ledger_add(&files->ledger, entry);
}

Status new_files_choose(NewFiles *files, Matches *matches)
{
    FileList *list = &matches->files;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const FileInfo file = list->items[i];
        LedgerEntry entry;
        TRY(entry_of(files, matches, &file, &entry));
        const LedgerEntry *known = ledger_find(&files->ledger, entry);
        files->known_count += known != NULL;
        if (!known || files->takes_all) {
            if (file.size) list->items[kept++] = file;
        } else if (known->size != entry.size) {
            TRY(note_changed_file(files, &file, entry));
        }
    }
    list->count = kept;
    if (kept) qsort(list->items, kept, sizeof(FileInfo), compare_ages);
    return STATUS_OK;
}

Status new_files_record(NewFiles *files, const Matches *matches)
{
    for (uint32_t i = 0; i < matches->files.count; i++) {
        LedgerEntry entry;
        TRY(entry_of(files, matches, &matches->files.items[i], &entry));
        TRY(ledger_add(&files->ledger, entry));
    }
    files->ledger.flow->has_news |= matches->files.count > 0;
    return STATUS_OK;
}
