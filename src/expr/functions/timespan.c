#include "expr/functions/timespan.h"

#include "base/decimal.h"
#include "expr/coercion.h"

#include <math.h>

static Status refuse_range(Call *call)
{
    const Type *type = call->result->type;
    ErrorClass error_class = ERROR_DATETIME_OVERFLOW;
    if (type->id == TYPE_DATE) error_class = ERROR_ARITHMETIC_OVERFLOW;
    if (type_is_interval(type)) error_class = ERROR_INTERVAL_ARITHMETIC_OVERFLOW;
    return FAIL(call->error, error_class, "the result of %.*s is out of the range of %s",
                TEXT_ARGUMENT(usage_name(&call->expr->function->usage)), type_name(type).text);
}

Status return_time(Call *call, uint32_t row, Int128 value)
{
    if (!storage_holds(call->result->type, value)) return refuse_range(call);
    return return_integer(call, row, value);
}

/* Months and days move the calendar and keep the time of day; microseconds are elapsed time. */
typedef struct {
    Int128 months, days, micros;
} Shift;

static Status return_shifted(Call *call, uint32_t row, uint32_t argument, Shift shift)
{
    if (shift.months != (int32_t)shift.months || shift.days != (int32_t)shift.days) {
        return refuse_range(call);
    }
    const int64_t start = call_integer(call, argument, row);
    const bool is_date = call_type(call, argument)->id == TYPE_DATE;
    int64_t local = is_date ? 0 : call_local_micros(call, argument, row);
    int64_t days = is_date ? start : floor_divide(local, MICROS_PER_DAY);
    if (shift.months) days = days_add_months(days, (int64_t)shift.months);
    days += (int64_t)shift.days;
    if (is_date) return return_time(call, row, days);
    if (!micros_from_days(days, floor_modulo(local, MICROS_PER_DAY), &local)) {
        return refuse_range(call);
    }
    return return_time(
        call, row, time_zone_to_utc_near(call_zone(call, argument), local, start) + shift.micros);
}

/* In these, the variant is the direction: 1 or -1. */

ROW_KERNEL(add_days)
{
    return return_time(call, row,
                       call_integer(call, 0, row) + call->variant * call_integer(call, 1, row));
}

ROW_KERNEL(add_months)
{
    const Shift shift = {.months = (Int128)call->variant * call_integer(call, 1, row)};
    return return_shifted(call, row, 0, shift);
}

static Status add_calendar(Call *call, uint32_t row)
{
    const CalendarInterval interval = call_calendar(call, 1, row);
    if (interval.micros && call_type(call, 0)->id == TYPE_DATE) {
        error_set(call->error, ERROR_INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION,
                  "a date cannot move by %s, which is not whole days",
                  call_show(call, 1, row).text);
        error_hint(call->error, "CAST the date to TIMESTAMP first");
        return STATUS_FAILED;
    }
    const Int128 sign = call->variant;
    return return_shifted(
        call, row, 0,
        (Shift){sign * interval.months, sign * interval.days, sign * interval.micros});
}

ROW_KERNEL(add_interval)
{
    if (call_type(call, 1)->id == TYPE_INTERVAL_CALENDAR) return add_calendar(call, row);
    if (call_type(call, 1)->id == TYPE_INTERVAL_YEAR_MONTH) return add_months_of_row(call, row);
    const int64_t micros = call_integer(call, 1, row);
    const Shift shift = {.days = (Int128)call->variant * (micros / MICROS_PER_DAY),
                         .micros = (Int128)call->variant * (micros % MICROS_PER_DAY)};
    return return_shifted(call, row, 0, shift);
}

ROW_KERNEL(days_between)
{
    const Int128 days = call_integer(call, 0, row) - call_integer(call, 1, row);
    return return_time(call, row,
                       call->result->type->id == TYPE_INT ? days : days * MICROS_PER_DAY);
}

