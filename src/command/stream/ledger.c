#include "command/stream/ledger.h"

#include "column/quoting.h"

#include <stdlib.h>
#include <xxhash.h>

enum { LEAST_RECENT = 64, SETTLED_PER_RECENT = 64 };

LedgerEntry ledger_entry(Text name, uint64_t size)
{
    const XXH128_hash_t hash = XXH3_128bits(name.data, name.length);
    return (LedgerEntry){hash.high64, (uint32_t)hash.low64, (uint32_t)size};
}

static int compare_entries(const void *left_pointer, const void *right_pointer)
{
    const LedgerEntry *left = left_pointer, *right = right_pointer;
    if (left->high != right->high) return left->high < right->high ? -1 : 1;
    return (left->low > right->low) - (left->low < right->low);
}

static Text bytes_of(const LedgerEntries *entries)
{
    return (Text){(const char *)entries->items, entries->count * sizeof(LedgerEntry)};
}

static Status adopt(const Flow *flow, Text bytes, LedgerEntries *out)
{
    *out =
        (LedgerEntries){(LedgerEntry *)bytes.data, (uint32_t)(bytes.length / sizeof(LedgerEntry))};
    bool is_sound = bytes_of(out).length == bytes.length;
    for (uint32_t i = 1; is_sound && i < out->count; i++) {
        is_sound = compare_entries(&out->items[i - 1], &out->items[i]) < 0;
    }
    return is_sound ? STATUS_OK : flow_state_fail(flow, "list of loaded files");
}

Status ledger_open(Flow *flow, const Json *position, Ledger *out)
{
    Command *command = flow->command;
    *out = (Ledger){flow, json_member(position, "settled")};
    if (!position) return STATUS_OK;
    Text text, bytes;
    char *decoded = json_as_text(json_member(position, "recent"), &text)
                        ? arena_allocate(command->arena, text.length, command->error)
                        : NULL;
    if (!decoded || !parse_base64(text, decoded, &bytes.length))
        return flow_state_fail(flow, "list of loaded files");
    TRY(adopt(flow, (Text){decoded, bytes.length}, &out->recent));
    if (!out->file_name) return STATUS_OK;
    const char *path = flow_file_path(flow, flow_file_name(flow, out->file_name));
    NEED(path);
    TRY(store_read(command->runtime->store, path, command->arena, &bytes, command->error));
    int64_t checksum = 0;
    json_as_integer(json_member(position, "checksum"), &checksum);
    if (checksum != (int64_t)XXH3_64bits(bytes.data, bytes.length))
        return flow_state_fail(flow, "list of loaded files");
    return adopt(flow, bytes, &out->settled);
}

static const LedgerEntry *search(const LedgerEntries *entries, LedgerEntry entry)
{
    return entries->count
               ? bsearch(&entry, entries->items, entries->count, sizeof entry, compare_entries)
               : NULL;
}

const LedgerEntry *ledger_find(const Ledger *ledger, LedgerEntry entry)
{
    const LedgerEntry *found = search(&ledger->recent, entry);
    return found ? found : search(&ledger->settled, entry);
}

uint64_t ledger_count(const Ledger *ledger)
{
    uint64_t count = ledger->settled.count;
    for (uint32_t i = 0; i < ledger->recent.count; i++) {
        count += !search(&ledger->settled, ledger->recent.items[i]);
    }
    return count;
}

Status ledger_add(Ledger *ledger, LedgerEntry entry)
{
    return LIST_APPEND(ledger->flow->command->arena, ledger->flow->command->error, &ledger->added,
                       entry);
}

/* Of two entries for one name, the newer stays. */
static Status merge_into(const Flow *flow, LedgerEntries *newer, const LedgerEntries *older)
{
    if (newer->count) qsort(newer->items, newer->count, sizeof(LedgerEntry), compare_entries);
    LedgerEntries all = {ARENA_ARRAY(flow->command->arena, LedgerEntry,
                                     (size_t)newer->count + older->count, flow->command->error)};
    NEED(all.items);
    for (uint32_t i = 0, j = 0; i < newer->count || j < older->count;) {
        const bool takes_newer =
            j == older->count ||
            (i < newer->count && compare_entries(&newer->items[i], &older->items[j]) <= 0);
        const LedgerEntry next = takes_newer ? newer->items[i++] : older->items[j++];
        if (all.count == 0 || compare_entries(&all.items[all.count - 1], &next) != 0)
            all.items[all.count++] = next;
    }
    *newer = all;
    return STATUS_OK;
}

Status ledger_save(Ledger *ledger, Buffer *position)
{
    Flow *flow = ledger->flow;
    Command *command = flow->command;
    LedgerEntries recent = ledger->added, settled = ledger->settled;
    TRY(merge_into(flow, &recent, &ledger->recent));
    const char *name = NULL;
    if (ledger->added.count && recent.count > LEAST_RECENT + settled.count / SETTLED_PER_RECENT) {
        TRY(merge_into(flow, &recent, &settled));
        settled = recent;
        recent.count = 0;
        const char *path = flow_file_path(flow, name = flow_file_add(flow, "loaded"));
        NEED(path);
        TRY(store_put(command->runtime->store, path, PUT_IF_ABSENT, bytes_of(&settled),
                      command->arena, command->error));
    } else if (ledger->file_name) {
        NEED(name = flow_file_keep(flow, ledger->file_name));
    }
    json_put_string(position, "settled", name);
    if (name)
        json_put_integer(position, "checksum",
                         (int64_t)XXH3_64bits(settled.items, bytes_of(&settled).length));
    json_write_key(position, text_of("recent"));
    buffer_append_byte(position, '"');
    format_base64(bytes_of(&recent), position);
    buffer_append_byte(position, '"');
    return STATUS_OK;
}
