/* parse_alter.c: ALTER, and COMMENT ON, which is another spelling of it. */
#include "sql/ast_alter.h"
#include "sql/parser.h"

static Status parse_place(Parser *parser, ColumnChange *change)
{
    change->is_first = parser_accept(parser, "FIRST");
    if (!change->is_first && parser_accept(parser, "AFTER")) {
        NEED(change->after = parse_identifier(parser));
    }
    return STATUS_OK;
}

/* Each of these three starts after the column's path. */
typedef Status ChangeRule(Parser *parser, ColumnChange *change);

static Status parse_added_column(Parser *parser, ColumnChange *change)
{
    /* The last part of the path begins an ordinary definition. */
    parser->token--;
    TRY(parse_field(parser, &change->field));
    return parse_place(parser, change);
}

static Status parse_new_column_name(Parser *parser, ColumnChange *change)
{
    TRY(parser_expect(parser, "TO"));
    NEED(change->field.name = parse_identifier(parser));
    return STATUS_OK;
}

/* `TYPE type`, or as in Hive, the column's name again and then its type. */
static Status parse_new_type(Parser *parser, ColumnChange *change)
{
    const int32_t position = parser_position(parser);
    const bool repeats_name = !parser_at(parser, "TYPE");
    TRY(parse_field(parser, &change->field));
    if (repeats_name && !name_equal(change->field.name, name_last(&change->path))) {
        return PARSER_FAIL(parser, position, ERROR_PARSE_SYNTAX_ERROR,
                           "CHANGE COLUMN cannot rename a column; use RENAME COLUMN");
    }
    if (change->field.not_null) change->not_null = CLAUSE_SET;
    return parse_place(parser, change);
}

static Status parse_column_action(Parser *parser, ColumnChange *change)
{
    static const char *const unsupported[] = {"SYNC IDENTITY", "SET MASK", "SET TAGS", NULL};
    TRY(parser_refuse(parser, unsupported));
    if (parser_accept(parser, "SET NOT NULL")) {
        change->not_null = CLAUSE_SET;
    } else if (parser_accept(parser, "DROP NOT NULL")) {
        change->not_null = CLAUSE_DROP;
    } else if (parser_accept(parser, "SET DEFAULT")) {
        return parse_stored_expression(parser, &change->field, DEFAULT_KEY);
    } else if (parser_accept(parser, "DROP DEFAULT")) {
        change->drops_default = true;
    } else if (parser_accept(parser, "COMMENT")) {
        Text comment;
        TRY(parse_string(parser, &comment));
        return parser_set_metadata(parser, &change->field, "comment", comment);
    } else if (parser_at(parser, "FIRST") || parser_at(parser, "AFTER")) {
        return parse_place(parser, change);
    } else if (parser_at_identifier(parser)) {
        return parse_new_type(parser, change);
    } else {
        return parser_fail_expected(parser, "TYPE, COMMENT, FIRST, AFTER, SET or DROP");
    }
    return STATUS_OK;
}

/* `parse_rest` may be NULL. */
static Status parse_change(Parser *parser, Alteration *alteration, ChangeRule *parse_rest)
{
    ColumnChange change = {0};
    TRY(parse_name(parser, &change.path));
    if (parse_rest) TRY(parse_rest(parser, &change));
    return LIST_APPEND(parser->arena, parser->error, &alteration->columns, change);
}

static Status parse_changes(Parser *parser, Alteration *alteration, ChangeRule *parse_rest)
{
    const bool is_enclosed = parser_accept(parser, "(");
    do {
        TRY(parse_change(parser, alteration, parse_rest));
    } while (parser_accept(parser, ","));
    return is_enclosed ? parser_expect(parser, ")") : STATUS_OK;
}

