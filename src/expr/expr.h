/* expr.h: bound expressions: typed trees over numbered columns.
 *
 * An expression never changes, so plans and threads share subtrees. The constructors apply Spark's
 * ANSI rules: they check the arguments, add the implicit casts, and derive the type. Each passes a
 * NULL argument on as an earlier failure, so calls can nest and be checked once. */
#ifndef SILT_EXPR_EXPR_H
#define SILT_EXPR_EXPR_H

#include "base/runtime.h"
#include "column/vector.h"

/* Deeper trees are refused, which bounds every recursion over them. */
enum { EXPR_MAX_DEPTH = 1000 };

/* So are trees of more nodes, where a shared subtree counts each time that it is reached. */
enum { EXPR_MAX_SIZE = 1 << 23 };

typedef enum {
    EXPR_COLUMN,
    EXPR_LITERAL,
    EXPR_CAST,
    EXPR_FIELD,   /* Of a struct. */
    EXPR_COMPARE, /* Two arguments of one type. */
    EXPR_IN,      /* The value, then the candidates, all of one type. */
    EXPR_IS_NULL,
    EXPR_NOT,
    EXPR_AND, /* Two or more arguments. These four evaluate an argument only for the rows that */
    EXPR_OR,  /* the earlier ones left undecided, so those guard against its errors. */
    EXPR_COALESCE,
    EXPR_CASE, /* Condition, result, condition, result..., and always the ELSE. */
    EXPR_CALL,
} ExprKind;

typedef enum {
    COMPARE_EQUAL,
    COMPARE_NOT_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_OR_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_OR_EQUAL,
    COMPARE_NOT_DISTINCT, /* <=> */
} Comparison;

typedef enum {
    CAST_EXPLICIT,   /* CAST */
    CAST_TRY,        /* TRY_CAST: a value that does not convert becomes NULL. */
    CAST_ASSIGNMENT, /* Into a table's column: only what Spark's ANSI store assignment allows. */
    CAST_IMPLICIT, /* As CAST, but not written by the user, so it is no part of a column's name. */
} CastMode;

typedef struct ScalarFunction ScalarFunction;
typedef struct WrittenCall WrittenCall;
typedef struct Lambdas Lambdas;
typedef struct Expr Expr;

struct Expr {
    ExprKind kind;
    const Type *type;
    int32_t sql_position; /* Where errors point; -1 if nowhere. */
    uint32_t depth;
    uint32_t size;
    uint32_t argument_count;
    const Expr *const *arguments;
    const WrittenCall *written; /* The call that was rewritten into this node, for its name. */
    union {
        struct {
            uint32_t column; /* In a plan, a column's id; for an evaluator, its place in a batch. */
            const char *name; /* For messages and EXPLAIN. */
        };
        const Vector *literal; /* Flat, of one row. */
        CastMode cast_mode;
        uint32_t field;
        Comparison comparison;
        struct {
            const ScalarFunction *function;
            unsigned call_flags;
            atomic_uint_fast64_t *draws; /* Of a seeded generator, by all threads together. */
            const Lambdas *lambdas;      /* See lambda.h. NULL for most. */
        };
    };
};

typedef LIST(const Expr *) ExprList;

/* What the constructors need. New nodes and errors get `sql_position`. */
typedef struct ExprContext ExprContext;

struct ExprContext {
    Runtime *runtime;
    Arena *arena;
    Error *error;
    int32_t sql_position;
    bool reads_session; /* Some expression has taken the time or the user from the runtime. */

    /* Reads `array<int>` or `id int, name string`, for the functions that take a type in a string.
     * It is handed down by the binder, and absent elsewhere. */
    const Type *(*parse_type)(ExprContext *context, Text sql);
};

/* What Spark calls every variable of a lambda in the name of a result column. */
#define LAMBDA_VARIABLE_NAME "namedlambdavariable()"

MUST_CHECK const Expr *expr_column(ExprContext *context, uint32_t column, const char *name,
                                   const Type *type);

