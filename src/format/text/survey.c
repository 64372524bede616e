#include "format/text/survey.h"

enum {
    CHUNK_BYTES_PER_ROW = 8192, /* 16 MiB for full batches, which makes a good row group. */
    CHUNKS_PER_THREAD = 16,     /* In one wave; an error is noticed when its wave ends. */
    GUESSES = 8,
};

/* Preparing */

typedef struct {
    Survey *survey;
    Arena **arenas;
} Preparation;

static Status prepare_in(Survey *survey, TextFile *file, Arena *arena, Arena *scratch, Error *error)
{
    Blocks blocks;
    TRY(blocks_open(&blocks, file, 0, false, scratch, error));
    /* Half of UTF-16's bytes are 0 in ASCII text, and all of them pass for UTF-8. */
    const Text start = blocks_text(&blocks);
    if (memchr(start.data, '\0', MIN(start.length, 2))) {
        error_set(error, ERROR_MALFORMED_RECORD_IN_PARSING,
                  "the text begins with a zero byte, so its encoding is another");
        error_hint(error, "Name the file's own: read_files('...', encoding => 'UTF-16LE').");
        return blocks_locate(&blocks, start.data, error);
    }
    TRY(survey->prepare(survey, &blocks, arena, &file->details, error));
    file->is_plain = blocks.stream->is_plain;
    return LIST_APPEND(arena, error, &file->boundaries, blocks_offset(&blocks));
}

static Status prepare_file(void *context, size_t index, Error *error)
{
    const Preparation *preparation = context;
    Arena *arena = preparation->arenas[index];
    Arena scratch = {.memory = arena->memory};
    const Status status =
        prepare_in(preparation->survey, &preparation->survey->files[index], arena, &scratch, error);
    arena_release(&scratch);
    return status;
}

Status survey_prepare(Survey *survey, Runtime *runtime, const FileList *files, Arena *arena,
                      Error *error)
{
    const char *encoding = survey->encoding;
    if (encoding && (name_equal(encoding, "UTF-8") || name_equal(encoding, "UTF8"))) {
        encoding = NULL;
    }
    Preparation preparation = {survey, ARENA_ARRAY(arena, Arena *, files->count, error)};
    NEED(preparation.arenas);
    NEED(survey->files = ARENA_NEW(arena, TextFile, files->count, error));
    survey->file_count = files->count;
    for (uint32_t i = 0; i < files->count; i++) {
        const FileInfo *info = &files->items[i];
        survey->files[i] = (TextFile){runtime, *info, encoding};
        NEED(preparation.arenas[i] = arena_child(arena, error));
        runtime->progress_total += info->size;
    }
    return parallel_for(runtime->pool, files->count, prepare_file, &preparation, error);
}

/* Reading */

static void tally_add(Tally *tally, Tally more)
{
    if (!tally->bad_file) {
        tally->bad_file = more.bad_file;
        tally->bad_offset = more.bad_offset;
    }
    tally->rows += more.rows;
    tally->malformed += more.malformed;
}

void tally_malformed(Tally *tally, const Blocks *blocks, const char *place)
{
    tally_add(tally, (Tally){0, 1, blocks->file, blocks_offset_of(blocks, place)});
}

typedef struct {
    TextFile *file;
    uint64_t first; /* It takes the records that begin from here, */
    uint64_t limit; /* and before here. */
    Arena arena;

    bool is_read;
    uint64_t start;
    uint64_t end;
    Tally tally;
    Shape shape;
} Chunk;

typedef struct {
    const Survey *survey;
    Chunk *chunks;
    uint32_t count;
} Wave;

/* Moves past `count` runs of line ends, as far as the first block shows them. */
static bool skip_lines(Blocks *blocks, uint32_t count, const char *indentation)
{
    const Text text = blocks_text(blocks);
    const char *place = text.data;
    for (uint32_t i = 0; i < count; i++) {
        if (i) place += strspn(place, "\r\n");
        place += strcspn(place, "\r\n");
        if (*place == '\0') return false;
        place += 1 + strspn(place + 1, indentation);
    }
    blocks->position += (size_t)(place - text.data);
    return true;
}

