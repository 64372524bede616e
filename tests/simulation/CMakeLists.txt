# The linker sends these to calls.c and engine.c.
set(wrapped open close pread write fsync fstat stat lstat realpath mkdir link rename remove unlink
    opendir readdir closedir clock_gettime nanosleep getentropy thread_start conflicts_check
    log_entry_read memory_allocate memory_allocate_zeroed memory_resize arena_allocate
    arena_allocate_zeroed arena_copy arena_text)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)

add_library(simulation OBJECT calls.c client.c disk.c engine.c world.c)
target_include_directories(simulation PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(simulation PUBLIC libsilt)
target_link_options(simulation INTERFACE ${wrapped})

add_executable(simulate simulate.c history.c model.c)
add_executable(sweep sweep.c)
target_link_libraries(simulate PRIVATE simulation)
target_link_libraries(sweep PRIVATE simulation)

# Only one thread runs at a time, so ThreadSanitizer has nothing to find.
if(SILT_TESTS AND NOT SILT_SANITIZE STREQUAL thread)
    add_test(NAME simulate COMMAND simulate 0 300)
    add_test(NAME sweep COMMAND sweep 97)
    foreach(fault no-folder-sync no-conflict-check blind-retry)
        add_test(NAME simulate_${fault} COMMAND simulate 0 5000 ${fault})
    endforeach()
    set_tests_properties(simulate simulate_blind-retry PROPERTIES LABELS slow)
endif()
