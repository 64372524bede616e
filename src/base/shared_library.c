#include "base/shared_library.h"

#include <dlfcn.h>
#include <string.h>

Status shared_library_load(const char *file, const char *const *names, void *functions,
                           Error *error)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; library; i++) {
        if (!names[i]) return STATUS_OK;
        void *function = dlsym(library, names[i]);
        if (!function) break;
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
    }
    error_set(error, ERROR_LIBRARY_NOT_FOUND, "cannot load %s: %s", file, dlerror());
    error_hint(error, "Install the system package that has this library.");
    return STATUS_FAILED;
}
