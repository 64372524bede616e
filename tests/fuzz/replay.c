/* replay.c: stands in for libFuzzer where a compiler lacks it, and runs each given file once. */
#include "fuzz.h"
#include "sandbox.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    LLVMFuzzerInitialize(&count, &arguments);
    for (int i = 2; i < count; i++) {
        printf("%s\n", arguments[i]);
        fflush(stdout);
        const int file = open(arguments[i], O_RDONLY);
        struct stat status;
        REQUIRE(file >= 0 && fstat(file, &status) == 0);
        uint8_t *bytes = malloc((size_t)status.st_size);
        REQUIRE(read(file, bytes, (size_t)status.st_size) == status.st_size);
        close(file);
        LLVMFuzzerTestOneInput(bytes, (size_t)status.st_size);
        free(bytes);
    }
    return 0;
}