static Status parse_keys(Parser *parser, NameList *out)
{
    TRY(parser_expect(parser, "("));
    do {
        const char *key = parse_property_key(parser);
        NEED(key);
        TRY(LIST_APPEND(parser->arena, parser->error, out, key));
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

static Status parse_constraint(Parser *parser, Alteration *alteration)
{
    static const char *const unsupported[] = {"PRIMARY KEY", "FOREIGN KEY", "UNIQUE", NULL};
    NEED(alteration->name = parse_identifier(parser));
    TRY(parser_refuse(parser, unsupported));
    TRY(parser_expect(parser, "CHECK ("));
    const Token *first = parser->token;
    NEED(parse_expression(parser));
    NEED(alteration->condition = parser_saved_text(parser, first));
    return parser_expect(parser, ")");
}

static Status parse_details(Parser *parser, Statement *statement, Alteration *alteration)
{
    switch (alteration->kind) {
    case ALTER_ADD_COLUMNS:
        return parse_changes(parser, alteration, parse_added_column);
    case ALTER_RENAME_COLUMN:
        return parse_change(parser, alteration, parse_new_column_name);
    case ALTER_CHANGE_COLUMNS:
        return parse_changes(parser, alteration, parse_column_action);
    case ALTER_SET_PROPERTIES:
        return parse_properties(parser, &statement->properties);
    case ALTER_ADD_CONSTRAINT:
        return parse_constraint(parser, alteration);
    case ALTER_CLUSTER_BY:
        return parse_cluster_by(parser, statement);
    case ALTER_RENAME_TABLE:
        return parse_name(parser, &alteration->new_name);
    case ALTER_DROP_FEATURE:
        NEED(alteration->name = parse_property_key(parser));
        alteration->truncates_history = parser_accept(parser, "TRUNCATE HISTORY");
        return STATUS_OK;
    default:
        break;
    }
    statement->if_exists = parser_accept(parser, "IF EXISTS");
    if (alteration->kind == ALTER_DROP_COLUMNS) return parse_changes(parser, alteration, NULL);
    if (alteration->kind == ALTER_UNSET_PROPERTIES) return parse_keys(parser, &alteration->keys);
    NEED(alteration->name = parse_identifier(parser));
    return STATUS_OK;
}

static Alteration *begin_alteration(Parser *parser, Statement *statement, AlterationKind kind)
{
    Alteration *alteration = ARENA_NEW(parser->arena, Alteration, 1, parser->error);
    if (alteration) alteration->kind = kind;
    statement->alteration = alteration;
    return alteration;
}

static Status parse_action(Parser *parser, Statement *statement, AlterationKind kind)
{
    Alteration *alteration = begin_alteration(parser, statement, kind);
    NEED(alteration);
    return parse_details(parser, statement, alteration);
}

Status parse_alter_table(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {
        "REPLACE COLUMNS", "SET LOCATION", "ADD PARTITION", "DROP PARTITION",
        "PARTITION",       "SET SERDE",    "OWNER TO",      NULL};
    static const struct {
        const char *opening;
        AlterationKind kind;
    } actions[] = {
        {"ADD COLUMNS", ALTER_ADD_COLUMNS},
        {"ADD COLUMN", ALTER_ADD_COLUMNS},
        {"ADD CONSTRAINT", ALTER_ADD_CONSTRAINT},
        {"RENAME COLUMN", ALTER_RENAME_COLUMN},
        {"CLUSTER BY", ALTER_CLUSTER_BY},
        {"RENAME TO", ALTER_RENAME_TABLE},
        {"DROP COLUMNS", ALTER_DROP_COLUMNS},
        {"DROP COLUMN", ALTER_DROP_COLUMNS},
        {"DROP CONSTRAINT", ALTER_DROP_CONSTRAINT},
        {"DROP FEATURE", ALTER_DROP_FEATURE},
        {"ALTER COLUMN", ALTER_CHANGE_COLUMNS},
        {"ALTER", ALTER_CHANGE_COLUMNS},
        {"CHANGE COLUMN", ALTER_CHANGE_COLUMNS},
        {"CHANGE", ALTER_CHANGE_COLUMNS},
        {"SET TBLPROPERTIES", ALTER_SET_PROPERTIES},
        {"UNSET TBLPROPERTIES", ALTER_UNSET_PROPERTIES},
    };
    TRY(parse_table_name(parser, &statement->name, NULL));
    TRY(parser_refuse(parser, unsupported));
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (parser_accept(parser, actions[i].opening))
            return parse_action(parser, statement, actions[i].kind);
    }
    return parser_fail_expected(parser, "an action such as ADD COLUMNS or SET TBLPROPERTIES");
}

Status parse_alter_view(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"WITH SCHEMA", "OWNER TO", "SET TAGS", NULL};
    TRY(parse_name(parser, &statement->name));
    TRY(parser_refuse(parser, unsupported));
    if (parser_accept(parser, "RENAME TO"))
        return parse_action(parser, statement, ALTER_RENAME_TABLE);
    if (parser_accept(parser, "SET TBLPROPERTIES"))
        return parse_action(parser, statement, ALTER_SET_PROPERTIES);
    if (parser_accept(parser, "UNSET TBLPROPERTIES"))
        return parse_action(parser, statement, ALTER_UNSET_PROPERTIES);
    parser_accept(parser, "AS");
    return parse_view_query(parser, statement);
}

Status parse_alter_database(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"SET LOCATION", "OWNER TO", "SET TAGS", NULL};
    TRY(parse_name(parser, &statement->name));
    TRY(parser_refuse(parser, unsupported));
    const bool unsets = parser_accept(parser, "UNSET");
    if (!unsets) TRY(parser_expect(parser, "SET"));
    if (!parser_accept(parser, "PROPERTIES")) TRY(parser_expect(parser, "DBPROPERTIES"));
    return parse_action(parser, statement, unsets ? ALTER_UNSET_PROPERTIES : ALTER_SET_PROPERTIES);
}

static const char *parse_new_comment(Parser *parser)
{
    TRY_OR_NULL(parser_expect(parser, "IS"));
    return parser_accept(parser, "NULL") ? "" : parse_plain_string(parser);
}

Status parse_comment_on(Parser *parser, Statement *statement)
{
    NEED(begin_alteration(parser, statement, ALTER_SET_PROPERTIES));
    TRY(parse_table_name(parser, &statement->name, NULL));
    return properties_set(&statement->properties, "comment", parse_new_comment(parser),
                          parser->arena, parser->error);
}

Status parse_comment_on_column(Parser *parser, Statement *statement)
{
    Alteration *alteration = begin_alteration(parser, statement, ALTER_CHANGE_COLUMNS);
    NEED(alteration);
    Name *table = &statement->name;
    TRY(parse_name(parser, table));
    if (table->parts.count < 2) return parser_fail_expected(parser, "table.column");
    table->parts.count--;
    ColumnChange change = {{{table->parts.items + table->parts.count, 1, 1}, table->position}};
    const char *comment = parse_new_comment(parser);
    NEED(comment);
    TRY(parser_set_metadata(parser, &change.field, "comment", text_of(comment)));
    return LIST_APPEND(parser->arena, parser->error, &alteration->columns, change);
}
