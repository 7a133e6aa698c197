# What every target is compiled with. A precompiled header is only valid under identical options.
function(holdfast_compile_options target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Werror -Wimplicit-fallthrough -Wno-missing-field-initializers
    -fPIC -ffunction-sections -fstack-protector-strong
    # When it optimizes, GCC suspects the unused half of each moved std::expected.
    $<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:Release>>:-Wno-maybe-uninitialized>
    # Under -fPIC it would otherwise inline no function that a shared object could replace.
    $<$<CONFIG:Release>:-fno-semantic-interposition>
    # The compiler cache needs these to serve a source that has a precompiled header.
    "$<IF:$<CXX_COMPILER_ID:GNU>,-fpch-preprocess,SHELL:-Xclang -fno-pch-timestamp>")
  target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(${target} PRIVATE -Wl,--gc-sections -Wl,--as-needed)
  target_link_libraries(${target} PRIVATE Boost::json spdlog::spdlog Threads::Threads)
endfunction()

# With CMAKE_UNITY_BUILD, each folder's sources are compiled as one, since GCC spends most of a source's time on
# templates that its neighbours use too. Their private names must therefore differ.
function(holdfast_group_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, whose private types would differ between its users.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    cmake_path(GET name PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Compiles cmake/precompiled/NAME.hpp once, for every target that names it.
foreach(name IN ITEMS base core edge test)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled/${name}.cpp CONTENT "")
  add_library(precompiled_${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/precompiled/${name}.cpp)
  holdfast_compile_options(precompiled_${name})
  target_include_directories(precompiled_${name} PRIVATE ${PROJECT_BINARY_DIR}/include/messages)
  target_precompile_headers(precompiled_${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled/${name}.hpp)
endforeach()
target_link_libraries(precompiled_test PRIVATE GTest::gmock)

# Lets `target` and its users include "FOLDER/...". The source root is on no include path, so an
# include that points up the layers does not compile.
function(holdfast_expose_folder target folder)
  set(root ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()

# holdfast_layer(NAME PRECOMPILED header [EXCLUDE regex]): a library of every source below this folder.
function(holdfast_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PRECOMPILED;EXCLUDE" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  add_library(holdfast_${name} STATIC ${sources} ${PROJECT_BINARY_DIR}/precompiled/base.cpp)
  holdfast_compile_options(holdfast_${name})
  holdfast_group_by_folder(holdfast_${name} ${sources})
  holdfast_expose_folder(holdfast_${name} ${name})
  target_precompile_headers(holdfast_${name} REUSE_FROM precompiled_${arg_PRECOMPILED})
endfunction()

# holdfast_program(NAME PRECOMPILED header SOURCES ... LINK ...)
function(holdfast_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PRECOMPILED" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  holdfast_compile_options(${name})
  holdfast_group_by_folder(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  target_precompile_headers(${name} REUSE_FROM precompiled_${arg_PRECOMPILED})
endfunction()
