/* explain.c: EXPLAIN and EXPLAIN ANALYZE, and last_query_metrics(). */
#include "plan/explain.h"
#include "base/system.h"
#include "command/result.h"
#include "plan/optimize.h"
#include "sql/redact.h"

Status command_explain(Command *command, const Statement *statement)
{
    const Statement *explained = statement->inner;
    if (explained->kind != STATEMENT_QUERY) {
        return BIND_FAIL(&command->binder, explained->position, ERROR_UNSUPPORTED_FEATURE,
                         "EXPLAIN takes only a query");
    }
    const int64_t start = clock_steady_nanos();
    Plan *plan = optimize(&command->binder.planner, bind_query(&command->binder, explained->query));
    Buffer *text = plan ? buffer_create(command->arena, command->error) : NULL;
    NEED(text);
    if (statement->extended) {
        execution_count_rows(command->execution);
        TRY(execute_for_receiver(command->execution, plan, NULL));
    }
    plan_explain(plan, statement->extended, command->runtime->time_zone, text);
    if (statement->extended) {
        buffer_printf(text, "Time: %.1f ms; bytes read: %zu; peak memory: %zu\n",
                      (double)(clock_steady_nanos() - start) / 1e6,
                      (size_t)command->runtime->bytes_read, (size_t)command->runtime->memory->peak);
    }
    TRY(buffer_check(text, command->error));
    redact_urls(text->data, text->length);

    Result result = result_begin(command, "plan STRING");
    for (Text rest = buffer_text(text); rest.length;) {
        const size_t length =
            (size_t)((const char *)memchr(rest.data, '\n', rest.length) - rest.data);
        result_text(&result, text_slice(rest, 0, length));
        rest = text_slice(rest, length + 1, rest.length);
    }
    return result_finish(&result);
}

Plan *plan_last_query_metrics(Binder *binder, const TableArguments *arguments)
{
    const QueryMetrics *metrics = &command_of(binder)->session->last_metrics;
    Result result = result_begin(
        command_of(binder),
        "files_total BIGINT, files_read BIGINT, row_groups_read BIGINT, bytes_read BIGINT, "
        "store_requests BIGINT, cache_hit_bytes BIGINT, spilled_bytes BIGINT, peak_memory_bytes "
        "BIGINT");
    result_integer(&result, metrics->files_total);
    result_integer(&result, metrics->files_read);
    result_integer(&result, metrics->row_groups_read);
    result_integer(&result, metrics->bytes_read);
    result_integer(&result, metrics->store_requests);
    result_integer(&result, metrics->cache_hit_bytes);
    result_integer(&result, metrics->spilled_bytes);
    result_integer(&result, metrics->peak_memory_bytes);
    return result_plan(&result);
}
