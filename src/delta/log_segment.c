#include "delta/log_segment.h"

#include "base/system.h"
#include "column/value_text.h"
#include "format/json/json.h"
#include "store/path.h"

#include <inttypes.h>
#include <stdio.h>

enum { VERSION_DIGITS = 20, PART_DIGITS = 10, MOST_PROBES = 100, WIDEST_GAP = 32 };

const char *log_path(const char *folder, const char *name, Arena *arena, Error *error)
{
    return path_join(path_join(folder, "_delta_log", arena, error), name, arena, error);
}

const char *log_file_path(const char *folder, int64_t version, const char *suffix, Arena *arena,
                          Error *error)
{
    const char *name = arena_printf(arena, error, "%020" PRId64 ".%s", version, suffix);
    return log_path(folder, name, arena, error);
}

const char *log_compaction_path(const char *folder, Compaction compaction, Arena *arena,
                                Error *error)
{
    const char *name =
        arena_printf(arena, error, "%020" PRId64 ".%020" PRId64 "." COMPACTION_SUFFIX,
                     compaction.first, compaction.last);
    return log_path(folder, name, arena, error);
}

/* Moves over exactly `digits` digits and a dot. */
static bool take_number(const char **name, size_t digits, int64_t *out)
{
    if (strspn(*name, "0123456789") != digits || (*name)[digits] != '.' ||
        !parse_integer((Text){*name, digits}, out)) {
        return false;
    }
    *name += digits + 1;
    return true;
}

bool versioned_name_parse(const char *name, int64_t *version, const char **suffix)
{
    *suffix = name;
    return take_number(suffix, VERSION_DIGITS, version) && *version < LATEST_VERSION - 1;
}

/* How many files make up the checkpoint that starts with this one: 0 if none does. `rest` follows
 * "checkpoint." in its name. */
static int64_t count_parts(const char *rest)
{
    if (strcmp(rest, "parquet") == 0) return 1;
    const char *dot = strchr(rest, '.');
    if (dot && dot - rest == UUID_TEXT_SIZE - 1) {
        return strcmp(dot, ".parquet") == 0 || strcmp(dot, ".json") == 0;
    }
    int64_t part, count;
    const bool is_part = take_number(&rest, PART_DIGITS, &part) &&
                         take_number(&rest, PART_DIGITS, &count) && strcmp(rest, "parquet") == 0;
    return is_part && part == 1 ? count : 0;
}

/* Adds the checkpoint whose first file is files[first], unless a part is missing. The parts of
 * checkpoints of one version may lie between each other, but each has its own in order. */
static Status add_checkpoint(const FileList *files, uint32_t first, int64_t version,
                             int64_t part_count, Arena *arena, LogListing *listing, Error *error)
{
    Checkpoint checkpoint = {.version = version};
    char wanted[96];
    snprintf(wanted, sizeof wanted, "%s", path_name(files->items[first].path));
    for (uint32_t i = first; i < files->count; i++) {
        const int order = strcmp(path_name(files->items[i].path), wanted);
        if (order > 0) break;
        if (order < 0) continue;
        TRY(LIST_APPEND(arena, error, &checkpoint.paths, files->items[i].path));
        if (checkpoint.paths.count == part_count) {
            listing->latest = version;
            return LIST_APPEND(arena, error, &listing->checkpoints, checkpoint);
        }
        snprintf(wanted, sizeof wanted, "%020" PRId64 ".checkpoint.%010u.%010" PRId64 ".parquet",
                 version, checkpoint.paths.count + 1, part_count);
    }
    return STATUS_OK;
}

Status log_list(Store *store, const char *folder, int64_t first, bool with_times, Arena *arena,
                LogListing *out, Error *error)
{
    char start[VERSION_DIGITS + 1];
    snprintf(start, sizeof start, "%020" PRId64, first);
    const char *log = path_join(folder, "_delta_log", arena, error);
    NEED(log);
    FileList files;
    const ListOptions options = {.start_after = start, .names_only = !with_times};
    TRY(store->list(store, log, options, arena, &files, error));

    *out = (LogListing){.latest = NO_VERSION};
    for (uint32_t i = 0; i < files.count; i++) {
        const FileInfo *file = &files.items[i];
        int64_t version, last;
        const char *suffix;
        if (file->is_folder || !versioned_name_parse(path_name(file->path), &version, &suffix)) {
            continue;
        }
        if (strcmp(suffix, "json") == 0) {
            out->latest = version;
            TRY(LIST_APPEND(arena, error, &out->commits,
                            (CommitTime){version, file->modified_millis}));
        } else if (text_starts_with(text_of(suffix), "checkpoint.")) {
            const int64_t parts = count_parts(suffix + strlen("checkpoint."));
            if (parts) TRY(add_checkpoint(&files, i, version, parts, arena, out, error));
        } else if (take_number(&suffix, VERSION_DIGITS, &last) && last > version &&
                   strcmp(suffix, COMPACTION_SUFFIX) == 0) {
            TRY(LIST_APPEND(arena, error, &out->compactions, (Compaction){version, last}));
        }
    }
    return STATUS_OK;
}

