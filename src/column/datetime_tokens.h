/* datetime_tokens.h: a compiled pattern, as the files that format and parse by it see it. */
#ifndef SILT_COLUMN_DATETIME_TOKENS_H
#define SILT_COLUMN_DATETIME_TOKENS_H

#include "column/datetime_pattern.h"

/* A run of one letter, a bracket around an optional part, or with `count` 0, a literal byte. */
typedef struct {
    char letter;
    uint32_t count;
} Token;

struct DatetimePattern {
    LIST(Token) tokens;
    bool has_era;
};

extern const char *const era_names[2][2];

/* Three letters give the short form of a name, and four the full one. */
static inline Text name_for(Token token, const char *name)
{
    return (Text){name, token.count < 4 ? 3 : strlen(name)};
}

static inline bool is_offset_letter(char letter)
{
    return letter == 'X' || letter == 'x' || letter == 'Z' || letter == 'O';
}

static inline bool is_letter(char byte)
{
    return (unsigned)((byte | 0x20) - 'a') < 26;
}

#endif
