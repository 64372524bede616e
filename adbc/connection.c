/* connection.c: the driver, its databases and their connections.
 *
 * A database is a list of settings, and a connection is a session that has them. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define AUTOCOMMIT_OPTION "adbc.connection.autocommit"
#define CATALOG_OPTION "adbc.connection.catalog"
#define DATABASE_OPTION "adbc.connection.db_schema"
#define READ_ONLY_OPTION "adbc.connection.readonly"

typedef struct Option {
    struct Option *next;
    char *key, *value;
} Option;

static Code refuse_option(const char *key, Failure *failure)
{
    return adbc_fail(failure, CODE_NOT_IMPLEMENTED, "the option %s is not supported", key);
}

static Code give_option(const char *key, const char *text, char *value, size_t *size,
                        Failure *failure)
{
    if (!text) return adbc_fail(failure, CODE_NOT_FOUND, "the option %s cannot be read", key);
    if (strlen(text) < *size) memcpy(value, text, strlen(text) + 1);
    *size = strlen(text) + 1;
    return CODE_OK;
}

static Code new_database(Handle *database, Failure *failure)
{
    database->state = calloc(1, sizeof(Option));
    return database->state ? CODE_OK : adbc_fail_for_memory(failure);
}

static Code init_database(Handle *database, Failure *failure)
{
    return CODE_OK;
}

static Code release_database(Handle *database, Failure *failure)
{
    while (database->state) {
        Option *option = database->state;
        database->state = option->next;
        free(option->key);
        free(option->value);
        free(option);
    }
    return CODE_OK;
}

/* The list begins with an item that is no option. */
static Code set_database_option(Handle *database, const char *key, const char *value,
                                Failure *failure)
{
    if (strcmp(key, "uri") == 0) key = "silt.warehouse";
    if (!value || !strchr(key, '.') || strncmp(key, "adbc.", strlen("adbc.")) == 0)
        return refuse_option(key, failure);
    Option *last = database->state;
    while (last->next) {
        last = last->next;
    }
    Option *option = malloc(sizeof *option);
    char *key_copy = strdup(key), *value_copy = strdup(value);
    if (option && key_copy && value_copy) {
        *option = (Option){NULL, key_copy, value_copy};
        last->next = option;
        return CODE_OK;
    }
    free(option);
    free(key_copy);
    free(value_copy);
    return adbc_fail_for_memory(failure);
}

/* Any other may be a secret. */
static Code get_database_option(Handle *database, const char *key, char *value, size_t *size,
                                Failure *failure)
{
    const char *warehouse = NULL;
    for (const Option *option = database->state; (option = option->next);) {
        if (strcmp(option->key, "silt.warehouse") == 0) warehouse = option->value;
    }
    return give_option(key, strcmp(key, "uri") == 0 ? warehouse : NULL, value, size, failure);
}

static Code new_connection(Handle *handle, Failure *failure)
{
    Connection *connection = calloc(1, sizeof *connection);
    if (connection && (connection->session = silt_open())) {
        handle->state = connection;
        return CODE_OK;
    }
    free(connection);
    return adbc_fail_for_memory(failure);
}

static Code init_connection(Handle *connection, Handle *database, Failure *failure)
{
    SiltSession *session = session_of(connection);
    for (const Option *option = database->state; (option = option->next);) {
        CHECK(adbc_check(session, silt_set(session, option->key, option->value), failure));
    }
    return CODE_OK;
}

static Code release_connection(Handle *connection, Failure *failure)
{
    if (connection->state) silt_close(session_of(connection));
    free(connection->state);
    connection->state = NULL;
    return CODE_OK;
}

static Code end_transaction(Handle *handle, const char *statement, Failure *failure)
{
    const Connection *connection = handle->state;
    if (connection->is_manual) return adbc_run(connection->session, statement, NULL, failure);
    return adbc_fail(failure, CODE_INVALID_STATE, "autocommit is on, so there is no transaction");
}