int64_t log_earliest_version(const LogListing *listing)
{
    if (listing->commits.count && listing->commits.items[0].version == 0) return 0;
    return listing->checkpoints.count ? listing->checkpoints.items[0].version : NO_VERSION;
}

/* What _last_checkpoint says, or zeros. It is only a hint, so no fault in it matters. */
typedef struct {
    int64_t version, action_count;
    const char *file_name; /* Of a V2 checkpoint. */
} Hint;

static Hint read_hint(Store *store, const char *folder, Arena *arena)
{
    Error ignored;
    const char *path = log_path(folder, "_last_checkpoint", arena, &ignored);
    Text text;
    Hint hint = {0};
    if (path && store_read(store, path, arena, &text, &ignored) == STATUS_OK) {
        const Json *json = json_parse(text, arena, &ignored);
        json_as_integer(json_member(json, "version"), &hint.version);
        json_as_integer(json_member(json, "size"), &hint.action_count);
        if (json_as_text(json_member(json_member(json, "v2Checkpoint"), "path"), &text) &&
            !memchr(text.data, '/', text.length))
            hint.file_name = arena_text(arena, text, &ignored);
    }
    return hint.version > 0 && hint.version < LATEST_VERSION / 2 ? hint : (Hint){0};
}

Status log_has_commit(Store *store, const char *folder, int64_t version, Arena *scratch, bool *out,
                      Error *error)
{
    const char *path = log_file_path(folder, version, "json", scratch, error);
    NEED(path);
    return store_exists(store, path, out, error);
}

Status log_list_after(Store *store, const char *folder, int64_t version, Arena *arena,
                      LogListing *out, Error *error)
{
    if (store_is_remote(store, folder) || version < LONG_LOG)
        return log_list(store, folder, version + 1, false, arena, out, error);
    *out = (LogListing){.latest = NO_VERSION};
    int64_t next = version + 1;
    for (bool exists = true; exists && next - version <= MOST_PROBES; next += exists) {
        TRY(log_has_commit(store, folder, next, arena, &exists, error));
        if (exists) TRY(LIST_APPEND(arena, error, &out->commits, (CommitTime){out->latest = next}));
    }
    /* Anything beyond is a new commit or lies behind a gap, and only a listing tells which. */
    bool goes_on;
    TRY(log_has_commit(store, folder, next + 1, arena, &goes_on, error));
    if (goes_on || next - version > MOST_PROBES || read_hint(store, folder, arena).version >= next)
        return log_list(store, folder, version + 1, false, arena, out, error);
    return STATUS_OK;
}

Status log_find_end_of_large(Store *store, const char *folder, Arena *scratch, int64_t *out,
                             Error *error)
{
    *out = NO_VERSION;
    const Hint hint = read_hint(store, folder, scratch);
    if (hint.version < LONG_LOG && hint.action_count < LONG_LOG) return STATUS_OK;
    const char *checkpoint =
        hint.file_name ? log_path(folder, hint.file_name, scratch, error)
                       : log_file_path(folder, hint.version, "checkpoint.parquet", scratch, error);
    NEED(checkpoint);
    bool has_checkpoint;
    TRY(store_exists(store, checkpoint, &has_checkpoint, error));
    if (!has_checkpoint) return STATUS_OK;
    LogListing listing;
    TRY(log_list_after(store, folder, hint.version, scratch, &listing, error));
    const int64_t end = MAX(listing.latest, hint.version);
    bool has_gap = listing.commits.count != end - hint.version;
    /* A commit into a gap would hide the damage, and a probe stops at the first one. */
    for (int64_t gap = 2; !has_gap && gap <= WIDEST_GAP; gap++) {
        TRY(log_has_commit(store, folder, end + gap + 1, scratch, &has_gap, error));
    }
    if (!has_gap) *out = end;
    return STATUS_OK;
}

Status log_expect_hint(Store *store, const char *folder, Arena *arena, Error *error)
{
    const FileInfo hint = {log_path(folder, "_last_checkpoint", arena, error)};
    return store_expect(store, &hint, arena, error);
}

