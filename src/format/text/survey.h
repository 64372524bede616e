/* survey.h: one parallel pass over text files that checks every record, gathers the evidence for
 * their types, and cuts them into splits.
 *
 * Where a record begins depends on all that came before it, since a line may end inside quotes. So
 * each chunk of a file guesses that one begins at its first line, and reads on until a record
 * begins in the next chunk. A guess counts only if the chunk before ended exactly there. Otherwise,
 * and after any error, the chunk is read again from the place that is then known. */
#ifndef SILT_FORMAT_TEXT_SURVEY_H
#define SILT_FORMAT_TEXT_SURVEY_H

#include "format/format.h"
#include "format/text/blocks.h"
#include "format/text/shape.h"

/* What some records came to. */
typedef struct {
    uint64_t rows;
    uint64_t malformed;       /* Records, whether or not they are among the rows. */
    const TextFile *bad_file; /* The first of those is here, */
    uint64_t bad_offset;      /* and begins here. */
} Tally;

/* Counts a malformed record, which begins at a byte of the window. */
void tally_malformed(Tally *tally, const Blocks *blocks, const char *place);

typedef struct Survey Survey;

struct Survey {
    /* Moves `blocks` from the start of a file to its first record, and may set `*details`. Files
     * are prepared in parallel, each with an arena of its own that lasts. */
    Status (*prepare)(const Survey *survey, Blocks *blocks, Arena *arena, const void **details,
                      Error *error);

    /* Moves `blocks` past the records that begin before the offset `limit`, and counts them.
     * `shape` lives in `arena`. */
    Status (*read_records)(const Survey *survey, Blocks *blocks, uint64_t limit, Shape *shape,
                           Arena *arena, Arena *scratch, Tally *tally, Error *error);

    /* DataFile.read_split, whose `file` is a TextDataFile. */
    Status (*read_split)(const DataFile *file, uint32_t split, Arena *arena, SplitReader **out,
                         Error *error);

    const char *indentation; /* The bytes that may precede a record on its line. */
    const char *encoding;

    /* The results. */
    TextFile *files;
    uint32_t file_count;
    Shape shape;
    Tally tally;
};

/* The two steps. Between them, a format may reconcile what it found in the files' first lines. */
MUST_CHECK Status survey_prepare(Survey *survey, Runtime *runtime, const FileList *files,
                                 Arena *arena, Error *error);
MUST_CHECK Status survey_read(Survey *survey, Runtime *runtime, Arena *arena, Error *error);

/* In place of survey_read, where no evidence is needed and `find` can tell from any text a place
 * where a record surely begins, or NULL. Nothing is checked, and the count of rows is a guess. */
MUST_CHECK Status survey_cut(Survey *survey, const char *(*find)(Text text), Runtime *runtime,
                             Arena *arena, Error *error);

/* What `open` gives for all of these formats. */
typedef struct TextDataFile TextDataFile;

struct TextDataFile {
    DataFile data_file;
    const Survey *survey;
    const TextFile *file;
    const Type *wanted;
};

/* FileFormat.open, for a layout whose `details` begin with a Survey. */
MUST_CHECK Status survey_open(Runtime *runtime, const OpenRequest *request, Arena *arena,
                              const DataFile **out, Error *error);

/* Puts `blocks` at the first record of a split, and gives the offset at which the next begins. */
MUST_CHECK Status survey_open_split(const TextDataFile *file, uint32_t split, Arena *arena,
                                    Blocks *blocks, uint64_t *limit, Error *error);

#endif
