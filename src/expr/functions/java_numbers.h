/* java_numbers.h: what Java defines about numbers and C does not. */
#ifndef SILT_EXPR_FUNCTIONS_JAVA_NUMBERS_H
#define SILT_EXPR_FUNCTIONS_JAVA_NUMBERS_H

#include <math.h>
#include <stdint.h>

/* The cast to long: it takes NaN to 0, and stops at the ends of the range. */
static inline int64_t java_long(double value)
{
    if (fabs(value) < 0x1p63) return (int64_t)value;
    return isnan(value) ? 0 : value < 0 ? INT64_MIN : INT64_MAX;
}

#endif
