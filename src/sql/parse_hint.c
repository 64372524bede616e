/* parse_hint.c: the hints that set how many files a query's rows are written to. As in Spark, a
 * hint that is not understood is a comment. */
#include "sql/parser.h"

#include "column/value_text.h"

#include <ctype.h>

/* What stands in a hint comment at the start of `text`. */
static Text hint_text(Text text)
{
    while (text.length && isspace((uint8_t)text.data[0])) {
        text = text_slice(text, 1, text.length);
    }
    const char *end =
        text_starts_with(text, "/*+") ? memmem(text.data + 3, text.length - 3, "*/", 2) : NULL;
    return end ? text_slice(text, 3, (size_t)(end - text.data)) : text_of("");
}

Status parse_hints(Parser *parser, const Relation *query)
{
    const Text keyword = parser->token[-1].text;
    const size_t start = (size_t)(keyword.data - parser->sql.data) + keyword.length;
    if (start > parser->sql.length) return STATUS_OK;
    const Text hints = hint_text(text_slice(parser->sql, start, parser->sql.length));
    size_t offset = 0;
    for (Token name; (name = lexer_next(hints, &offset)).kind != TOKEN_END;) {
        if (!text_equal_folded(name.text, text_of("REPARTITION")) &&
            !text_equal_folded(name.text, text_of("COALESCE"))) {
            continue;
        }
        int64_t count;
        if (!text_equal(lexer_next(hints, &offset).text, text_of("(")) ||
            !parse_integer(lexer_next(hints, &offset).text, &count)) {
            continue;
        }
        if (count < 1 || count > INT32_MAX) {
            return PARSER_FAIL(parser, (int32_t)start, ERROR_PARSE_SYNTAX_ERROR,
                               "%.*s takes a number from 1 to %d", TEXT_ARGUMENT(name.text),
                               INT32_MAX);
        }
        return LIST_APPEND(parser->arena, parser->error, &parser->hints,
                           ((Hint){query, (uint32_t)count}));
    }
    return STATUS_OK;
}

uint32_t hinted_file_count(const Parser *parser, const Relation *query)
{
    for (; query; query = query->input) {
        for (uint32_t i = 0; i < parser->hints.count; i++) {
            if (parser->hints.items[i].query == query) return parser->hints.items[i].file_count;
        }
        const bool passes_rows_on =
            query->kind == RELATION_SELECT
                ? !query->select.distinct && !query->select.group_by.count
                : query->kind == RELATION_WITH || query->kind == RELATION_ALIAS;
        if (!passes_rows_on) break;
    }
    return 0;
}
