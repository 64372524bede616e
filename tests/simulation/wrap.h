/* wrap.h: defines what the linker's --wrap calls in the place of a function. */
#ifndef SILT_SIMULATION_WRAP_H
#define SILT_SIMULATION_WRAP_H

#define WRAP(Result, name, ...)                                                                    \
    Result __real_##name(__VA_ARGS__);                                                             \
    Result __wrap_##name(__VA_ARGS__);                                                             \
    Result __wrap_##name(__VA_ARGS__)

#endif
