#include "prompt.h"

#include "completion.h"
#include "signals.h"

#include <ctype.h>
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { HISTORY_ENTRIES = 2000, LISTED_WORDS = 120 };

static const char help[] = "End a statement with a semicolon; it may span several lines.\n"
                           "  Tab        completes a keyword, function, table or column\n"
                           "  Up, Down   walk through the history; Ctrl-R searches it\n"
                           "  Ctrl-C     cancels the statement, or drops what was typed\n"
                           "  Ctrl-D     leaves, as `exit` and `quit` do\n"
                           "To begin:\n"
                           "  SHOW TABLES;\n"
                           "  CREATE TABLE orders AS SELECT * FROM csv.`orders.csv`;\n"
                           "  DESCRIBE HISTORY orders;\n";

typedef struct {
    Shell *shell;
    EditLine *editor;
    History *history;
    History *saved;     /* The same entries without their secrets, for the file. */
    Bytes history_path; /* Empty if the history is not kept. */
    Script input;       /* The lines since the prompt was last clear. */
} Prompt;

static Prompt *prompt_of(EditLine *editor)
{
    void *prompt = NULL;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return prompt;
}

static char *prompt_text(EditLine *editor)
{
    return prompt_of(editor)->input.text.length ? "   -> " : "silt> ";
}

/* Completion */

static void list_words(const Words *words)
{
    const size_t count = words->count < LISTED_WORDS ? words->count : LISTED_WORDS;
    size_t width = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t needed = display_width(words->items[i], strlen(words->items[i])) + 2;
        if (needed > width) width = needed;
    }
    const size_t screen_width = terminal_width(STDERR_FILENO);
    for (size_t i = 0, used = screen_width; i < count; i++, used += width) {
        if (used + width > screen_width) {
            fputc('\n', stderr);
            used = 0;
        }
        Bytes word = {0};
        bytes_append_visible(&word, words->items[i], strlen(words->items[i]));
        const size_t filled = display_width(word.data, word.length);
        fprintf(stderr, "%s%*s", word.data, filled < width ? (int)(width - filled) : 1, "");
        free(word.data);
    }
    if (count < words->count) fprintf(stderr, "\nand %zu more", words->count - count);
    fputc('\n', stderr);
}

/* How many bytes, of whole characters, all the words begin with. They are sorted. */
static size_t shared_length(const Words *words)
{
    const char *first = words->items[0];
    const char *last = words->items[words->count - 1];
    size_t length = 0;
    while (first[length] && strncasecmp(first + length, last + length, 1) == 0) {
        length++;
    }
    while ((first[length] & 0xC0) == 0x80) {
        length--;
    }
    return length;
}

/* The text in which to look for tables. FROM comes after the columns, so it includes the statement
 * before, which often names the same table. */
static Bytes surrounding_sql(const Prompt *prompt, const LineInfo *line)
{
    Bytes sql = {0};
    HistEvent previous;
    if (history(prompt->history, &previous, H_FIRST) >= 0) bytes_print(&sql, previous.str);
    bytes_print(&sql, "\n");
    bytes_append(&sql, prompt->input.text.data, prompt->input.text.length);
    bytes_append(&sql, line->buffer, (size_t)(line->lastchar - line->buffer));
    return sql;
}

static unsigned char complete(EditLine *editor, int key)
{
    const LineInfo *line = el_line(editor);
    const char *start = line->cursor;
    while (start > line->buffer && is_word_byte(start[-1])) {
        start--;
    }
    /* Pasted SQL is often indented with tabs. */
    if (line->buffer + strspn(line->buffer, " ") >= line->cursor) {
        el_insertstr(editor, "    ");
        return CC_REFRESH;
    }
    const Prompt *prompt = prompt_of(editor);
    Bytes typed = {0};
    bytes_append(&typed, start, (size_t)(line->cursor - start));
    Bytes sql = surrounding_sql(prompt, line);
    Words words = complete_word(prompt->shell->session, typed.data, sql.data);

    unsigned char action = CC_REFRESH;
    const size_t shared = words.count ? shared_length(&words) : 0;
    if (shared > typed.length) {
        words.items[0][shared] = '\0';
        el_insertstr(editor, words.items[0] + typed.length);
    } else if (words.count > 1) {
        list_words(&words);
        action = CC_REDISPLAY;
    } else {
        action = CC_REFRESH_BEEP;
    }
    words_release(&words);
    free(sql.data);
    free(typed.data);
    return action;
}

/* History */