/* With `guess` 0, a record begins at `offset`; else, perhaps, after so many line ends. */
static Status read_in(const Survey *survey, Chunk *chunk, uint64_t offset, uint32_t guess,
                      Arena *scratch, Error *error)
{
    Blocks blocks;
    TRY(blocks_open(&blocks, chunk->file, offset, guess > 0, scratch, error));
    if (!skip_lines(&blocks, guess, survey->indentation)) return STATUS_OK;
    chunk->start = blocks_offset(&blocks);
    TRY(survey->read_records(survey, &blocks, chunk->limit, &chunk->shape, &chunk->arena, scratch,
                             &chunk->tally, error));
    chunk->end = blocks_offset(&blocks);
    chunk->is_read = true;
    return STATUS_OK;
}

static Status read_chunk(const Survey *survey, Chunk *chunk, uint64_t offset, uint32_t guess,
                         Error *error)
{
    arena_reset(&chunk->arena);
    *chunk = (Chunk){chunk->file, chunk->first, chunk->limit, chunk->arena};
    Arena scratch = {.memory = chunk->arena.memory};
    const Status status = read_in(survey, chunk, offset, guess, &scratch, error);
    arena_release(&scratch);
    return status;
}

static Status try_chunk(void *context, size_t index, Error *error)
{
    const Wave *wave = context;
    Chunk *chunk = &wave->chunks[index];
    const TextFile *file = chunk->file;
    if (chunk->first == file->boundaries.items[0]) {
        TRY(read_chunk(wave->survey, chunk, chunk->first, 0, error));
    }
    /* A wrong guess fails at once, as a rule. A fault further on is likely to be real. */
    for (uint32_t guess = 1; guess <= GUESSES && !chunk->is_read; guess++) {
        Error ignored;
        const Status status = read_chunk(wave->survey, chunk, chunk->first - 1, guess, &ignored);
        if (status == STATUS_OK || chunk->tally.rows > BATCH_ROWS) break;
    }
    const uint64_t passed = chunk->first == file->boundaries.items[0] ? 0 : chunk->first;
    file->runtime->progress_done += MIN(chunk->limit, file->info.size) - passed;
    return runtime_check_canceled(file->runtime, error);
}

static Status finish_wave(Survey *survey, Wave *wave, Runtime *runtime, Arena *arena, Error *error)
{
    TRY(parallel_for(runtime->pool, wave->count, try_chunk, wave, error));
    for (uint32_t i = 0; i < wave->count; i++) {
        Chunk *chunk = &wave->chunks[i];
        TextFile *file = chunk->file;
        const uint64_t start = file->boundaries.items[file->boundaries.count - 1];
        if (start >= chunk->limit) continue;
        if (!chunk->is_read || chunk->start != start) {
            TRY(read_chunk(survey, chunk, start, 0, error));
        }
        TRY(shape_merge(&survey->shape, &chunk->shape, arena, error));
        tally_add(&survey->tally, chunk->tally);
        if (chunk->end > start) TRY(LIST_APPEND(arena, error, &file->boundaries, chunk->end));
    }
    wave->count = 0;
    return STATUS_OK;
}

static Status read_files(Survey *survey, Wave *wave, uint32_t wave_size, Runtime *runtime,
                         Arena *arena, Error *error)
{
    const uint64_t chunk_bytes = (uint64_t)runtime->batch_rows * CHUNK_BYTES_PER_ROW;
    for (uint32_t i = 0; i < survey->file_count; i++) {
        TextFile *file = &survey->files[i];
        for (uint64_t first = file->boundaries.items[0]; first != UINT64_MAX;) {
            /* The last chunk takes a little more, rather than leave a sliver. */
            const bool is_last = !file->is_plain || first + chunk_bytes * 5 / 4 >= file->info.size;
            const uint64_t limit = is_last ? UINT64_MAX : first + chunk_bytes;
            Chunk *chunk = &wave->chunks[wave->count++];
            *chunk = (Chunk){file, first, limit, chunk->arena};
            if (wave->count == wave_size) TRY(finish_wave(survey, wave, runtime, arena, error));
            first = limit;
        }
    }
    return finish_wave(survey, wave, runtime, arena, error);
}

