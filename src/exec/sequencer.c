/* sequencer.c: puts the batches of parallel workers back in the order of their source.
 *
 * The worker on the oldest open morsel has the turn, and passes its batches straight on. The others
 * copy theirs into a parcel. A finished parcel is parked, and whoever ends the morsel before it
 * delivers it. Once too much is held back, workers wait for their turn instead. */
#include "column/builder.h"
#include "exec/spill.h"

/* Rows that are packed already are held back by the row group, since a worker that waits has no
 * cheaper work to share. */
enum { MOST_HELD_BYTES = 16 << 20, MOST_WEIGHED_BYTES = 48 << 20 };

typedef struct Parcel {
    struct Parcel *next;
    uint32_t morsel;
    Arena *arena;
    BatchList batches;
    size_t weight; /* The bytes elsewhere that they stand for. */
} Parcel;

typedef struct {
    Operator step;
    Execution *execution; /* Its mutex guards what follows, but for each worker's own parcel. */
    Arena *arena;
    atomic_uint turn;
    Parcel **filling;
    Parcel *parked;
    Parcel *unused;
    size_t parked_bytes;
    size_t most_held; /* By each worker, and by the parked parcels together. */
    Weigh weigh;
} Sequencer;

static size_t parcel_size(const Parcel *parcel)
{
    return sizeof *parcel + parcel->arena->size + parcel->weight;
}

static Status make_parcel(Sequencer *sequencer, Worker *worker)
{
    Parcel *parcel = sequencer->unused;
    if (parcel) {
        sequencer->unused = parcel->next;
    } else {
        NEED(parcel = ARENA_NEW(sequencer->arena, Parcel, 1, worker->error));
        NEED(parcel->arena = arena_child(sequencer->arena, worker->error));
    }
    sequencer->filling[worker->index] = parcel;
    return STATUS_OK;
}

static Parcel *parcel_of(Sequencer *sequencer, Worker *worker)
{
    if (sequencer->filling[worker->index]) return sequencer->filling[worker->index];
    pthread_mutex_lock(&sequencer->execution->mutex);
    const Status status = make_parcel(sequencer, worker);
    pthread_mutex_unlock(&sequencer->execution->mutex);
    return status == STATUS_OK ? sequencer->filling[worker->index] : NULL;
}

static Status deliver(Sequencer *sequencer, Worker *worker, Parcel *parcel)
{
    const ArenaMark mark = arena_mark(worker->scratch);
    for (uint32_t i = 0; i < parcel->batches.count; i++) {
        TRY(push(sequencer->step.next, worker, &parcel->batches.items[i]));
        arena_rewind(worker->scratch, mark);
    }
    parcel->batches = (BatchList){0};
    parcel->weight = 0;
    arena_release(parcel->arena);
    return STATUS_OK;
}

/* Called with the mutex held. Gives false if another worker has failed, so the turn never comes. */
static bool await_turn(Sequencer *sequencer, const Worker *worker)
{
    Execution *execution = sequencer->execution;
    while (sequencer->turn != worker->morsel && !execution->has_failed) {
        pthread_cond_wait(&execution->changed, &execution->mutex);
    }
    return !execution->has_failed;
}

static Status push_in_order(Operator *self, Worker *worker, const Batch *batch)
{
    Sequencer *sequencer = (Sequencer *)self;
    Parcel *parcel = parcel_of(sequencer, worker);
    NEED(parcel);
    if (sequencer->turn != worker->morsel) {
        if (parcel_size(parcel) < sequencer->most_held) {
            if (sequencer->weigh) parcel->weight += sequencer->weigh(batch);
            return batch_list_append_copy(&parcel->batches, batch, parcel->arena, worker->error);
        }
        pthread_mutex_lock(&sequencer->execution->mutex);
        const bool has_turn = await_turn(sequencer, worker);
        pthread_mutex_unlock(&sequencer->execution->mutex);
        if (!has_turn) return STATUS_OK;
    }
    TRY(deliver(sequencer, worker, parcel));
    return push(self->next, worker, batch);
}

/* Passes the turn on. If its morsel is parked, the caller keeps the turn and gets that parcel. */
static Parcel *advance_turn(Sequencer *sequencer, Parcel *delivered)
{
    pthread_mutex_lock(&sequencer->execution->mutex);
    delivered->next = sequencer->unused;
    sequencer->unused = delivered;
    const uint32_t turn = ++sequencer->turn;
    Parcel **link = &sequencer->parked;
    while (*link && (*link)->morsel != turn) {
        link = &(*link)->next;
    }
    Parcel *parcel = *link;
    if (parcel) {
        *link = parcel->next;
        sequencer->parked_bytes -= parcel_size(parcel);
    }
    pthread_cond_broadcast(&sequencer->execution->changed);
    pthread_mutex_unlock(&sequencer->execution->mutex);
    return parcel;
}

static Status end_morsel(Operator *self, Worker *worker)
{
    Sequencer *sequencer = (Sequencer *)self;
    Parcel *parcel = parcel_of(sequencer, worker);
    NEED(parcel);
    sequencer->filling[worker->index] = NULL;

    pthread_mutex_lock(&sequencer->execution->mutex);
    if (sequencer->turn != worker->morsel && sequencer->parked_bytes < sequencer->most_held) {
        parcel->morsel = worker->morsel;
        parcel->next = sequencer->parked;
        sequencer->parked = parcel;
        sequencer->parked_bytes += parcel_size(parcel);
        parcel = NULL;
    } else if (!await_turn(sequencer, worker)) {
        parcel = NULL;
    }
    pthread_mutex_unlock(&sequencer->execution->mutex);

    for (; parcel; parcel = advance_turn(sequencer, parcel)) {
        TRY(deliver(sequencer, worker, parcel));
    }
    return STATUS_OK;
}

static void end_source(Operator *self)
{
    ((Sequencer *)self)->turn = 0;
}

Operator *in_order(Execution *execution, Operator *consumer)
{
    return in_order_by_weight(execution, consumer, NULL);
}

Operator *in_order_by_weight(Execution *execution, Operator *consumer, Weigh weigh)
{
    if (execution->worker_count == 1) return consumer;
    Sequencer *sequencer = NEW_OPERATOR(execution, Sequencer);
    if (!sequencer) return NULL;
    *sequencer = (Sequencer){
        .step = {push_in_order, consumer, end_morsel, end_source},
        .execution = execution,
        .most_held = MIN(weigh ? MOST_WEIGHED_BYTES : MOST_HELD_BYTES,
                         memory_allowance(execution) / 4 / execution->worker_count),
        .weigh = weigh,
        .arena = arena_child(execution->arena, execution->error),
        .filling = ARENA_NEW(execution->arena, Parcel *, execution->worker_count, execution->error),
    };
    return sequencer->arena && sequencer->filling ? &sequencer->step : NULL;
}
