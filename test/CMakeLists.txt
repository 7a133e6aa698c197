# GCC takes the `else` inside GoogleTest's macros for ours.
add_compile_options(-Wno-dangling-else)

# The simulator and its usual world. It is installed, for the authors of plugins.
file(GLOB kit CONFIGURE_DEPENDS kit/*.cpp support/*.cpp simulation/client.cpp simulation/model.cpp simulation/tools.cpp)
add_library(holdfast_test_kit STATIC ${kit} ${PROJECT_BINARY_DIR}/precompiled/base.cpp)
holdfast_compile_options(holdfast_test_kit)
holdfast_group_by_folder(holdfast_test_kit ${kit})
holdfast_expose_folder(holdfast_test_kit test)
target_precompile_headers(holdfast_test_kit REUSE_FROM precompiled_test)
target_link_libraries(holdfast_test_kit PUBLIC holdfast_actors SQLite3::SQLite3 GTest::gmock GTest::gtest_main)

add_custom_target(tests)

# One GoogleTest program from the sources in `folder`.
function(holdfast_test name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(REMOVE_ITEM sources ${kit})
  if(NOT sources)
    return()
  endif()
  holdfast_program(${name} PRECOMPILED test SOURCES ${sources} LINK holdfast_test_kit ${ARGN})
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  add_dependencies(tests ${name})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

enable_testing()
file(GLOB areas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(area IN LISTS areas)
  if(area MATCHES "^(messages|persistence|actors|scheduler)$")
    holdfast_test(${area}_test unit/${area})
  elseif(area STREQUAL "config")
    holdfast_test(config_test unit/config holdfast_config)
  else()
    holdfast_test(${area}_test unit/${area} holdfast_app)
  endif()
endforeach()
holdfast_test(simulation_test simulation)

target_sources(parsers_test PRIVATE fuzz/parsers.cpp)
holdfast_program(fuzzer PRECOMPILED test SOURCES fuzz/fuzzer.cpp fuzz/parsers.cpp LINK holdfast_app)
holdfast_expose_folder(fuzzer test)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
set_target_properties(fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)

holdfast_program(store_limit PRECOMPILED core SOURCES bench/native/store_limit.cpp LINK holdfast_persistence)
add_library(slow_sync MODULE bench/native/slow_sync.cpp)
set_target_properties(store_limit slow_sync PROPERTIES EXCLUDE_FROM_ALL ON
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
add_custom_target(benchmarks DEPENDS store_limit slow_sync)
add_dependencies(tests benchmarks)

add_library(bench_plugin MODULE EXCLUDE_FROM_ALL bench/native/bench_plugin.cpp)
holdfast_compile_options(bench_plugin)
target_link_libraries(bench_plugin PRIVATE holdfast_messages)
set_target_properties(bench_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
add_dependencies(benchmarks bench_plugin)

# Installs everything, and builds the examples and the tests' plugins as their users would.
set(installed ${PROJECT_BINARY_DIR}/test/installed)
set(outside ${PROJECT_BINARY_DIR}/test/plugins)
if(HOLDFAST_SANITIZED)
  # A plugin finds the sanitizers' runtime in the program that loads it.
  set(sanitized "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" -DCMAKE_CXX_STANDARD_LIBRARIES=-Wl,-z,undefs -DHEADERS_ALONE=OFF)
endif()
add_custom_target(example_plugins USES_TERMINAL
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${installed} > install.log
  COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_SOURCE_DIR}/plugins -B ${outside} -G Ninja --log-level=WARNING
    -DCMAKE_PREFIX_PATH=${installed} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_CXX_SCAN_FOR_MODULES=OFF ${sanitized}
    -DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER} -DCMAKE_LINKER_TYPE=${CMAKE_LINKER_TYPE}
  COMMAND ${CMAKE_COMMAND} --build ${outside} --parallel 2)
add_dependencies(example_plugins holdfast holdfast_test_kit)
add_dependencies(tests example_plugins)
add_test(NAME example_plugins_test COMMAND ${CMAKE_CTEST_COMMAND} --test-dir ${outside} --output-on-failure --no-tests=error)
