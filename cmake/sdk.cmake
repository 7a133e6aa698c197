# The Development component: the headers, the libraries and the CMake package for plugins and embedding hosts.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Holdfast)
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/holdfast)

# Each set needs more outside packages than the one before, so each is a file of its own.
function(holdfast_export set)
  install(TARGETS ${ARGN} EXPORT ${set} ARCHIVE COMPONENT Development INCLUDES DESTINATION ${header_folder})
  install(EXPORT ${set} NAMESPACE Holdfast:: DESTINATION ${package_folder} COMPONENT Development)
endfunction()

target_compile_features(holdfast_messages INTERFACE cxx_std_23)
set_target_properties(holdfast_messages PROPERTIES EXPORT_NAME sdk)
set_target_properties(holdfast_app PROPERTIES EXPORT_NAME gateway)
set_target_properties(holdfast_test_kit PROPERTIES EXPORT_NAME test_kit)
holdfast_export(sdk holdfast_messages)
holdfast_export(runtime holdfast_persistence holdfast_actors)
holdfast_export(gateway holdfast_config holdfast_page holdfast_app)
holdfast_export(test_kit holdfast_test_kit)

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} messages/*.hpp test/kit/*.hpp)
foreach(header IN LISTS headers ITEMS actors/runtime.hpp app/plugins/embedding.hpp persistence/database.hpp
    test/support/simulator.hpp test/support/simulated_disk.hpp test/simulation/client.hpp test/simulation/model.hpp
    test/simulation/tools.hpp)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${header_folder}/${folder} COMPONENT Development)
endforeach()

configure_package_config_file(cmake/HoldfastConfig.cmake.in HoldfastConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(HoldfastConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/HoldfastConfig.cmake ${PROJECT_BINARY_DIR}/HoldfastConfigVersion.cmake
  cmake/require_compiler.cmake DESTINATION ${package_folder} COMPONENT Development)
install(DIRECTORY app/plugins/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/holdfast COMPONENT Development)
