/* catalog.c: databases, tables and columns, in the shape that ADBC gives them. */
#include "driver.h"

enum { DEPTH_ALL, DEPTH_CATALOGS, DEPTH_DATABASES, DEPTH_TABLES };

#define USAGE_TYPE                                                                                 \
    "STRUCT<fk_catalog: STRING, fk_db_schema: STRING, fk_table: STRING, fk_column_name: STRING>"
#define CONSTRAINTS_TYPE                                                                           \
    "ARRAY<STRUCT<constraint_name: STRING, constraint_type: STRING, "                              \
    "constraint_column_names: ARRAY<STRING>, constraint_column_usage: ARRAY<" USAGE_TYPE ">>>"

static const char column_fields[] =
    "struct(column_name, ordinal_position + 1 AS ordinal_position, comment AS remarks, "
    "NULL::SMALLINT AS xdbc_data_type, full_data_type AS xdbc_type_name, "
    "numeric_precision AS xdbc_column_size, numeric_scale::SMALLINT AS xdbc_decimal_digits, "
    "NULL::SMALLINT AS xdbc_num_prec_radix, (is_nullable = 'YES')::SMALLINT AS xdbc_nullable, "
    "column_default AS xdbc_column_def, NULL::SMALLINT AS xdbc_sql_data_type, "
    "NULL::SMALLINT AS xdbc_datetime_sub, NULL::INT AS xdbc_char_octet_length, "
    "is_nullable AS xdbc_is_nullable, NULL::STRING AS xdbc_scope_catalog, "
    "NULL::STRING AS xdbc_scope_schema, NULL::STRING AS xdbc_scope_table, "
    "NULL::BOOLEAN AS xdbc_is_autoincrement, NULL::BOOLEAN AS xdbc_is_generatedcolumn)";

/* A NULL pattern takes all. */
static void spell_match(Sql *sql, const char *column, const char *pattern)
{
    fprintf(sql->file, " %s ILIKE ", column);
    sql_string(sql, pattern ? pattern : "%");
}

/* Below the depth that was asked for, a list is NULL; at it, a list may be empty. */
static void spell_list(Sql *sql, bool is_wanted, const char *list, const char *name)
{
    fprintf(sql->file, " if(%s, coalesce(%s, array()), NULL) AS %s", is_wanted ? "true" : "false",
            list, name);
}

static void spell_columns(Sql *sql, const char *pattern)
{
    fprintf(sql->file,
            "WITH column_lists AS (SELECT table_schema, table_name, array_sort(collect_list(%s), "
            "(a, b) -> a.ordinal_position - b.ordinal_position) AS list "
            "FROM information_schema.columns WHERE",
            column_fields);
    spell_match(sql, "column_name", pattern);
    fputs(" GROUP BY ALL), ", sql->file);
}

static void spell_tables(Sql *sql, int depth, const char *pattern, const char **types)
{
    fputs("table_lists AS (SELECT table_schema, array_sort(collect_list(struct(table_name, "
          "if(table_type = 'VIEW', 'VIEW', 'TABLE') AS table_type,",
          sql->file);
    spell_list(sql, depth == DEPTH_ALL, "list", "table_columns,");
    spell_list(sql, depth == DEPTH_ALL, "NULL::" CONSTRAINTS_TYPE, "table_constraints");
    fputs("))) AS list FROM information_schema.tables "
          "LEFT JOIN column_lists USING (table_schema, table_name) WHERE",
          sql->file);
    spell_match(sql, "table_name", pattern);
    if (types) fputs(" AND (false", sql->file);
    for (const char **type = types; type && *type; type++) {
        fputs(" OR if(table_type = 'VIEW', 'VIEW', 'TABLE') = upper(", sql->file);
        sql_string(sql, *type);
        fputc(')', sql->file);
    }
    fputs(types ? ") GROUP BY ALL), " : " GROUP BY ALL), ", sql->file);
}

static void spell_databases(Sql *sql, int depth, const char *pattern)
{
    fputs("database_list AS (SELECT array_sort(collect_list(struct(schema_name AS db_schema_name,",
          sql->file);
    spell_list(sql, depth == DEPTH_ALL || depth == DEPTH_TABLES, "list", "db_schema_tables");
    fputs("))) AS list FROM information_schema.schemata "
          "LEFT JOIN table_lists ON table_schema = schema_name WHERE",
          sql->file);
    spell_match(sql, "schema_name", pattern);
    fputs(") ", sql->file);
}

static Code get_objects(Handle *connection, int depth, const char *catalog, const char *database,
                        const char *table, const char **table_types, const char *column,
                        Stream *out, Failure *failure)
{
    Sql sql;
    CHECK(sql_begin(&sql, failure));
    spell_columns(&sql, column);
    spell_tables(&sql, depth, table, table_types);
    spell_databases(&sql, depth, database);
    fputs("SELECT '" CATALOG "' AS catalog_name,", sql.file);
    spell_list(&sql, depth != DEPTH_CATALOGS, "list", "catalog_db_schemas");
    fputs(" FROM database_list WHERE", sql.file);
    spell_match(&sql, "'" CATALOG "'", catalog);
    return sql_run(&sql, session_of(connection), out, failure);
}

static Code get_table_schema(Handle *connection, const char *catalog, const char *database,
                             const char *table, struct ArrowSchema *out, Failure *failure)
{
    if (!table) return adbc_fail(failure, CODE_INVALID_ARGUMENT, "no table is named");
    Sql sql;
    CHECK(sql_begin(&sql, failure));
    fputs("SELECT * FROM ", sql.file);
    sql_table_name(&sql, catalog, database, table);
    fputs(" WHERE false", sql.file);
    Stream stream;
    CHECK(sql_run(&sql, session_of(connection), &stream, failure));
    return adbc_take_schema(&stream, out, failure);
}

static Code get_table_types(Handle *connection, Stream *out, Failure *failure)
{
    return adbc_run(session_of(connection),
                    "SELECT * FROM VALUES ('TABLE'), ('VIEW') AS types(table_type)", out, failure);
}

void add_catalog_calls(Driver *driver)
{
    driver->connection_get_objects = get_objects;
    driver->connection_get_table_schema = get_table_schema;
    driver->connection_get_table_types = get_table_types;
}
