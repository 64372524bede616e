# The linker sends these to memory_store.c and outside.c, so no input reaches a disk or a network.
set(wrapped local_store_create shared_library_load process_run fopen nanosleep)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)

add_executable(fuzz fuzz.c memory_store.c mutate.c outside.c sandbox.c target_replies.c targets.c)
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/src .. ${LOADED_INCLUDE_DIRS})
target_link_libraries(fuzz PRIVATE libsilt)
target_link_options(fuzz PRIVATE ${wrapped})
if(SILT_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
    target_sources(fuzz PRIVATE replay.c)
endif()
