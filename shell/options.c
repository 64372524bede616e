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
    "       silt run PIPELINE [--once | --interval TIME] [OPTION]...\n"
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
    "      --read-only          refuse every statement that would write\n"
    "      --timer              show how long each statement took\n"
    "      --fail-on-rows       exit with 1 if the last result has rows\n"
    "  -h, --help               show this help\n"
    "  -V, --version            show the version\n"
    "\n"
    "silt run keeps the streaming tables and materialized views of a script current,\n"
    "until Ctrl-C or SIGTERM:\n"
    "      --interval TIME      look for new data this often, such as 10ms, 1s (the\n"
    "                           default), 5m or 1h\n"
    "      --once               catch up, and exit\n"
    "\n"
    "Examples:\n"
    "  silt -c 'CREATE TABLE orders AS SELECT * FROM csv.`orders.csv`'\n"
    "  silt -c 'SELECT * FROM orders WHERE city = :city' --param city=Oslo\n"
    "  silt -c 'SELECT * FROM orders VERSION AS OF 0' -o first.parquet\n"
    "  silt -c 'DESCRIBE HISTORY delta.`/data/events`' --format jsonl\n"
    "  silt run pipeline.sql --interval 200ms\n"
    "\n"
    "Exit status: 0 for success, 1 for an error, 2 for a wrong call, and 3 for a write\n"
    "that lost to a concurrent one and can be run again.\n";

enum {
    OPTION_FORMAT = 256,
    OPTION_PARAMETER,
    OPTION_THREADS,
    OPTION_MEMORY_LIMIT,
    OPTION_READ_ONLY,
    OPTION_TIMER,
    OPTION_FAIL_ON_ROWS,
    OPTION_ONCE,
    OPTION_INTERVAL,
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
    {"read-only", no_argument, NULL, OPTION_READ_ONLY},
    {"timer", no_argument, NULL, OPTION_TIMER},
    {"fail-on-rows", no_argument, NULL, OPTION_FAIL_ON_ROWS},
    {"once", no_argument, NULL, OPTION_ONCE},
    {"interval", required_argument, NULL, OPTION_INTERVAL},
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

static ExitStatus read_interval(const char *text, Options *out)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {NULL}};
    char *unit;
    const double count = strtod(text, &unit);
    for (size_t i = 0; units[i].name; i++) {
        if (strcasecmp(unit, units[i].name) != 0) continue;
        out->interval = count * units[i].seconds;
        if (out->interval >= 0.001 && out->interval <= 24 * 3600) return EXIT_OK;
    }
    return wrong_call("--interval is from 1ms to 24h, such as 500ms, 10s or 5m, not '%s'", text);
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
    case OPTION_READ_ONLY:
        return set(session, "--read-only", "silt.readOnly", "true");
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
    case OPTION_ONCE:
        out->runs_once = true;
        return EXIT_OK;
    case OPTION_INTERVAL:
        return read_interval(value, out);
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

/* `arguments` are those after `run` that are no options. */
static ExitStatus choose_pipeline(int count, char **arguments, Options *out)
{
    if (count != 1) return wrong_call("run takes one script, as in 'silt run pipeline.sql'");
    if (out->runs_once && out->interval > 0)
        return wrong_call("--once and --interval cannot both be given");
    if (out->source_count || out->output_path || out->shows_time || out->fails_on_rows ||
        strcmp(out->format, "table") != 0)
        return wrong_call("run takes none of -c, -f, -o, --format, --timer and --fail-on-rows");
    out->pipeline_path = arguments[0];
    return EXIT_OK;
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
    if (out->is_answered) return EXIT_OK;
    if (optind < argument_count && strcmp(arguments[optind], "run") == 0)
        return choose_pipeline(argument_count - optind - 1, arguments + optind + 1, out);
    if (out->runs_once || out->interval > 0)
        return wrong_call("--once and --interval are for 'silt run'");
    if (optind >= argument_count) return EXIT_OK;
    return wrong_call("unexpected argument '%s': put -c before SQL, and -f before a script",
                      arguments[optind]);
}
