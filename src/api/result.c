#include "api/result.h"

#include "api/packer.h"
#include "base/system.h"
#include "format/arrow/export.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TICK_NANOS = 100 * 1000 * 1000 };

typedef struct Queued {
    struct Queued *next;
    struct ArrowArray array;
    size_t size;
} Queued;

struct OpenResult {
    Receiver receiver;
    SiltSession *session; /* Valid while `is_running`. */
    ResultWork work;
    void *job;
    void (*free_job)(void *job);
    bool wants_rows;
    SiltWaitHandler on_wait;
    void *wait_context;
    pthread_t thread;
    atomic_int owner_count;

    /* The statement's own until it has queued an array or ended; constant from then on. */
    struct ArrowSchema schema;
    const Type *type;

    pthread_mutex_t mutex; /* Guards what follows. */
    pthread_cond_t changed;
    Queued *first, **last;
    size_t queued_bytes, most_bytes;
    bool is_running;
    bool is_in_handler, was_canceled;
    pthread_t handler_thread;
    Status status; /* Of the first failure, which `error` describes. */
    Error error;

    char last_error[sizeof(Error) + 128]; /* The reader's own. */
};

typedef struct OpenResult OpenResult;

static Queued *take_first(OpenResult *result)
{
    Queued *queued = result->first;
    if (!queued) return NULL;
    result->first = queued->next;
    if (!result->first) result->last = &result->first;
    result->queued_bytes -= queued->size;
    pthread_cond_broadcast(&result->changed);
    return queued;
}

static void drop_queue(OpenResult *result)
{
    for (Queued *queued; (queued = take_first(result));) {
        queued->array.release(&queued->array);
        free(queued);
    }
}

static void let_go(OpenResult *result)
{
    if (--result->owner_count) return;
    drop_queue(result);
    if (result->schema.release) result->schema.release(&result->schema);
    pthread_cond_destroy(&result->changed);
    free(result);
}

/* The statement's side */

static Status begin(Receiver *receiver, const Type *schema, Arena *arena, Error *error)
{
    OpenResult *result = (OpenResult *)receiver;
    result->type = schema;
    struct ArrowSchema exported;
    TRY(arrow_export_schema(schema, &exported, error));
    if (!result->schema.release) {
        result->schema = exported;
        return STATUS_OK;
    }
    const bool is_alike = arrow_schemas_agree(&result->schema, &exported);
    exported.release(&exported);
    if (is_alike) return STATUS_OK;
    return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                "the rows of parameters give results of different types");
}

static Status enqueue(void *context, struct ArrowArray *array, size_t size, Error *error)
{
    OpenResult *result = context;
    Queued *queued = malloc(sizeof *queued);
    if (!queued) return FAIL(error, ERROR_OUT_OF_MEMORY, "no memory for the rows of a result");
    *queued = (Queued){.array = *array, .size = size};
    array->release = NULL;
    result->session->result_rows += (uint64_t)array->length;

    pthread_mutex_lock(&result->mutex);
    *result->last = queued;
    result->last = &queued->next;
    result->queued_bytes += size;
    pthread_cond_broadcast(&result->changed);
    while (result->queued_bytes >= result->most_bytes && !result->receiver.is_satisfied) {
        pthread_cond_wait(&result->changed, &result->mutex);
    }
    pthread_mutex_unlock(&result->mutex);
    return result->receiver.is_satisfied ? fail_stopped(error) : STATUS_OK;
}

static Status execute_plan(Receiver *receiver, Execution *execution, Plan *plan)
{
    OpenResult *result = (OpenResult *)receiver;
    return execute_to_arrays(execution, plan, result->type, enqueue, result);
}

static Status finish(Receiver *receiver, Error *error)
{
    return STATUS_OK;
}

static void *run(void *argument)
{
    OpenResult *result = argument;
    Error error;
    Status status = result->work(result->session, result->job,
                                 result->wants_rows ? &result->receiver : NULL, &error);
    result->free_job(result->job);
    if (status == STATUS_OK && !result->schema.release)
        status = arrow_export_schema(type_of(TYPE_STRUCT), &result->schema, &error);

    pthread_mutex_lock(&result->mutex);
    if (status != STATUS_OK && result->status == STATUS_OK) {
        result->status = status;
        result->error = error;
    }
    result->is_running = false;
    pthread_cond_broadcast(&result->changed);
    pthread_mutex_unlock(&result->mutex);
    return NULL;
}

/* The application's side. These three are called with the mutex held. */

static void call_on_wait(OpenResult *result)
{
    const double progress = silt_progress(result->session);
    result->is_in_handler = true;
    result->handler_thread = pthread_self();
    pthread_mutex_unlock(&result->mutex);
    const bool goes_on = result->on_wait(result->wait_context, progress);
    pthread_mutex_lock(&result->mutex);
    result->is_in_handler = false;
    result->was_canceled |= !goes_on;
    if (!goes_on && result->is_running) silt_cancel(result->session);
}

