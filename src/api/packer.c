#include "api/packer.h"

#include "exec/pipeline.h"
#include "format/arrow/export.h"

/* An array ends with its morsel, or once it has this many rows or bytes. */
enum { ARRAY_ROWS = 1 << 17, ARRAY_BYTES = 4 << 20 };

typedef struct {
    struct ArrowArray array;
    size_t size;
} Package;

typedef struct {
    Operator step;
    const Type *schema;
    Arena **arenas; /* For each worker, like `writers`. They release what was not handed on. */
    ArrowWriter **writers;
} Packer;

typedef struct {
    Operator step;
    ArrayHandler handler;
    void *context;
} Courier;

/* A ticket is a batch whose one value is the address of a package. */
static Package *package_of(const Batch *ticket)
{
    Package *package;
    memcpy(&package, vector_value(ticket->columns[0], 0), sizeof(void *));
    return package;
}

static size_t weigh_ticket(const Batch *ticket)
{
    return package_of(ticket)->size;
}

static Status hand_on(Operator *self, Worker *worker, const Batch *ticket)
{
    const Courier *courier = (Courier *)self;
    Package *package = package_of(ticket);
    return courier->handler(courier->context, &package->array, package->size, worker->error);
}

static void release_package(void *resource)
{
    Package *package = resource;
    if (package->array.release) package->array.release(&package->array);
}

static Status send_array(Operator *self, Worker *worker)
{
    const Packer *packer = (Packer *)self;
    ArrowWriter *writer = packer->writers[worker->index];
    if (!writer || arrow_writer_row_count(writer) == 0) return STATUS_OK;
    Arena *arena = packer->arenas[worker->index];
    Package *package = ARENA_NEW(arena, Package, 1, worker->error);
    NEED(package);
    TRY(arena_defer(arena, release_package, package, worker->error));
    package->size = arrow_writer_size(writer);
    TRY(arrow_writer_finish(writer, &package->array, worker->error));

    int64_t address = 0;
    memcpy(&address, &package, sizeof(void *));
    const Vector *ticket =
        vector_of_value(type_of(TYPE_BIGINT), &address, worker->scratch, worker->error);
    NEED(ticket);
    return push(self->next, worker, &(Batch){1, 1, &ticket});
}

static Status pack(Operator *self, Worker *worker, const Batch *batch)
{
    const Packer *packer = (Packer *)self;
    ArrowWriter **writer = &packer->writers[worker->index];
    if (!*writer) {
        NEED(*writer =
                 arrow_writer_create(packer->schema, packer->arenas[worker->index], worker->error));
    }
    TRY(arrow_writer_append(*writer, batch, worker->scratch, worker->error));
    const bool is_full =
        arrow_writer_row_count(*writer) >= ARRAY_ROWS || arrow_writer_size(*writer) >= ARRAY_BYTES;
    return is_full ? send_array(self, worker) : STATUS_OK;
}

Status execute_to_arrays(Execution *execution, Plan *plan, const Type *schema, ArrayHandler handler,
                         void *context)
{
    Courier courier = {{hand_on}, handler, context};
    Packer packer = {
        {pack, in_order_by_weight(execution, &courier.step, weigh_ticket), send_array},
        schema,
        worker_arenas(execution, execution->arena),
        ARENA_NEW(execution->arena, ArrowWriter *, execution->worker_count, execution->error),
    };
    NEED(packer.step.next && packer.arenas && packer.writers);
    return execute(execution, plan, &packer.step);
}