static void open_history(Prompt *prompt)
{
    const char *path = getenv("SILT_HISTORY");
    const char *home = getenv("HOME");
    if (path) {
        bytes_print(&prompt->history_path, path);
    } else if (home) {
        bytes_print(&prompt->history_path, home);
        bytes_print(&prompt->history_path, "/.silt_history");
    }
    History *const both[] = {prompt->history, prompt->saved};
    for (size_t i = 0; i < 2; i++) {
        HistEvent event;
        history(both[i], &event, H_SETSIZE, HISTORY_ENTRIES);
        history(both[i], &event, H_SETUNIQUE, 1);
        if (prompt->history_path.length)
            history(both[i], &event, H_LOAD, prompt->history_path.data);
    }
}

/* The lines of a statement become one entry, which is saved before it runs. */
static void remember(Prompt *prompt)
{
    Bytes entry = {0};
    bytes_print(&entry, prompt->input.text.data);
    while (entry.length && isspace((unsigned char)entry.data[entry.length - 1])) {
        bytes_truncate(&entry, entry.length - 1);
    }
    HistEvent event;
    history(prompt->history, &event, H_ENTER, entry.data);
    if (prompt->history_path.length) {
        silt_redact(entry.data, entry.length);
        history(prompt->saved, &event, H_ENTER, entry.data);
        history(prompt->saved, &event, H_SAVE, prompt->history_path.data);
    }
    free(entry.data);
}

/* The loop */

static void clear_input(Prompt *prompt)
{
    bytes_truncate(&prompt->input.text, 0);
    prompt->input.position = 0;
}

static bool is_command(const char *line, const char *command)
{
    line += strspn(line, " .\\");
    const size_t length = strlen(command);
    if (strncasecmp(line, command, length) != 0) return false;
    return line[length + strspn(line + length, " ;\r\n")] == '\0';
}

/* Whether the input ends after a semicolon, and not inside a statement or a comment. */
static bool is_finished(Script input)
{
    while (script_has_statement(&input)) {
        size_t start, end;
        if (!silt_next_statement(input.text.data + input.position,
                                 input.text.length - input.position, &start, &end)) {
            return false;
        }
        input.position += end;
    }
    return true;
}

/* Gives false if the user wants to leave. */
static bool accept_line(Prompt *prompt, const char *line)
{
    if (prompt->input.text.length == 0) {
        if (is_command(line, "exit") || is_command(line, "quit") || is_command(line, "q")) {
            return false;
        }
        if (is_command(line, "help") || is_command(line, "?")) {
            fputs(help, stderr);
            return true;
        }
    }
    bytes_print(&prompt->input.text, line);
    if (!is_finished(prompt->input)) return true;
    if (script_has_statement(&prompt->input)) {
        remember(prompt);
        run_script(prompt->shell, &prompt->input, SCRIPT_LAST);
    }
    clear_input(prompt);
    return true;
}

static void read_lines(Prompt *prompt)
{
    while (!signals_terminating()) {
        signals_clear();
        int length;
        const char *line = el_gets(prompt->editor, &length);
        if (line) {
            if (!accept_line(prompt, line)) return;
            continue;
        }
        fputc('\n', stderr);
        if (length == 0 || errno != EINTR) return;
        if (signals_received()) clear_input(prompt);
    }
}

static void configure_editor(Prompt *prompt)
{
    EditLine *editor = prompt->editor;
    el_set(editor, EL_CLIENTDATA, prompt);
    el_set(editor, EL_PROMPT, prompt_text);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, prompt->history);
    /* The narrow call would copy these names and never free them. */
    el_wset(editor, EL_ADDFN, L"silt-complete", L"Complete the word before the cursor", complete);
    el_set(editor, EL_BIND, "^I", "silt-complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(editor, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(editor, NULL);
}

ExitStatus run_prompt(Shell *shell)
{
    /* SQL is UTF-8 whatever the user's locale; in another, libedit would drop letters. */
    if (!setlocale(LC_CTYPE, "C.UTF-8")) setlocale(LC_CTYPE, "");

    /* Results may go to a file while the user types. */
    FILE *screen = isatty(STDOUT_FILENO) ? stdout : stderr;
    Prompt prompt = {shell, el_init("silt", stdin, screen, stderr), history_init(), history_init()};
    const bool is_ready = prompt.editor && prompt.history && prompt.saved;
    if (is_ready) {
        open_history(&prompt);
        configure_editor(&prompt);
        fprintf(stderr, "silt %s. Type `help` for help, and Ctrl-D to leave.\n", silt_version());
        read_lines(&prompt);
    } else {
        report_system_error("set up", "the terminal", errno);
    }
    if (prompt.editor) el_end(prompt.editor);
    if (prompt.history) history_end(prompt.history);
    if (prompt.saved) history_end(prompt.saved);
    free(prompt.history_path.data);
    free(prompt.input.text.data);
    return is_ready && !signals_terminating() ? EXIT_OK : EXIT_ERROR;
}