Status survey_read(Survey *survey, Runtime *runtime, Arena *arena, Error *error)
{
    const uint32_t wave_size = thread_pool_size(runtime->pool) * CHUNKS_PER_THREAD;
    Wave wave = {survey, ARENA_NEW(arena, Chunk, wave_size, error)};
    NEED(wave.chunks);
    for (uint32_t i = 0; i < wave_size; i++) {
        wave.chunks[i].arena.memory = arena->memory;
    }
    const Status status = read_files(survey, &wave, wave_size, runtime, arena, error);
    for (uint32_t i = 0; i < wave_size; i++) {
        arena_release(&wave.chunks[i].arena);
    }
    return status;
}

/* Cutting without reading */

typedef struct {
    TextFile *file;
    uint64_t offset; /* Where to look, and then what was found, or 0. */
} Cut;

typedef struct {
    const char *(*find)(Text text);
    LIST(Cut) cuts;
} Cutting;

/* A fault in the text is left for the split that meets it. */
static Status place_cut(void *context, size_t index, Error *error)
{
    const Cutting *cutting = context;
    Cut *cut = &cutting->cuts.items[index];
    Arena scratch = {.memory = cut->file->runtime->memory};
    Blocks blocks;
    const bool is_open =
        blocks_open(&blocks, cut->file, cut->offset, true, &scratch, &(Error){0}) == STATUS_OK;
    const char *record = is_open ? cutting->find(blocks_text(&blocks)) : NULL;
    cut->offset = record ? blocks_offset_of(&blocks, record) : 0;
    arena_release(&scratch);
    return runtime_check_canceled(cut->file->runtime, error);
}

Status survey_cut(Survey *survey, const char *(*find)(Text text), Runtime *runtime, Arena *arena,
                  Error *error)
{
    enum { GUESSED_ROW_BYTES = 100 };
    const uint64_t chunk_bytes = (uint64_t)runtime->batch_rows * CHUNK_BYTES_PER_ROW;
    Cutting cutting = {find};
    for (uint32_t i = 0; i < survey->file_count; i++) {
        TextFile *file = &survey->files[i];
        for (uint64_t offset = chunk_bytes;
             file->is_plain && offset + chunk_bytes / 4 < file->info.size; offset += chunk_bytes) {
            TRY(LIST_APPEND(arena, error, &cutting.cuts, (Cut){file, offset}));
        }
        survey->tally.rows += 1 + file->info.size / GUESSED_ROW_BYTES;
        runtime->progress_done += file->info.size;
    }
    TRY(parallel_for(runtime->pool, cutting.cuts.count, place_cut, &cutting, error));
    for (uint32_t i = 0; i < cutting.cuts.count; i++) {
        const Cut cut = cutting.cuts.items[i];
        if (cut.offset > cut.file->boundaries.items[cut.file->boundaries.count - 1])
            TRY(LIST_APPEND(arena, error, &cut.file->boundaries, cut.offset));
    }
    for (uint32_t i = 0; i < survey->file_count; i++) {
        TRY(LIST_APPEND(arena, error, &survey->files[i].boundaries, UINT64_MAX));
    }
    return STATUS_OK;
}

/* Splits */

Status survey_open(Runtime *runtime, const OpenRequest *request, Arena *arena, const DataFile **out,
                   Error *error)
{
    TextDataFile *opened = ARENA_NEW(arena, TextDataFile, 1, error);
    NEED(opened);
    opened->survey = request->layout->details;
    opened->file = &opened->survey->files[request->file_index];
    opened->wanted = request->wanted;
    opened->data_file.split_count = opened->file->boundaries.count - 1;
    opened->data_file.read_split = opened->survey->read_split;
    *out = &opened->data_file;
    return STATUS_OK;
}

Status survey_open_split(const TextDataFile *file, uint32_t split, Arena *arena, Blocks *blocks,
                         uint64_t *limit, Error *error)
{
    const uint64_t *boundaries = file->file->boundaries.items;
    *limit = boundaries[split + 1];
    return blocks_open(blocks, file->file, boundaries[split], false, arena, error);
}
