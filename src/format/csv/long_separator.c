/* long_separator.c: marks cells and lines by the kernel's rules, but a byte at a time. */
#include "format/csv/csv.h"

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static bool ends_cell(Text text, size_t position, Text separator)
{
    return is_line_end(text.data[position]) ||
           (text.length - position >= separator.length &&
            memcmp(text.data + position, separator.data, separator.length) == 0);
}

/* From just after an opening quote to just after the closing one, or to the end. */
static size_t skip_quoted(Text text, size_t position, Punctuation punctuation)
{
    while (position < text.length) {
        const char byte = text.data[position++];
        const char next = text.data[position];
        const bool is_escape = punctuation.escape && byte == punctuation.escape;
        if ((is_escape || byte == punctuation.quote) &&
            (next == punctuation.quote || next == byte)) {
            position++;
        } else if (byte == punctuation.quote) {
            return position;
        }
    }
    return text.length;
}

static size_t skip_spaces(Text text, size_t position, Text separator)
{
    while (position < text.length && text.data[position] == ' ' &&
           !ends_cell(text, position, separator)) {
        position++;
    }
    return position;
}

void find_marks_of_long_separator(Text text, Punctuation punctuation, Text separator, Marks *marks)
{
    marks->cell_ends->length = marks->line_ends->length = 0;
    marks->has_stray_quote = false;
    buffer_append(marks->cell_ends, &(uint32_t){UINT32_MAX}, sizeof(uint32_t));
    bool begins_line = true;
    bool is_comment = false;
    uint32_t entry = 1;
    for (size_t position = 0; position < text.length; position++, entry++) {
        if (begins_line) {
            is_comment = punctuation.comment && text.data[position] == punctuation.comment;
        }
        position = skip_spaces(text, position, separator);
        if (!is_comment && punctuation.quote && text.data[position] == punctuation.quote) {
            position = skip_spaces(text, skip_quoted(text, position + 1, punctuation), separator);
            if (position < text.length && !ends_cell(text, position, separator)) {
                /* The end of the text may have cut a separator, unless a line ends there. */
                marks->has_stray_quote = text.length - position >= separator.length ||
                                         is_line_end(text.data[text.length - 1]);
                return;
            }
        }
        while (position < text.length && !ends_cell(text, position, separator)) {
            position++;
        }
        if (position >= text.length) return;
        begins_line = is_line_end(text.data[position]);
        if (begins_line) {
            buffer_append(marks->line_ends, &entry, sizeof entry);
        } else {
            position += separator.length - 1;
        }
        buffer_append(marks->cell_ends, &(uint32_t){(uint32_t)position}, sizeof(uint32_t));
    }
}
