# Debian 12's C++ runtime is older than the compiler's, so an installed program brings its own. It is not linked
# statically, since CAF, spdlog and plugins must share one copy with the gateway.
set(runtime_folder ${CMAKE_INSTALL_LIBDIR}/holdfast)
foreach(library IN ITEMS libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
                  OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(REAL_PATH ${found} found)
  set(stripped ${PROJECT_BINARY_DIR}/runtime/${library})
  add_custom_command(OUTPUT ${stripped} COMMAND ${CMAKE_STRIP} --strip-unneeded -o ${stripped} ${found}
                     DEPENDS ${found} VERBATIM)
  list(APPEND runtime_files ${stripped})
endforeach()
add_custom_target(cxx_runtime ALL DEPENDS ${runtime_files})
install(FILES ${runtime_files} DESTINATION ${runtime_folder})

cmake_path(RELATIVE_PATH runtime_folder BASE_DIRECTORY ${CMAKE_INSTALL_BINDIR} OUTPUT_VARIABLE from_programs)
set(CMAKE_INSTALL_RPATH "$ORIGIN/${from_programs}")
