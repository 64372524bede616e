/* abi.h: the binary interface of ADBC 1.1, as far as this driver fills it in.
 *
 * The specification fixes the numbers and the order of the members. The names are our own. */
#ifndef SILT_ADBC_ABI_H
#define SILT_ADBC_ABI_H

#include <silt.h>

enum { ADBC_VERSION_1_0 = 1000000, ADBC_VERSION_1_1 = 1001000 };

typedef uint8_t Code;

enum {
    CODE_OK = 0,
    CODE_NOT_IMPLEMENTED = 2,
    CODE_NOT_FOUND = 3,
    CODE_ALREADY_EXISTS = 4,
    CODE_INVALID_ARGUMENT = 5,
    CODE_INVALID_STATE = 6,
    CODE_INVALID_DATA = 7,
    CODE_INTEGRITY = 8,
    CODE_INTERNAL = 9,
    CODE_IO = 10,
    CODE_CANCELED = 11,
    CODE_UNAUTHORIZED = 14,
};

/* A caller of version 1.1 may have more members behind these. */
typedef struct Failure {
    char *message;
    int32_t vendor_code;
    char sql_state[5];
    void (*release)(struct Failure *failure);
} Failure;

/* A database, a connection or a statement. */
typedef struct {
    void *state;
    void *driver;
} Handle;

typedef struct ArrowArrayStream Stream;

typedef Code Action(Handle *handle, Failure *failure);
typedef Code SetOption(Handle *handle, const char *key, const char *value, Failure *failure);
typedef Code GetOption(Handle *handle, const char *key, char *value, size_t *size,
                       Failure *failure);

/* A call that this driver lacks. The driver manager answers for it. */
typedef void (*Absent)(void);

typedef struct Driver {
    void *state;
    void *manager;
    Code (*release)(struct Driver *driver, Failure *failure);

    Action *database_init, *database_new;
    SetOption *database_set_option;
    Action *database_release;

    Action *connection_commit;
    Code (*connection_get_info)(Handle *, const uint32_t *codes, size_t count, Stream *, Failure *);
    Code (*connection_get_objects)(Handle *, int depth, const char *catalog, const char *database,
                                   const char *table, const char **table_types, const char *column,
                                   Stream *, Failure *);
    Code (*connection_get_table_schema)(Handle *, const char *catalog, const char *database,
                                        const char *table, struct ArrowSchema *, Failure *);
    Code (*connection_get_table_types)(Handle *, Stream *, Failure *);
    Code (*connection_init)(Handle *connection, Handle *database, Failure *);
    Action *connection_new;
    SetOption *connection_set_option;
    Absent connection_read_partition;
    Action *connection_release, *connection_rollback;

    Code (*statement_bind)(Handle *, struct ArrowArray *, struct ArrowSchema *, Failure *);
    Code (*statement_bind_stream)(Handle *, Stream *, Failure *);
    Code (*statement_execute_query)(Handle *, Stream *, int64_t *row_count, Failure *);
    Absent statement_execute_partitions;
    Code (*statement_get_parameter_schema)(Handle *, struct ArrowSchema *, Failure *);
    Code (*statement_new)(Handle *connection, Handle *statement, Failure *);
    Action *statement_prepare, *statement_release;
    SetOption *statement_set_option;
    Code (*statement_set_sql_query)(Handle *, const char *sql, Failure *);
    Absent statement_set_substrait_plan;

    /* From version 1.1 on. */
    Absent error_details[3];
    GetOption *database_get_option;
    Absent database_typed_options[6];
    Action *connection_cancel;
    GetOption *connection_get_option;
    Absent connection_typed_options_and_statistics[8];
    Action *statement_cancel;
    Absent statement_execute_schema;
    Absent statement_options[7];
} Driver;

/* The entry point, under the name that driver managers look for. */
__attribute__((visibility("default"))) Code AdbcDriverInit(int version, void *driver,
                                                           Failure *failure);

#endif
