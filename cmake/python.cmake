# The native part of the Python package. pyproject.toml builds a wheel with it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# One build serves every Python from 3.11 on.
add_library(native MODULE python/native.c)
target_compile_definitions(native PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(native PRIVATE shared Python::Module)
set(package ${PROJECT_BINARY_DIR}/python/silt)
set_target_properties(native PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

if(SKBUILD)
    install(TARGETS native shared LIBRARY DESTINATION silt)
    install(TARGETS silt RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
    return()
endif()

# With python of the build folder on its path, Python finds the package as a wheel lays it out.
file(GLOB modules CONFIGURE_DEPENDS python/silt/*.py python/silt/*.pyi)
file(MAKE_DIRECTORY ${package})
foreach(module ${modules})
    get_filename_component(name ${module} NAME)
    file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/libsilt.so ${package}/libsilt.so SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/dbt ${PROJECT_BINARY_DIR}/python/dbt SYMBOLIC)
