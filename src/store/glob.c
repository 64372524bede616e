#include "store/glob.h"

#include "store/path.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

typedef struct {
    Store *store;
    Arena *arena;
    Error *error;
    FileList files;
    bool has_match;
} Search;

static bool is_hidden(const char *name)
{
    return name[0] == '.' || (name[0] == '_' && strcspn(name, "=") >= strcspn(name, "/"));
}

/* fnmatch knows all but the braces. */
bool glob_name_matches(const char *pattern, const char *name)
{
    const char *open = strchr(pattern, '{');
    const char *close = open ? strchr(open, '}') : NULL;
    if (!close) return fnmatch(pattern, name, 0) == 0;
    for (const char *choice = open + 1; choice <= close; choice += strcspn(choice, ",}") + 1) {
        char expanded[PATH_MAX];
        snprintf(expanded, sizeof expanded, "%.*s%.*s%s", (int)(open - pattern), pattern,
                 (int)strcspn(choice, ",}"), choice, close + 1);
        if (glob_name_matches(expanded, name)) return true;
    }
    return false;
}

static Status add_match(Search *search, FileInfo match)
{
    search->has_match = true;
    if (!match.is_folder) return LIST_APPEND(search->arena, search->error, &search->files, match);
    FileList below;
    TRY(search->store->list(search->store, match.path, (ListOptions){.recursive = true},
                            search->arena, &below, search->error));
    for (uint32_t i = 0; i < below.count; i++) {
        bool is_data = !below.items[i].is_folder;
        for (const char *slash = below.items[i].path + strlen(match.path); is_data && slash;
             slash = strchr(slash + 1, '/')) {
            is_data = !is_hidden(slash + 1);
        }
        if (is_data) TRY(LIST_APPEND(search->arena, search->error, &search->files, below.items[i]));
    }
    return STATUS_OK;
}

/* `rest` is what is left of the pattern below `folder`. */
static Status search_folder(Search *search, const char *folder, const char *rest)
{
    const size_t length = strcspn(rest, "/");
    const char *pattern = arena_text(search->arena, (Text){rest, length}, search->error);
    NEED(pattern);
    FileList entries;
    TRY(search->store->list(search->store, folder, (ListOptions){0}, search->arena, &entries,
                            search->error));
    for (uint32_t i = 0; i < entries.count; i++) {
        const FileInfo *entry = &entries.items[i];
        const char *name = path_name(entry->path);
        if ((is_hidden(name) && name[0] != pattern[0]) || !glob_name_matches(pattern, name))
            continue;
        if (!rest[length]) {
            TRY(add_match(search, *entry));
        } else if (entry->is_folder) {
            TRY(search_folder(search, entry->path, rest + length + 1));
        }
    }
    return STATUS_OK;
}

Status glob_files(Store *store, const char *pattern, Arena *arena, Matches *out, Error *error)
{
    Search search = {store, arena, error};
    /* A file whose name merely looks like a pattern is still that file. */
    FileInfo literal;
    const size_t plain_length = strcspn(pattern, path_is_web(pattern) ? "" : "*?[{");
    if (store->stat(store, pattern, &literal, error) == STATUS_OK) {
        TRY(add_match(&search, literal));
        NEED(out->base = literal.is_folder ? pattern : path_parent(pattern, arena, error));
    } else if (error->error_class == ERROR_PATH_NOT_FOUND && pattern[plain_length]) {
        const char *plain = arena_text(arena, (Text){pattern, plain_length}, error);
        NEED(plain && (out->base = path_parent(plain, arena, error)));
        TRY(search_folder(&search, out->base, pattern + (path_name(plain) - plain)));
        if (!search.has_match)
            return FAIL(error, ERROR_PATH_NOT_FOUND, "nothing matches %s", pattern);
    } else {
        return STATUS_FAILED;
    }
    out->files = search.files;
    out->root = out->base;
    return STATUS_OK;
}
