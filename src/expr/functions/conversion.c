/* conversion.c: casts written as calls. */
#include "expr/function.h"

static const Expr *resolve_cast(Resolution *call)
{
    const Type *type = type_of((TypeId)call->function->variant);
    return expr_cast(call->context, call->arguments[0], type, CAST_EXPLICIT);
}

static const Expr *resolve_typeof(Resolution *call)
{
    Buffer *name = buffer_create(call->context->arena, call->context->error);
    if (!name) return NULL;
    type_format(call->arguments[0]->type, name);
    TRY_OR_NULL(buffer_check(name, call->context->error));
    return expr_string(call->context, buffer_text(name));
}

#define CAST_FUNCTION(name, result, id)                                                            \
    {                                                                                              \
        {name, "value any", result, "CAST to that type."}, .resolve = resolve_cast,                \
                                                           .variant = (id)                         \
    }

/* clang-format off */
const ScalarFunction conversion_functions[] = {
    CAST_FUNCTION("boolean", "boolean", TYPE_BOOLEAN),
    CAST_FUNCTION("tinyint", "tinyint", TYPE_TINYINT),
    CAST_FUNCTION("smallint", "smallint", TYPE_SMALLINT),
    CAST_FUNCTION("int", "int", TYPE_INT),
    CAST_FUNCTION("bigint", "bigint", TYPE_BIGINT),
    CAST_FUNCTION("float", "float", TYPE_FLOAT),
    CAST_FUNCTION("double", "double", TYPE_DOUBLE),
    CAST_FUNCTION("decimal", "decimal(10,0)", TYPE_DECIMAL),
    CAST_FUNCTION("date", "date", TYPE_DATE),
    CAST_FUNCTION("timestamp", "timestamp", TYPE_TIMESTAMP),
    CAST_FUNCTION("string", "string", TYPE_STRING),
    CAST_FUNCTION("binary", "binary", TYPE_BINARY),
    {{"typeof", "value any", "string", "The name of its type."}, .resolve = resolve_typeof},
    {{0}},
};
/* clang-format on */
