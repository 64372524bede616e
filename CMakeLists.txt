cmake_minimum_required(VERSION 3.24)
project(silt VERSION 0.1.0 LANGUAGES C)

set(SILT_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize= takes them")
option(SILT_STATIC "Link the libraries into the program, which starts it sooner" ON)
option(SILT_TESTS "Build the unit tests" OFF)
option(SILT_COVERAGE "Count how often each line runs, for gcov" OFF)
option(SILT_WERROR "Make warnings errors" ON)
option(SILT_PYTHON "Build the Python package, into python/silt of the build folder" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${SILT_WERROR})

# Assertions stay on in every build: they guard users' data, and none is in an inner loop.
add_compile_definitions(_GNU_SOURCE SILT_VERSION="${PROJECT_VERSION}")
add_compile_options(
    -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
    -Wno-unused-parameter -Wno-missing-field-initializers
    # Vectors are moved as integers of their width, whatever they hold.
    -fno-strict-aliasing
    # Fused multiply-adds would round differently from one processor to the next.
    -ffp-contract=off -fno-math-errno)
if(SILT_SANITIZE)
    # These compile three times as fast as -O1 -g, and still give the lines of a report.
    add_compile_options(-Og -g1 -fsanitize=${SILT_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SILT_SANITIZE})
    if(SILT_SANITIZE MATCHES address)
        add_compile_definitions(SILT_SANITIZES_ADDRESSES) # gcc and clang each say it otherwise.
    endif()
elseif(SILT_COVERAGE)
    add_compile_options(-Og --coverage -fprofile-update=atomic)
    add_link_options(--coverage)
else()
    add_compile_options(-O2 -g -UNDEBUG)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
    snappy libzstd liblz4 libdeflate zlib libbrotlidec liblzma libxxhash libpcre2-8 libutf8proc
    libmd expat)
# These are loaded at their first use, so only their headers are needed here.
pkg_check_modules(LOADED REQUIRED libcurl>=7.85 libcrypto>=3 rdkafka>=2)
find_package(BZip2 REQUIRED) # Debian's has no file for pkg-config.
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
add_library(libsilt STATIC ${library_sources})
set_target_properties(libsilt PROPERTIES OUTPUT_NAME silt_engine)
target_include_directories(libsilt PUBLIC include PRIVATE src ${LOADED_INCLUDE_DIRS})
target_link_libraries(libsilt PUBLIC PkgConfig::LIBRARIES BZip2::BZip2 Threads::Threads m
                      ${CMAKE_DL_LIBS})

# src/base/kernels.h explains why these files are compiled twice.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/*_kernels.c)
if(NOT SILT_SANITIZE AND NOT SILT_COVERAGE)
    set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS -O3)
endif()
if(kernel_sources AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    add_library(avx2_kernels OBJECT ${kernel_sources})
    target_include_directories(avx2_kernels PRIVATE include src)
    target_link_libraries(avx2_kernels PRIVATE PkgConfig::LIBRARIES)
    target_compile_definitions(avx2_kernels PRIVATE SILT_AVX2_PASS)
    target_compile_options(avx2_kernels PRIVATE -mavx2 -mbmi -mbmi2 -mpopcnt -mpclmul)
    target_sources(libsilt PRIVATE $<TARGET_OBJECTS:avx2_kernels>)
endif()

# The library that users link: the engine and the ADBC driver.
file(GLOB adbc_sources CONFIGURE_DEPENDS adbc/*.c)
add_library(shared SHARED ${adbc_sources})
target_link_libraries(shared PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,libsilt>")
set_target_properties(shared PROPERTIES OUTPUT_NAME silt EXPORT_NAME silt)
target_include_directories(shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

file(GLOB shell_sources CONFIGURE_DEPENDS shell/*.c)
add_executable(silt ${shell_sources})

# Loading a dozen shared libraries takes longer than a small query, so where the system has their
# archives, those go into the program. The C library stays shared.
set(archives -Wl,-Bstatic ${LIBRARIES_STATIC_LIBRARIES} ${EDIT_STATIC_LIBRARIES} bz2 md stdc++
             -Wl,-Bdynamic -static-libgcc Threads::Threads ${CMAKE_DL_LIBS})
list(REMOVE_ITEM archives pthread m)
list(APPEND archives m)
if(SILT_STATIC AND NOT SILT_SANITIZE)
    include(CheckCSourceCompiles)
    set(CMAKE_REQUIRED_LIBRARIES ${archives})
    check_c_source_compiles("int main(void) { return 0; }" HAS_ARCHIVES)
endif()
if(SILT_STATIC AND HAS_ARCHIVES)
    add_dependencies(silt libsilt)
    target_include_directories(silt PRIVATE include ${LIBRARIES_INCLUDE_DIRS} ${EDIT_INCLUDE_DIRS})
    target_link_libraries(silt PRIVATE $<TARGET_FILE:libsilt> ${archives})
else()
    target_link_libraries(silt PRIVATE libsilt PkgConfig::EDIT)
endif()

if(SILT_PYTHON)
    include(cmake/python.cmake)
endif()
if(NOT SKBUILD)
    include(cmake/install.cmake)
endif()

add_executable(totals EXCLUDE_FROM_ALL examples/c/totals.c)
target_link_libraries(totals PRIVATE shared)

# bench/engines.py builds these.
add_executable(measure EXCLUDE_FROM_ALL bench/measure.c)
add_executable(floor EXCLUDE_FROM_ALL bench/floor.c)
target_include_directories(floor PRIVATE src)
target_link_libraries(floor PRIVATE libsilt)

if(SILT_TESTS)
    enable_testing()
    pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
    file(GLOB support_sources CONFIGURE_DEPENDS tests/unit/support/*.c)
    add_library(test_support STATIC ${support_sources})
    target_include_directories(test_support PUBLIC src tests/unit)
    target_link_libraries(test_support PUBLIC libsilt PkgConfig::CMOCKA)
    file(GLOB test_sources CONFIGURE_DEPENDS tests/unit/test_*.c)
    foreach(source ${test_sources})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source})
        target_link_libraries(${name} PRIVATE test_support)
        add_test(NAME ${name} COMMAND ${name})
    endforeach()
    add_subdirectory(tests/simulation)
    add_subdirectory(tests/fuzz)
else()
    add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
    add_subdirectory(tests/simulation EXCLUDE_FROM_ALL)
endif()
