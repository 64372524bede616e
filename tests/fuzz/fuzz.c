#include "fuzz.h"

#include "memory_store.h"
#include "sandbox.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *option;
    Target *run;
    bool takes_text;
} Choice;

static const Choice targets[] = {
    {"--target=sql", fuzz_sql, .takes_text = true},
    {"--target=parquet", fuzz_parquet},
    {"--target=avro", fuzz_avro},
    {"--target=orc", fuzz_orc},
    {"--target=csv", fuzz_csv, .takes_text = true},
    {"--target=json", fuzz_json, .takes_text = true},
    {"--target=log", fuzz_log, .takes_text = true},
    {"--target=checkpoint", fuzz_checkpoint},
    {"--target=deletion_vector", fuzz_deletion_vector},
    {"--target=variant", fuzz_variant},
    {"--target=time_zone", fuzz_time_zone},
    {"--target=replies", fuzz_replies, .takes_text = true},
};

static const Choice *chosen;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    for (size_t i = 0; *count > 1 && i < COUNT_OF(targets); i++) {
        if (strcmp((*arguments)[1], targets[i].option) == 0) chosen = &targets[i];
    }
    if (!chosen) {
        fputs("The first argument is one of:\n", stderr);
        for (size_t i = 0; i < COUNT_OF(targets); i++) {
            fprintf(stderr, "  %s\n", targets[i].option);
        }
        exit(2);
    }
    sandbox_install();
    SiltSession *session = sandbox_open();
    make_stock_files(session);
    sandbox_close(session);
    memory_store_keep();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SiltSession *session = sandbox_open();
    chosen->run(session, (Text){(const char *)bytes, size});
    sandbox_close(session);
    memory_store_reset();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    const size_t changed = chosen->takes_text ? mutate_text((char *)bytes, size, room, seed) : 0;
    return changed ? changed : LLVMFuzzerMutate(bytes, size, room);
}
