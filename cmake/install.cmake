# What `make install` gives.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Later releases only add to the library, so the number in its name stays.
set_target_properties(shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/silt)

install(TARGETS silt)
install(TARGETS shared EXPORT silt INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/silt.h TYPE INCLUDE)
install(FILES docs/silt.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

install(EXPORT silt NAMESPACE silt:: FILE siltConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(siltConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/siltConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH way_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/silt.pc.in silt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/silt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
