/* digits.h: a number as decimal digits, which the functions that format numbers round and lay out.
 */
#ifndef SILT_EXPR_FUNCTIONS_DIGITS_H
#define SILT_EXPR_FUNCTIONS_DIGITS_H

#include "base/decimal.h"
#include "expr/call.h"

/* magnitude * 10^exponent */
typedef struct {
    Int128 magnitude;
    int exponent;
    bool negative;
} Digits;

/* Of a numeric argument that is finite. A float or a double has the fewest that read back. */
Digits call_digits(const Call *call, uint32_t argument, uint32_t row);

/* The power of ten of the first digit; 0 for zero. */
int digits_leading_power(Digits digits);

/* With no digit past `places` after the point. */
Digits digits_round(Digits digits, int64_t places, Rounding rounding);

typedef struct {
    int64_t least_whole;  /* Digits before the point, filled with zeros. */
    int64_t least_places; /* Likewise after it, where other zeros at the end are left out. */
    int64_t group;        /* Digits between commas, or 0. */
    bool keeps_point;     /* Even with no digit after it. */
} DigitLayout;

/* Appends the magnitude. */
void digits_append(Digits digits, DigitLayout layout, Buffer *out);

#endif
