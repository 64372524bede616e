#include "support/fixture.h"

#include "base/kernels.h"
#include "store/store.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

int fixture_setup(void **state)
{
    Fixture *fixture = calloc(1, sizeof *fixture);
    *state = fixture;
    if (!fixture) return -1;
    fixture->arena.memory = &fixture->memory;
    Runtime *runtime = &fixture->runtime;
    runtime->memory = &fixture->memory;
    runtime->pool = thread_pool_create(2, &fixture->arena, &fixture->error);
    runtime->background = background_create(&fixture->arena, &fixture->error);
    runtime->store = local_store_create(runtime, &fixture->arena, &fixture->error);
    runtime->use_avx2 = PROCESSOR_HAS_AVX2();
    runtime->batch_rows = BATCH_ROWS;
    runtime->user_name = "tester";
    runtime->database = "default";
    snprintf(fixture->folder, sizeof fixture->folder, "/tmp/silt-test-XXXXXX");
    return runtime->pool && runtime->store && mkdtemp(fixture->folder) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    return remove(path);
}

int fixture_teardown(void **state)
{
    Fixture *fixture = *state;
    arena_release(&fixture->arena);
    const size_t leaked = fixture->memory.used;
    nftw(fixture->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(fixture);
    if (leaked) print_error("%zu counted bytes were not freed\n", leaked);
    return leaked ? -1 : 0;
}

uint64_t next_random(uint64_t *seed)
{
    uint64_t mixed = *seed += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}
