#include "cloud/aws_profiles.h"

#include "cloud/service.h"
#include "cloud/user_files.h"

typedef struct {
    AwsProfiles *profiles;
    bool has_kinds; /* Only in the first file is a section headed `[profile name]`. */
    Arena *arena;
    Properties *section;
    const char *parent; /* The last key that was not nested, */
    size_t indent;      /* and how far it was indented. */
} Parser;

Properties *aws_section(const AwsProfiles *profiles, const char *kind, const char *name)
{
    for (uint32_t i = 0; name && i < profiles->count; i++) {
        AwsSection *section = &profiles->items[i];
        if (strcmp(section->kind, kind) == 0 && strcmp(section->name, name) == 0)
            return &section->values;
    }
    return NULL;
}

const char *aws_value(const Properties *section, const char *key)
{
    const char *value = section ? properties_get_folded(section, key) : NULL;
    return value && *value ? value : NULL;
}

const char *aws_profile_name(void)
{
    const char *name = ENVIRONMENT("AWS_PROFILE", "AWS_DEFAULT_PROFILE");
    return name ? name : "default";
}

static Status begin_section(Parser *parser, Text heading, Error *error)
{
    Text kind = text_of("profile"), name = text_trim(heading);
    if (parser->has_kinds && !text_is(name, "default")) {
        kind = (Text){name.data, MIN(strcspn(name.data, " \t"), name.length)};
        name = text_trim(text_slice(name, kind.length, name.length));
        if (name.length > 1 && *name.data == '"' && text_ends_with(name, "\""))
            name = text_slice(name, 1, name.length - 1);
    }
    const AwsSection section = {arena_text(parser->arena, kind, error),
                                arena_text(parser->arena, name, error)};
    NEED(section.kind && section.name);
    if (!aws_section(parser->profiles, section.kind, section.name))
        TRY(LIST_APPEND(parser->arena, error, parser->profiles, section));
    parser->section = aws_section(parser->profiles, section.kind, section.name);
    parser->parent = NULL;
    return STATUS_OK;
}

static Status parse_line(Parser *parser, const char *line, Error *error)
{
    Arena *arena = parser->arena;
    const size_t indent = strspn(line, " \t\r");
    line += indent;
    if (!*line || *line == '#' || *line == ';') return STATUS_OK;
    const char *end = strchr(line, ']');
    if (*line == '[' && end)
        return begin_section(parser, (Text){line + 1, (size_t)(end - line - 1)}, error);
    const size_t length = strcspn(line, "=:");
    if (!line[length] || !parser->section)
        return FAIL(error, ERROR_INVALID_CONF_VALUE,
                    "expected a [section], or name = value in one");
    const Text name = text_trim((Text){line, length});
    const bool is_nested = parser->parent && indent > parser->indent;
    const char *key =
        is_nested ? arena_printf(arena, error, "%s.%.*s", parser->parent, TEXT_ARGUMENT(name))
                  : arena_text(arena, name, error);
    NEED(key);
    if (!is_nested) {
        parser->parent = key;
        parser->indent = indent;
    }
    return properties_set(parser->section, key,
                          arena_text(arena, text_trim(text_of(line + length + 1)), error), arena,
                          error);
}

static Status parse_file(Runtime *runtime, const char *path, Parser *parser, Error *error)
{
    Text content;
    TRY(user_file_read_any(runtime, path, parser->arena, &content, error));
    if (!content.data) return STATUS_OK;
    char *rest = arena_text(parser->arena, content, error);
    NEED(rest);
    for (size_t number = 1; rest; number++) {
        if (parse_line(parser, strsep(&rest, "\n"), error) == STATUS_OK) continue;
        error_prefix(error, "%s, line %zu", path, number);
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

Status aws_profiles_read(Runtime *runtime, Arena *arena, AwsProfiles *out, Error *error)
{
    *out = (AwsProfiles){0};
    const char *config = ENVIRONMENT("AWS_CONFIG_FILE");
    const char *keys = ENVIRONMENT("AWS_SHARED_CREDENTIALS_FILE");
    TRY(parse_file(runtime, config ? config : "~/.aws/config", &(Parser){out, true, arena}, error));
    return parse_file(runtime, keys ? keys : "~/.aws/credentials", &(Parser){out, false, arena},
                      error);
}
