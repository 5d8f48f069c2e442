# What cmake --install installs. No file names the prefix, so the installed tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# covey_relative_folder(VARIABLE FROM TO), for two of GNUInstallDirs' folders.
function(covey_relative_folder variable from to)
  file(RELATIVE_PATH path ${CMAKE_INSTALL_FULL_${from}} ${CMAKE_INSTALL_FULL_${to}})
  set(${variable} ${path} PARENT_SCOPE)
endfunction()

# Each target is linked with the search path that it is installed with. To edit the path later, CMake
# would end the one of the build tree with an empty entry, which stands for the current folder.
set(libraries covey_shared_covey covey_shared_models covey_shared_cli covey_shared_c)
set_target_properties(${libraries} PROPERTIES
  INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
add_custom_target(covey_installed COMMENT "What cmake --install needs")
add_dependencies(covey_installed ${libraries})
covey_relative_folder(lib_from_bin BINDIR LIBDIR)
foreach(program IN LISTS COVEY_PROGRAMS)
  covey_program(${program}-installed SOURCES $<TARGET_OBJECTS:${program}>
                                     LINK covey::cli covey::models)
  set_target_properties(${program}-installed PROPERTIES
    OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/to-install
    LINKER_LANGUAGE CXX INSTALL_RPATH $ORIGIN/${lib_from_bin} BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(covey_installed ${program}-installed)
  install(TARGETS ${program}-installed)
endforeach()
install(TARGETS ${libraries} EXPORT covey INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/covey TYPE INCLUDE)

# The libraries are shared and their headers need nothing, so there is no dependency to find.
set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/covey)
install(EXPORT covey NAMESPACE covey:: FILE covey-targets.cmake DESTINATION ${folder})
write_basic_package_version_file(covey-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/covey-config.cmake ${PROJECT_BINARY_DIR}/covey-config-version.cmake
        DESTINATION ${folder})

covey_relative_folder(include_from_lib LIBDIR INCLUDEDIR)
configure_file(cmake/covey.pc.in covey.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/covey.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/covey)
install(FILES README.md LICENSE DESTINATION ${folder})
install(DIRECTORY docs examples DESTINATION ${folder} PATTERN __pycache__ EXCLUDE)
