/* nested.h: what kernels that give arrays and maps share. */
#ifndef SILT_EXPR_FUNCTIONS_NESTED_H
#define SILT_EXPR_FUNCTIONS_NESTED_H

#include "column/builder.h"
#include "expr/function.h"

typedef Status (*ListFiller)(Call *call, uint32_t row, Builder *const *children);

/* Has `fill` append the elements, or keys and values, of each row that is not NULL. */
MUST_CHECK Status call_each_list(Call *call, ListFiller fill);

/* LIST_KERNEL(name) { ... } defines a Kernel from a body that sees `call`, `row` and `children`. */
#define LIST_KERNEL(name)                                                                          \
    static Status name##_of_row(Call *call, uint32_t row, Builder *const *children);               \
    static Status name(Call *call)                                                                 \
    {                                                                                              \
        return call_each_list(call, name##_of_row);                                                \
    }                                                                                              \
    static Status name##_of_row(Call *call, uint32_t row, Builder *const *children)

enum { LIST_MAX_LENGTH = INT32_MAX - 15 };

MUST_CHECK Status check_list_length(Call *call, Int128 length);

/* In place of a row of a list's child. */
#define NO_ELEMENT UINT32_MAX

/* As vector_gather, but NULL for NO_ELEMENT. It overwrites `rows`. */
MUST_CHECK const Vector *gather_or_null(Call *call, const Vector *source, uint32_t *rows,
                                        uint32_t count);

/* Sets `*found` to the row of the list's last child that the call asks for, or leaves it. */
typedef Status (*Locator)(Call *call, uint32_t row, uint32_t *found);

MUST_CHECK Status return_located(Call *call, Locator locate);

/* Like call_live_elements, these two lay out the result's spans, with no gaps, over the first
 * `count` arguments. */

/* One child of those lists, each after the other. */
MUST_CHECK const Vector *join_lists(Call *call, uint32_t count, uint32_t child);

/* The elements of each array, padded with NULLs to the longest of their row. */
MUST_CHECK Status align_arrays(Call *call, uint32_t count, const Vector **out);

/* The next three work on such spans. */

/* For each element, the first of its span that equals it. NULL equals NULL. Passes a NULL on. */
MUST_CHECK uint32_t *find_firsts(Call *call, const Vector *elements);

/* Makes the result the rows of `children` for which `kept` is 1. */
MUST_CHECK Status return_kept(Call *call, const Vector *const *children, const uint8_t *kept);

/* A flat vector with 0.0 in the place of each -0.0, at any depth. */
MUST_CHECK const Vector *with_positive_zeros(Call *call, const Vector *values);

/* Fails if a map of the result has a key twice, or a NULL one. */
MUST_CHECK Status check_map_keys(Call *call);

static inline const Type *child_type(const Expr *list, uint32_t child)
{
    return list->type->fields[child].type;
}

MUST_CHECK static inline const Expr *resolved_array(const Resolution *call, const Type *element)
{
    return resolved(call, type_array(element, call->context->arena, call->context->error));
}

/* The name of the column or field that the value is, or NULL. */
const char *implied_name(const Expr *value);

/* Refuses keys that cannot be compared. */
MUST_CHECK const Type *checked_map_type(ExprContext *context, const Type *key, const Type *value);

/* The wider of two types of elements. Unlike in a comparison, no string converts. */
MUST_CHECK const Type *common_element(const Resolution *call, const Type *left, const Type *right);

/* The same, but no decimal or interval converts either. */
MUST_CHECK const Type *tightest_element(const Resolution *call, const Type *left,
                                        const Type *right);

/* Refuses two types with an interval of other units at the same place. */
MUST_CHECK Status check_same_intervals(const Resolution *call, const Type *left, const Type *right);

MUST_CHECK const Expr *resolve_array_concat(Resolution *call);

MUST_CHECK Status refuse_index_of_zero(Call *call);

#endif
