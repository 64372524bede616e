/* function.h: a scalar function is a row in the table of its family, under functions/.
 *
 * Rows of one name are overloads: a call takes the first that fits its arguments best. */
#ifndef SILT_EXPR_FUNCTION_H
#define SILT_EXPR_FUNCTION_H

#include "expr/call.h"
#include "expr/construct.h"
#include "expr/usage.h"

typedef struct LambdaSource LambdaSource;

/* A call on its way to becoming a node. A resolver may change all but the context. */
typedef struct {
    ExprContext *context;
    const char *name; /* As it was called, in lower case. */
    const ScalarFunction *function;
    unsigned flags;
    const Expr **arguments; /* Cast as the usage says. */
    uint32_t count;
    const LambdaSource *const *sources; /* For each argument, if any is a lambda (lambda.h). */
    const Expr **written;               /* The arguments as the result column's name has them. */
} Resolution;

struct ScalarFunction {
    Usage usage;
    Kernel kernel;
    unsigned flags;

    /* Optional. Derives the type and ends in `resolved`, or gives any other expression. */
    const Expr *(*resolve)(Resolution *call);

    int variant;            /* For a kernel or resolver that serves several functions. */
    double (*math)(double); /* Likewise. */
};

/* Whether a built-in function of any family has that name. */
bool function_exists(const char *name);

/* Reports UNRESOLVED_ROUTINE with the nearest name, and gives NULL. */
void *refuse_unknown_function(ExprContext *context, const char *name);

/* As expr_call. `names` has the parameter that each argument is for, or NULL where its place tells.
 */
MUST_CHECK const Expr *expr_call_by_names(ExprContext *context, const char *name,
                                          const Expr *const *arguments, const char *const *names,
                                          uint32_t count);

/* Lets `expr` be named after the call that it stands for. */
MUST_CHECK const Expr *expr_written_as(ExprContext *context, const Expr *expr, WrittenCall call);

/* The node of the call. Passes a NULL type or argument on. */
MUST_CHECK const Expr *resolved(const Resolution *call, const Type *type);

/* The same with another kernel. The call stays LENIENT if it was. */
MUST_CHECK const Expr *resolved_as(Resolution *call, const ScalarFunction *function,
                                   const Type *type);

/* Reports that the function takes no such combination of types. */
MUST_CHECK const Expr *refuse_types(const Resolution *call);

/* The value of an argument that has to be the same for all rows. */
MUST_CHECK const Vector *constant_argument(const Resolution *call, uint32_t argument);

/* Each table ends with a row that has no names. */
extern const ScalarFunction digest_functions[], encoding_functions[], hash_functions[],
    interval_functions[], format_number_functions[], number_template_functions[],
    random_functions[], printf_functions[], url_functions[], word_functions[];

extern const ScalarFunction arithmetic_functions[], conditional_functions[], conversion_functions[],
    datetime_functions[], datetime_text_functions[], json_functions[], math_functions[],
    nested_functions[], pattern_functions[], session_functions[], string_functions[],
    time_window_functions[], timespan_functions[];

extern const ScalarFunction array_functions[], csv_functions[], higher_order_functions[],
    json_path_functions[], map_functions[], order_key_functions[], sequence_functions[],
    variant_functions[];

extern const ScalarFunction avro_functions[];

#endif