ROW_KERNEL(time_between)
{
    return return_time(call, row,
                       (Int128)call_local_micros(call, 0, row) - call_local_micros(call, 1, row));
}

ROW_KERNEL(scale_interval)
{
    const int64_t interval = call_integer(call, 0, row);
    const Type *type = call_type(call, 1);
    const bool divides = call->variant == OPERATOR_DIVIDE, floating = type_is_floating(type);
    if (divides && (floating ? call_double(call, 1, row) == 0 : call_wide(call, 1, row) == 0)) {
        return FAIL(call->error, ERROR_INTERVAL_DIVIDED_BY_ZERO, "%s is divided by zero",
                    call_show(call, 0, row).text);
    }
    if (floating) {
        const double factor = call_double(call, 1, row);
        const double value = round(divides ? (double)interval / factor : (double)interval * factor);
        return fabs(value) <= 0x1p63 ? return_time(call, row, (Int128)value) : refuse_range(call);
    }
    const Int128 factor = call_wide(call, 1, row);
    Int128 value;
    const bool fits = divides ? decimal_divide(interval, type->scale, factor, ROUND_HALF_UP, &value)
                              : decimal_multiply(interval, factor, type->scale, &value);
    return fits ? return_time(call, row, value) : refuse_range(call);
}

static const ScalarFunction plus_days = {{"date_add"}, add_days, .variant = 1};
static const ScalarFunction minus_days = {{"date_sub"}, add_days, .variant = -1};
static const ScalarFunction plus_interval = {{"+"}, add_interval, .variant = 1};
static const ScalarFunction minus_interval = {{"-"}, add_interval, .variant = -1};
static const ScalarFunction minus_date = {{"-"}, days_between};
static const ScalarFunction minus_timestamp = {{"-"}, time_between};
static const ScalarFunction times_number = {{"*"}, scale_interval, .variant = OPERATOR_MULTIPLY};
static const ScalarFunction over_number = {{"/"}, scale_interval, .variant = OPERATOR_DIVIDE};

static void coerce_argument(Resolution *call, uint32_t argument, TypeId id)
{
    call->arguments[argument] = expr_coerce(call->context, call->arguments[argument], type_of(id));
}

static const Expr *resolve_scaling(Resolution *call, Operator operation)
{
    const Type *interval = call->arguments[0]->type, *factor = call->arguments[1]->type;
    if (operation == OPERATOR_REMAINDER || !type_is_interval(interval) ||
        !cast_is_implicit(factor, type_of(TYPE_DOUBLE))) {
        return refuse_types(call);
    }
    if (!type_is_numeric(factor)) coerce_argument(call, 1, TYPE_DOUBLE);
    return resolved_as(call, operation == OPERATOR_DIVIDE ? &over_number : &times_number,
                       type_of(interval->id));
}

static const Expr *resolve_with_interval(Resolution *call, Operator operation)
{
    const Type *start = call->arguments[0]->type, *interval = call->arguments[1]->type;
    if (start->id == TYPE_VOID && interval->id == TYPE_INTERVAL_CALENDAR) return refuse_types(call);
    if (start->id == TYPE_VOID || interval->id == TYPE_VOID || start->id == interval->id) {
        return resolved(call,
                        expr_unify(call->context, "intervals", call->arguments, 2, UNIFY_VALUES));
    }
    const bool from_string = start->id == TYPE_STRING && interval->id != TYPE_INTERVAL_YEAR_MONTH;
    if (!type_is_datetime(start) && !from_string) return refuse_types(call);
    TypeId id = start->id;
    if (from_string || (id == TYPE_DATE && interval->last_unit > UNIT_DAY)) id = TYPE_TIMESTAMP;
    coerce_argument(call, 0, id);
    const Expr *result = resolved_as(
        call, operation == OPERATOR_ADD ? &plus_interval : &minus_interval, type_of(id));
    return from_string ? expr_coerce(call->context, result, start) : result;
}

