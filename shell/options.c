#include "options.h"

#include "bytes.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char help[] =
    "Usage: silt [OPTION]...\n"
    "Runs SQL on Delta Lake tables, and on Parquet, CSV and JSON files.\n"
    "With no -c or -f it reads standard input; on a terminal that is a shell.\n"
    "\n"
    "  -c, --command SQL        run these statements; may be repeated\n"
    "  -f, --file FILE          run this script (- is standard input); may be repeated\n"
    "  -w, --warehouse FOLDER   where tables live; else $SILT_WAREHOUSE, else ./warehouse\n"
    "  -o, --output FILE        write the last result to a .parquet, .csv or .jsonl\n"
    "                           file, and print none\n"
    "      --format FORMAT      table (the default), csv, tsv, json, jsonl or markdown\n"
    "      --param NAME=VALUE   give :NAME a string value; may be repeated\n"
    "      --threads N          use N threads; the default is one per core\n"
    "      --memory-limit SIZE  stay within SIZE, such as 500MB or 2GB\n"
    "      --timer              show how long each statement took\n"
    "      --fail-on-rows       exit with 1 if the last result has rows\n"
    "  -h, --help               show this help\n"
    "  -V, --version            show the version\n"
    "\n"
    "Examples:\n"
    "  silt -c 'CREATE TABLE orders AS SELECT * FROM csv.`orders.csv`'\n"
    "  silt -c 'SELECT * FROM orders WHERE city = :city' --param city=Oslo\n"
    "  silt -c 'SELECT * FROM orders VERSION AS OF 0' -o first.parquet\n"
    "  silt -c 'DESCRIBE HISTORY delta.`/data/events`' --format jsonl\n"
    "\n"
    "Exit status: 0 for success, 1 for an error, 2 for a wrong call, and 3 for a write\n"
    "that lost to a concurrent one and can be run again.\n";

enum {
    OPTION_FORMAT = 256,
    OPTION_PARAMETER,
    OPTION_THREADS,
    OPTION_MEMORY_LIMIT,
    OPTION_TIMER,
    OPTION_FAIL_ON_ROWS,
};

static const struct option long_options[] = {
    {"command", required_argument, NULL, 'c'},
    {"file", required_argument, NULL, 'f'},
    {"warehouse", required_argument, NULL, 'w'},
    {"output", required_argument, NULL, 'o'},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"param", required_argument, NULL, OPTION_PARAMETER},
    {"threads", required_argument, NULL, OPTION_THREADS},
    {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},
    {"timer", no_argument, NULL, OPTION_TIMER},
    {"fail-on-rows", no_argument, NULL, OPTION_FAIL_ON_ROWS},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static ExitStatus point_to_help(void)
{
    fputs("Try 'silt --help'.\n", stderr);
    return EXIT_WRONG_CALL;
}

__attribute__((format(printf, 1, 2))) static ExitStatus wrong_call(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("silt: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return point_to_help();
}

static ExitStatus set(SiltSession *session, const char *option, const char *setting,
                      const char *value)
{
    if (silt_set(session, setting, value) == SILT_OK) return EXIT_OK;
    return wrong_call("%s: %s", option, silt_error_message(session));
}

static ExitStatus bind_parameter(SiltSession *session, const char *pair)
{
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair) return wrong_call("--param takes NAME=VALUE, not '%s'", pair);
    Bytes name = {0};
    bytes_append(&name, pair, (size_t)(equals - pair));
    const SiltStatus status = silt_bind(session, name.data, equals + 1);
    free(name.data);
    return status == SILT_OK ? EXIT_OK : wrong_call("--param: %s", silt_error_message(session));
}

static ExitStatus choose_format(const char *name, Options *out)
{
    static const char *const formats[] = {"table", "csv", "tsv", "json", "jsonl", "markdown", NULL};
    for (size_t i = 0; formats[i]; i++) {
        if (strcasecmp(name, formats[i]) != 0) continue;
        out->format = formats[i];
        return EXIT_OK;
    }
    return wrong_call("--format is table, csv, tsv, json, jsonl or markdown, not '%s'", name);
}

static ExitStatus apply(int option, const char *value, SiltSession *session, Options *out)
{
    switch (option) {
    case 'c':
    case 'f':
        out->sources[out->source_count++] = (Source){value, .is_file = option == 'f'};
        return EXIT_OK;
    case 'w':
        return set(session, "--warehouse", "silt.warehouse", value);
    case 'o':
        if (out->output_path) return wrong_call("-o can be given only once");
        out->output_path = value;
        return EXIT_OK;
    case OPTION_FORMAT:
        return choose_format(value, out);
    case OPTION_PARAMETER:
        out->has_input_parameter |= strstr(value, "=" STANDARD_INPUT_PATH) != NULL;
        return bind_parameter(session, value);
    case OPTION_THREADS:
        return set(session, "--threads", "silt.threads", value);
    case OPTION_MEMORY_LIMIT:
        return set(session, "--memory-limit", "silt.memoryLimit", value);
    case OPTION_TIMER:
        out->shows_time = true;
        return EXIT_OK;
    case OPTION_FAIL_ON_ROWS:
        out->fails_on_rows = true;
        return EXIT_OK;
    case 'h':
        fputs(help, stdout);
        out->is_answered = true;
        return EXIT_OK;
    case 'V':
        printf("silt %s\n", silt_version());
        out->is_answered = true;
        return EXIT_OK;
    default:
        return point_to_help(); /* getopt_long has said what is wrong. */
    }
}

ExitStatus options_parse(int argument_count, char **arguments, SiltSession *session, Options *out)
{
    *out = (Options){.format = "table"};
    out->sources = resize_array(NULL, (size_t)argument_count, sizeof *out->sources);
    while (!out->is_answered) {
        const int option = getopt_long(argument_count, arguments, "c:f:w:o:hV", long_options, NULL);
        if (option == -1) break;
        const ExitStatus status = apply(option, optarg, session, out);
        if (status != EXIT_OK) return status;
    }
    if (out->is_answered || optind >= argument_count) return EXIT_OK;
    return wrong_call("unexpected argument '%s': put -c before SQL, and -f before a script",
                      arguments[optind]);
}