/* Row 0 of `value`. */
MUST_CHECK const Expr *expr_literal(ExprContext *context, const Vector *value);
MUST_CHECK const Expr *expr_null(ExprContext *context, const Type *type);
MUST_CHECK const Expr *expr_boolean(ExprContext *context, bool value);
MUST_CHECK const Expr *expr_integer(ExprContext *context, const Type *type, Int128 value);
MUST_CHECK const Expr *expr_string(ExprContext *context, Text value);

/* `input` itself if it has that type already, unless it is an integer literal under an explicit
 * CAST: in decimal arithmetic, that has all the digits of its type and not just its own. */
MUST_CHECK const Expr *expr_cast(ExprContext *context, const Expr *input, const Type *type,
                                 CastMode mode);

MUST_CHECK const Expr *expr_field(ExprContext *context, const Expr *input, uint32_t field);

/* `input.name` or `input[key]`: a struct's field, that field of each struct in an array, a map's
 * value, or an array's element. For `.name`, `key` is a string literal. */
MUST_CHECK const Expr *expr_extract(ExprContext *context, const Expr *input, const Expr *key);

MUST_CHECK const Expr *expr_compare(ExprContext *context, Comparison comparison, const Expr *left,
                                    const Expr *right);
MUST_CHECK const Expr *expr_is_null(ExprContext *context, const Expr *input);
MUST_CHECK const Expr *expr_not(ExprContext *context, const Expr *input);

/* EXPR_IN, EXPR_AND, EXPR_OR, EXPR_COALESCE or EXPR_CASE. Nested ANDs and ORs are flattened; AND
 * and OR of one argument are that argument, and of none, TRUE and FALSE. */
MUST_CHECK const Expr *expr_form(ExprContext *context, ExprKind kind, const Expr *const *arguments,
                                 uint32_t count);

/* A struct of `values` with the fields, and so the exact type, of `type`. */
MUST_CHECK const Expr *expr_struct(ExprContext *context, const Type *type,
                                   const Expr *const *values);

/* A function by its name in any case, or an operator: + - * / % div & | ^ ~ << >> >>> ||, and
 * negative, positive, like, ilike (both with an optional escape) and rlike. */
MUST_CHECK const Expr *expr_call(ExprContext *context, const char *name,
                                 const Expr *const *arguments, uint32_t count);

/* expr_call(context, "+", EXPRS(left, right)) */
#define EXPRS(...)                                                                                 \
    (const Expr *const[]){__VA_ARGS__},                                                            \
        (uint32_t)(sizeof((const Expr *const[]){__VA_ARGS__}) / sizeof(const Expr *))

/* The type to which UNION, VALUES and CASE widen two others. `*out` is NULL if there is none. */
MUST_CHECK Status type_common(const Type *left, const Type *right, Arena *arena, const Type **out,
                              Error *error);

/* The same node over other arguments of the same types. */
MUST_CHECK const Expr *expr_with_arguments(ExprContext *context, const Expr *expr,
                                           const Expr *const *arguments);

/* Rewrites a tree from the top. `rule` returns the node itself to have its arguments visited,
 * another node of the same type to stand in its place as it is, or NULL after an error. Subtrees
 * that do not change are shared. */
typedef const Expr *(*ExprRule)(ExprContext *context, const Expr *expr, void *state);
MUST_CHECK const Expr *expr_rewrite(ExprContext *context, const Expr *expr, ExprRule rule,
                                    void *state);

/* Whether `test` holds for any node. It stops at the first. */
bool expr_any(const Expr *expr, bool (*test)(const Expr *expr, void *state), void *state);

bool expr_equal(const Expr *left, const Expr *right);

/* Whether two evaluations on one row may differ, as with rand(). */
bool expr_is_volatile(const Expr *expr);

/* Whether some row could make it raise an error. It errs toward true. */
bool expr_may_fail(const Expr *expr);

/* Computes the parts that no row decides, and simplifies what that settles: `x AND true`, a
 * comparison with NULL. A widening cast around a column moves to the literal that it is compared
 * with, where that is exact. A constant part that fails stays, to fail only if a row reaches it. */
MUST_CHECK const Expr *expr_simplify(ExprContext *context, const Expr *expr);

/* Appends the expression as Spark names an unaliased result column: `(id + 1)`, `upper(name)`. */
void expr_format(const Expr *expr, const TimeZone *zone, Buffer *out);

#endif