static const Expr *resolve_days(Resolution *call)
{
    /* Spark takes no BIGINT here, though it would narrow one for other functions. */
    const TypeId id = call->arguments[1]->type->id;
    if (id != TYPE_VOID && id != TYPE_STRING && (id < TYPE_TINYINT || id > TYPE_INT)) {
        return refuse_types(call);
    }
    coerce_argument(call, 1, TYPE_INT);
    return resolved(call, type_of(TYPE_DATE));
}

static const Expr *resolve_difference(Resolution *call)
{
    ExprContext *context = call->context;
    const Type *type =
        expr_unify(context, "the two sides of -", call->arguments, 2, UNIFY_OPERANDS);
    if (!type) return NULL;
    if (type->id != TYPE_DATE) {
        return resolved_as(call, &minus_timestamp, type_of(TYPE_INTERVAL_DAY_TIME));
    }
    return resolved_as(call, &minus_date,
                       type_interval(UNIT_DAY, UNIT_DAY, context->arena, context->error));
}

const Expr *resolve_time_arithmetic(Resolution *call, Operator operation)
{
    const Expr **sides = call->arguments;
    const bool turned = operation == OPERATOR_MULTIPLY
                            ? !type_is_any_interval(sides[0]->type)
                            : operation == OPERATOR_ADD && !type_is_datetime(sides[0]->type) &&
                                  !type_is_any_interval(sides[1]->type);
    if (turned) {
        const Expr *first = sides[0];
        sides[0] = sides[1];
        sides[1] = first;
    }
    const Type *left = sides[0]->type, *right = sides[1]->type;
    if (left->id == TYPE_INTERVAL_CALENDAR) return resolve_calendar_arithmetic(call, operation);
    if (operation >= OPERATOR_MULTIPLY) return resolve_scaling(call, operation);
    if (type_is_any_interval(right) || (type_is_interval(left) && right->id == TYPE_VOID)) {
        return resolve_with_interval(call, operation);
    }
    if (operation == OPERATOR_ADD && right->id == TYPE_VOID) {
        /* Spark takes the NULL for a day-time interval. */
        return expr_null(call->context, left->id == TYPE_DATE ? type_of(TYPE_TIMESTAMP) : left);
    }
    if (left->id == TYPE_DATE && type_is_numeric(right)) {
        call->function = operation == OPERATOR_ADD ? &plus_days : &minus_days;
        return resolve_days(call);
    }
    if (operation == OPERATOR_ADD || type_is_interval(left)) return refuse_types(call);
    return resolve_difference(call);
}

static Status find_unit(const Call *call, Text name, Arena *arena, void **out)
{
    static const struct {
        const char *name;
        Shift shift;
    } units[] = {
        {"year", {.months = 12}},
        {"quarter", {.months = 3}},
        {"month", {.months = 1}},
        {"week", {.days = 7}},
        {"day", {.days = 1}},
        {"dayofyear", {.days = 1}},
        {"hour", {.micros = MICROS_PER_HOUR}},
        {"minute", {.micros = MICROS_PER_MINUTE}},
        {"second", {.micros = MICROS_PER_SECOND}},
        {"millisecond", {.micros = 1000}},
        {"microsecond", {.micros = 1}},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (!text_equal_folded(name, text_of(units[i].name))) continue;
        NEED(*out = arena_copy(arena, &units[i].shift, sizeof(Shift), call->error));
        return STATUS_OK;
    }
    return FAIL(call->error, ERROR_INVALID_PARAMETER_VALUE,
                "'%.*s' is not a unit of time from MICROSECOND to YEAR", TEXT_ARGUMENT(name));
}

ROW_KERNEL(add_units)
{
    const Shift *unit;
    TRY(call_prepared(call, call_text(call, 0, row), find_unit, &unit));
    const int64_t count = call_integer(call, 1, row);
    return return_shifted(call, row, 2,
                          (Shift){unit->months * count, unit->days * count, unit->micros * count});
}

