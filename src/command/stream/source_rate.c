/* source_rate.c: STREAM rate(rowsPerSecond => n), which makes rows as time passes. */
#include "base/calendar.h"
#include "base/system.h"
#include "command/stream/flow.h"
#include "format/text/options.h"

enum { MOST_BATCH_ROWS = 10000000, MOST_ROWS_PER_SECOND = 1000000000 };

static Plan *plan_values(Planner *planner, int64_t start_micros, int64_t rate, int64_t first,
                         int64_t end)
{
    ExprContext *context = &planner->exprs;
    Plan *numbers = plan_range(planner, first, 1, (uint64_t)(end - first));
    Plan *plan = plan_project(planner, numbers);
    if (!plan) return NULL;
    const Type *wide = type_decimal(DECIMAL_MAX_PRECISION, 0, planner->arena, planner->error),
               *bigint = type_of(TYPE_BIGINT);
    const Expr *value = numbers->outputs.items[0];
    const Expr *scaled = expr_call(context, "*",
                                   EXPRS(expr_cast(context, value, wide, CAST_EXPLICIT),
                                         expr_integer(context, bigint, MICROS_PER_SECOND)));
    const Expr *elapsed =
        expr_call(context, "div", EXPRS(scaled, expr_integer(context, bigint, rate)));
    const Expr *time =
        expr_call(context, "timestamp_micros",
                  EXPRS(expr_call(context, "+",
                                  EXPRS(elapsed, expr_integer(context, bigint, start_micros)))));
    return plan_project_value(planner, plan, "timestamp", time) &&
                   plan_project_value(planner, plan, "value", value)
               ? plan
               : NULL;
}

Status stream_rate(Cursor *cursor, Bound *out)
{
    Flow *flow = cursor->flow;
    Planner *planner = flow->planner;
    Properties options;
    uint32_t rate = 1;
    TRY(cursor_options(cursor, NULL, &options));
    TRY(options_read("rate", &options, (Option[]){{"rowsPerSecond", .count = &rate}, {0}},
                     planner->error));
    if (rate < 1 || rate > MOST_ROWS_PER_SECOND)
        return FAIL(planner->error, ERROR_INVALID_OPTIONS, "rowsPerSecond is from 1 to %d",
                    MOST_ROWS_PER_SECOND);
    TRY(cursor_claim(cursor,
                     arena_printf(planner->arena, planner->error, "a rate of %d", (int)rate)));

    const int64_t now = planner->runtime->statement_micros;
    int64_t start = now, first = 0;
    if (cursor->before &&
        !(json_as_integer(json_member(cursor->before, "start"), &start) &&
          json_as_integer(json_member(cursor->before, "next"), &first) && first >= 0 && start >= 0))
        return flow_state_fail(flow, "position");
    const int64_t due = (int64_t)MAX((Int128)(now - start) * rate / MICROS_PER_SECOND, first);
    const int64_t end = first + MIN(due - first, MOST_BATCH_ROWS);
    json_put_integer(cursor->after, "start", start);
    json_put_integer(cursor->after, "next", end);
    flow->has_news |= end > first || !cursor->before;
    flow->has_more |= end < due;
    flow->backlog += (uint64_t)(due - end);
    return bind_plan(&flow->command->binder, plan_values(planner, start, rate, first, end), 2, out);
}
