/* variant_cast.h: typed values from and to VARIANT. */
#ifndef SILT_EXPR_VARIANT_CAST_H
#define SILT_EXPR_VARIANT_CAST_H

#include "expr/call.h"

/* Whether a variant has a counterpart for every part of the type. CAST makes no objects. */
bool type_fits_variant(const Type *type, bool with_objects);

/* Kernels. A string stays a string: it is parse_json that reads JSON. */
MUST_CHECK Status cast_to_variant(Call *call);

/* In a LENIENT call, just the part that does not convert becomes NULL. */
MUST_CHECK Status cast_from_variant(Call *call);

#endif