/* Until the statement has ended, or the queue holds that much. */
static void await_bytes(OpenResult *result, size_t bytes)
{
    int64_t due = clock_steady_nanos() + TICK_NANOS;
    while (result->is_running && result->queued_bytes < bytes) {
        const struct timespec deadline = {due / 1000000000, due % 1000000000};
        if (pthread_cond_timedwait(&result->changed, &result->mutex, &deadline) == 0) continue;
        if (result->on_wait && result->is_running) call_on_wait(result);
        due = clock_steady_nanos() + TICK_NANOS;
    }
}

static void stop(OpenResult *result)
{
    if (result->is_running) {
        result->receiver.is_satisfied = true;
        result->session->state.runtime.canceled = true;
        pthread_cond_broadcast(&result->changed);
    }
    while (result->is_running) {
        pthread_cond_wait(&result->changed, &result->mutex);
    }
    drop_queue(result);
}

static int report(OpenResult *result, Error error)
{
    api_redact(&error);
    snprintf(result->last_error, sizeof result->last_error, "[%s] %s%s%s",
             error_class_name(error.error_class), error.message, *error.hint ? "\n" : "",
             error.hint);
    return error.error_class == ERROR_OPERATION_CANCELED ? ECANCELED : EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    OpenResult *result = stream->private_data;
    Error error;
    return arrow_copy_schema(&result->schema, out, &error) == STATUS_OK ? 0 : report(result, error);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    OpenResult *result = stream->private_data;
    pthread_mutex_lock(&result->mutex);
    await_bytes(result, 1);
    Queued *queued = take_first(result);
    const int code = queued || result->status == STATUS_OK ? 0 : report(result, result->error);
    pthread_mutex_unlock(&result->mutex);
    *out = queued ? queued->array : (struct ArrowArray){0};
    free(queued);
    return code;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const OpenResult *result = stream->private_data;
    return *result->last_error ? result->last_error : NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    OpenResult *result = stream->private_data;
    pthread_mutex_lock(&result->mutex);
    stop(result);
    pthread_mutex_unlock(&result->mutex);
    let_go(result);
    stream->release = NULL;
}

bool result_set_aside(SiltSession *session, size_t most_bytes)
{
    OpenResult *result = session->open_result;
    if (!result) return true;
    pthread_mutex_lock(&result->mutex);
    result->was_canceled = false;
    session->is_canceled = false;
    result->most_bytes = MAX(most_bytes, result->most_bytes);
    pthread_cond_broadcast(&result->changed);
    await_bytes(result, result->most_bytes);
    if (result->is_running) {
        result->status = FAIL(&result->error, ERROR_RESULT_SUPERSEDED,
                              "the session went on while too much of this result was unread");
        error_hint(&result->error, "Read a large result before the session's next statement or "
                                   "its end, or give it a session of its own.");
        stop(result);
    }
    const bool was_canceled = result->was_canceled || session->is_canceled;
    pthread_mutex_unlock(&result->mutex);
    pthread_join(result->thread, NULL);
    session->open_result = NULL;
    let_go(result);
    return !was_canceled;
}

bool result_is_calling(const SiltSession *session)
{
    OpenResult *result = session->open_result;
    if (!result) return false;
    pthread_mutex_lock(&result->mutex);
    const bool is_calling =
        (result->is_running && pthread_equal(result->thread, pthread_self())) ||
        (result->is_in_handler && pthread_equal(result->handler_thread, pthread_self()));
    pthread_mutex_unlock(&result->mutex);
    return is_calling;
}

static OpenResult *create_result(SiltSession *session, ResultWork work, void *job,
                                 void (*free_job)(void *), bool wants_rows)
{
    OpenResult *result = malloc(sizeof *result);
    if (!result) return NULL;
    *result = (OpenResult){{begin, NULL, finish, execute_plan},
                           session,
                           work,
                           job,
                           free_job,
                           wants_rows,
                           session->on_wait,
                           session->wait_context,
                           .owner_count = 1,
                           .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .last = &result->first,
                           .most_bytes = READ_AHEAD_BYTES,
                           .is_running = true};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&result->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    return result;
}

Status result_start(SiltSession *session, ResultWork work, void *job, void (*free_job)(void *),
                    struct ArrowArrayStream *out)
{
    OpenResult *result = session->open_result = create_result(session, work, job, free_job, out);
    if (result) pthread_mutex_lock(&result->mutex);
    if (!result || !thread_start(&result->thread, run, result)) {
        free_job(job);
        free(result);
        session->open_result = NULL;
        return FAIL(&session->error, ERROR_OUT_OF_MEMORY, "cannot start the statement's thread");
    }
    await_bytes(result, READ_AHEAD_BYTES);
    const bool is_running = result->is_running;
    const Status status = result->status;
    if (status != STATUS_OK) session->error = result->error;
    pthread_mutex_unlock(&result->mutex);

    if (status == STATUS_OK && out) {
        result->owner_count++;
        *out =
            (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, result};
    }
    if (!is_running) result_set_aside(session, 0);
    return status;
}
