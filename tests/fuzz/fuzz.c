#include "fuzz.h"

#include "memory_store.h"
#include "sandbox.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *option;
    Target *run;
} targets[] = {
    {"--target=sql", fuzz_sql},
    {"--target=parquet", fuzz_parquet},
    {"--target=avro", fuzz_avro},
    {"--target=orc", fuzz_orc},
    {"--target=csv", fuzz_csv},
    {"--target=json", fuzz_json},
    {"--target=log", fuzz_log},
    {"--target=checkpoint", fuzz_checkpoint},
    {"--target=deletion_vector", fuzz_deletion_vector},
    {"--target=variant", fuzz_variant},
    {"--target=time_zone", fuzz_time_zone},
    {"--target=replies", fuzz_replies},
};

static Target *chosen;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    for (size_t i = 0; *count > 1 && i < COUNT_OF(targets); i++) {
        if (strcmp((*arguments)[1], targets[i].option) == 0) chosen = targets[i].run;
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
    chosen(session, (Text){(const char *)bytes, size});
    sandbox_close(session);
    memory_store_reset();
    return 0;
}
