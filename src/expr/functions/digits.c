#include "expr/functions/digits.h"

#include <math.h>

Digits call_digits(const Call *call, uint32_t argument, uint32_t row)
{
    const Type *type = call_type(call, argument);
    if (!type_is_floating(type)) {
        const Int128 value = call_wide(call, argument, row);
        return (Digits){(Int128)decimal_magnitude(value), -type->scale, value < 0};
    }
    const double value = call_double(call, argument, row);
    const ShortestDecimal shortest = decimal_from_double(fabs(value), false);
    return (Digits){shortest.digits, shortest.exponent, signbit(value) != 0};
}

int digits_leading_power(Digits digits)
{
    return digits.magnitude ? decimal_digit_count(digits.magnitude) - 1 + digits.exponent : 0;
}

Digits digits_round(Digits digits, int64_t places, Rounding rounding)
{
    if (digits.exponent >= -places) return digits;
    decimal_rescale(digits.magnitude, digits.exponent + (int)places, rounding, &digits.magnitude);
    digits.exponent = (int)-places;
    return digits;
}

void digits_append(Digits digits, DigitLayout layout, Buffer *out)
{
    char lowest_first[DECIMAL_MAX_DIGITS + 1];
    int64_t count = 0, zeros = 0;
    for (Int128 rest = digits.magnitude; rest; rest /= 10)
        lowest_first[count++] = (char)('0' + (int)(rest % 10));
    while (zeros < count && lowest_first[zeros] == '0')
        zeros++;
    const int64_t whole = MAX(count ? count + digits.exponent : 0, layout.least_whole);
    const int64_t places = MAX(count ? -digits.exponent - zeros : 0, layout.least_places);
    if (whole + places == 0) buffer_append_byte(out, '0');
    for (int64_t power = whole - 1; power >= -places && !out->failed; power--) {
        const int64_t index = power - digits.exponent;
        if (power == -1) buffer_append_byte(out, '.');
        buffer_append_byte(out, (char)(index >= 0 && index < count ? lowest_first[index] : '0'));
        if (layout.group && power > 0 && power % layout.group == 0) buffer_append_byte(out, ',');
    }
    if (places == 0 && layout.keeps_point) buffer_append_byte(out, '.');
}