static const Expr *resolve_add_units(Resolution *call)
{
    const TypeId id = call->arguments[2]->type->id;
    if (id == TYPE_DATE) coerce_argument(call, 2, TYPE_TIMESTAMP);
    return resolved(call, type_of(id == TYPE_DATE ? TYPE_TIMESTAMP : id));
}

/* A moment as a month, and the microseconds from that month's start. */
typedef struct {
    int64_t month, micros;
    bool on_last_day;
    int64_t clock_change;
} MonthTime;

static MonthTime month_time(int64_t local)
{
    const CivilDate date = civil_from_days(floor_divide(local, MICROS_PER_DAY));
    return (MonthTime){date.year * INT64_C(12) + date.month,
                       (date.day - 1) * MICROS_PER_DAY + floor_modulo(local, MICROS_PER_DAY),
                       date.day == days_in_month(date.year, date.month)};
}

ROW_KERNEL(units_between)
{
    const Shift *unit;
    TRY(call_prepared(call, call_text(call, 0, row), find_unit, &unit));
    const int64_t start = call_local_micros(call, 1, row), end = call_local_micros(call, 2, row);
    if (!unit->months) {
        return return_time(call, row,
                           ((Int128)end - start) / (unit->days * MICROS_PER_DAY + unit->micros));
    }
    const MonthTime first = month_time(start), last = month_time(end);
    int64_t months = last.month - first.month;
    if (months > 0 && last.micros < first.micros) months--;
    if (months < 0 && last.micros > first.micros) months++;
    return return_integer(call, row, months / unit->months);
}

/* On a day when the clocks change, the time since midnight is not what they show. */
static MonthTime elapsed_month_time(const Call *call, uint32_t argument, uint32_t row)
{
    const int64_t local = call_local_micros(call, argument, row);
    MonthTime time = month_time(local);
    int64_t midnight;
    if (micros_from_days(floor_divide(local, MICROS_PER_DAY), 0, &midnight)) {
        const int64_t start = time_zone_to_utc(call_zone(call, argument), midnight);
        time.clock_change = (call_integer(call, argument, row) - start) - (local - midnight);
    }
    return time;
}

ROW_KERNEL(months_between)
{
    const MonthTime end = elapsed_month_time(call, 0, row);
    const MonthTime start = elapsed_month_time(call, 1, row);
    double months = (double)(end.month - start.month);
    if (end.micros / MICROS_PER_DAY == start.micros / MICROS_PER_DAY ||
        (end.on_last_day && start.on_last_day)) {
        return return_double(call, row, months);
    }
    const int64_t seconds = (end.micros + end.clock_change) / MICROS_PER_SECOND -
                            (start.micros + start.clock_change) / MICROS_PER_SECOND;
    months += (double)seconds / (31 * SECONDS_PER_DAY);
    if (call_integer(call, 2, row)) months = floor(months * 1e8 + 0.5) / 1e8;
    return return_double(call, row, months);
}

/* clang-format off */
const ScalarFunction timespan_functions[] = {
    {{"date_add dateadd", "start date, days any", "date", "So many days later."},
     add_days, 0, resolve_days, 1},
    {{"date_sub", "start date, days any", "date", "So many days earlier."},
     add_days, 0, resolve_days, -1},
    {{"add_months", "start date, months int", "date", "So many months later."},
     add_months, .variant = 1},
    {{"datediff date_diff", "end date, start date", "int", "The days from start to end."},
     days_between},
    {{"months_between", "end timestamp, start timestamp, round boolean = true", "double",
      "The months from start to end, in fractions of 31 days."}, months_between, SAFE},
    {{"timestampadd date_add dateadd", "unit string, count bigint, start datetime",
      "timestamp of that kind", "So many units later."}, add_units, 0, resolve_add_units},
    {{"timestampdiff datediff date_diff timediff", "unit string, start timestamp, end timestamp",
      "bigint", "The whole units from start to end."}, units_between},
    {{0}},
};
/* clang-format on */