Status log_holds_version(Store *store, const char *folder, Arena *scratch, bool *out, Error *error)
{
    const int64_t hint = read_hint(store, folder, scratch).version;
    LogListing listing;
    TRY(log_list(store, folder, hint, false, scratch, &listing, error));
    if (hint > 0 && listing.latest == NO_VERSION)
        TRY(log_list(store, folder, 0, false, scratch, &listing, error));
    *out = listing.latest != NO_VERSION;
    return STATUS_OK;
}

static Checkpoint newest_checkpoint(const LogListing *listing, int64_t limit)
{
    uint32_t count = listing->checkpoints.count;
    while (count && listing->checkpoints.items[count - 1].version > limit) {
        count--;
    }
    return count ? listing->checkpoints.items[count - 1] : (Checkpoint){.version = NO_VERSION};
}

static Status fail_on_gap(const char *folder, int64_t missing, int64_t version, Error *error)
{
    const ErrorClass error_class =
        missing == 0 ? ERROR_DELTA_TRUNCATED_TRANSACTION_LOG : ERROR_DELTA_VERSIONS_NOT_CONTIGUOUS;
    return FAIL(error, error_class,
                "version %" PRId64 " of %s cannot be rebuilt: commit %" PRId64
                " is missing, and no checkpoint covers it",
                version, folder, missing);
}

/* Checks that the segment's commits are all there, and finds its last file. */
static Status complete_segment(Store *store, const char *folder, const CommitList *commits,
                               Arena *arena, LogSegment *segment, Error *error)
{
    uint32_t next = 0;
    for (int64_t version = MAX(segment->checkpoint.version, 0); version <= segment->version;
         version++) {
        while (next < commits->count && commits->items[next].version < version) {
            next++;
        }
        bool exists = next < commits->count && commits->items[next].version == version;
        if (exists && version < segment->version) continue;
        NEED(segment->last_file = log_file_path(folder, version, "json", arena, error));
        /* A listing is not atomic: it may show a new commit and miss the one before. */
        if (!exists) TRY(store_exists(store, segment->last_file, &exists, error));
        if (exists) continue;
        if (version > segment->checkpoint.version) {
            return fail_on_gap(folder, version, segment->version, error);
        }
        segment->last_file = segment->checkpoint.paths.items[0];
    }
    return STATUS_OK;
}

/* From the oldest commit on, takes the longest that starts there and fits. */
static Status choose_compactions(const CompactionList *all, Arena *arena, LogSegment *segment,
                                 Error *error)
{
    CompactionList *chosen = &segment->compactions;
    int64_t covered = segment->checkpoint.version;
    for (uint32_t i = 0; i < all->count; i++) {
        const Compaction next = all->items[i];
        if (next.last > segment->version) continue;
        if (chosen->count && chosen->items[chosen->count - 1].first == next.first) {
            chosen->count--;
        } else if (next.first <= covered) {
            continue;
        }
        TRY(LIST_APPEND(arena, error, chosen, next));
        covered = next.last;
    }
    return STATUS_OK;
}

Status log_segment_find(Store *store, const char *folder, int64_t version, int64_t checkpoint_limit,
                        Arena *arena, LogSegment *out, Error *error)
{
    const int64_t limit = MIN(version, checkpoint_limit);
    const int64_t hint = read_hint(store, folder, arena).version;
    LogListing listing = {.latest = NO_VERSION};
    if (hint > 0 && hint <= limit)
        TRY(log_list(store, folder, hint, false, arena, &listing, error));
    const bool is_beyond = version != LATEST_VERSION && version > listing.latest;
    if (is_beyond || newest_checkpoint(&listing, limit).version == NO_VERSION) {
        TRY(log_list(store, folder, 0, false, arena, &listing, error));
    }
    if (listing.latest == NO_VERSION) {
        return FAIL(error, ERROR_DELTA_TABLE_NOT_FOUND,
                    "%s is no Delta table: it has no commit under _delta_log", folder);
    }

    const int64_t earliest = log_earliest_version(&listing);
    if (version == LATEST_VERSION) version = listing.latest;
    if (earliest == NO_VERSION) return fail_on_gap(folder, 0, version, error);
    if (version < earliest || version > listing.latest) {
        return FAIL(error, ERROR_DELTA_VERSION_NOT_FOUND,
                    "%s has no version %" PRId64 "; its versions are %" PRId64 " to %" PRId64,
                    folder, version, earliest, listing.latest);
    }
    *out = (LogSegment){.checkpoint = newest_checkpoint(&listing, limit), .version = version};
    TRY(choose_compactions(&listing.compactions, arena, out, error));
    return complete_segment(store, folder, &listing.commits, arena, out, error);
}