static Code commit(Handle *connection, Failure *failure)
{
    return end_transaction(connection, "COMMIT", failure);
}

static Code roll_back(Handle *connection, Failure *failure)
{
    return end_transaction(connection, "ROLLBACK", failure);
}

static Code set_autocommit(Handle *handle, const char *value, Failure *failure)
{
    Connection *connection = handle->state;
    SiltSession *session = connection->session;
    if (connection->is_manual && strcmp(value, "true") == 0) CHECK(commit(handle, failure));
    CHECK(adbc_check(session, silt_set(session, "silt.autocommit", value), failure));
    connection->is_manual = strcasecmp(value, "false") == 0;
    return CODE_OK;
}

static Code set_connection_option(Handle *connection, const char *key, const char *value,
                                  Failure *failure)
{
    SiltSession *session = session_of(connection);
    if (!value) return refuse_option(key, failure);
    if (strcmp(key, AUTOCOMMIT_OPTION) == 0) return set_autocommit(connection, value, failure);
    if (strcmp(key, READ_ONLY_OPTION) == 0)
        return adbc_check(session, silt_set(session, "silt.readOnly", value), failure);
    const bool is_catalog = strcmp(key, CATALOG_OPTION) == 0;
    if (!is_catalog && strcmp(key, DATABASE_OPTION) != 0) return refuse_option(key, failure);
    Sql sql;
    CHECK(sql_begin(&sql, failure));
    fputs(is_catalog ? "USE CATALOG " : "USE ", sql.file);
    sql_table_name(&sql, NULL, NULL, value);
    return sql_run(&sql, session, NULL, failure);
}

static bool copy_first_cell(void *copy, const SiltRows *rows)
{
    return (*(char **)copy = strdup(silt_text(rows, 0, 0, NULL)));
}

static Code get_connection_option(Handle *handle, const char *key, char *value, size_t *size,
                                  Failure *failure)
{
    const Connection *connection = handle->state;
    if (strcmp(key, AUTOCOMMIT_OPTION) == 0)
        return give_option(key, connection->is_manual ? "false" : "true", value, size, failure);
    if (strcmp(key, DATABASE_OPTION) != 0)
        return give_option(key, strcmp(key, CATALOG_OPTION) ? NULL : CATALOG, value, size, failure);
    static const char query[] = "SELECT current_database()";
    SiltSession *session = connection->session;
    char *name = NULL;
    Code code = adbc_check(
        session, silt_execute(session, query, strlen(query), copy_first_cell, &name), failure);
    if (code == CODE_OK) code = give_option(key, name, value, size, failure);
    free(name);
    return code;
}

static Code cancel(Handle *connection, Failure *failure)
{
    silt_cancel(session_of(connection));
    return CODE_OK;
}

static Code release_driver(Driver *driver, Failure *failure)
{
    return CODE_OK;
}

Code AdbcDriverInit(int version, void *driver, Failure *failure)
{
    if (version != ADBC_VERSION_1_0 && version != ADBC_VERSION_1_1) return CODE_NOT_IMPLEMENTED;
    Driver calls = {
        .release = release_driver,
        .database_new = new_database,
        .database_init = init_database,
        .database_release = release_database,
        .database_set_option = set_database_option,
        .database_get_option = get_database_option,
        .connection_new = new_connection,
        .connection_init = init_connection,
        .connection_release = release_connection,
        .connection_commit = commit,
        .connection_rollback = roll_back,
        .connection_set_option = set_connection_option,
        .connection_get_option = get_connection_option,
        .connection_cancel = cancel,
    };
    add_statement_calls(&calls);
    add_catalog_calls(&calls);
    add_info_calls(&calls);
    memcpy(driver, &calls,
           version == ADBC_VERSION_1_0 ? offsetof(Driver, error_details) : sizeof calls);
    return CODE_OK;
}
