# A project of its own, which sees only the installed package, and is built with g++.
cmake_minimum_required(VERSION 3.25)
project(HoldfastPluginTests LANGUAGES CXX)

find_package(Holdfast REQUIRED COMPONENTS gateway test_kit)
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
enable_testing()
add_subdirectory(${CMAKE_PREFIX_PATH}/share/holdfast/examples examples)

holdfast_add_plugin(probe probe.cpp)
foreach(fault IN ITEMS old_version other_layout no_entry)
  holdfast_add_plugin(${fault} misfit.cpp)
  target_compile_definitions(${fault} PRIVATE ${fault})
endforeach()

# Every installed header compiles on its own.
set(include_folder ${CMAKE_PREFIX_PATH}/include/holdfast)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${include_folder} ${include_folder}/*.hpp)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include <${header}>\n")
  list(APPEND alone ${PROJECT_BINARY_DIR}/alone/${header}.cpp)
endforeach()
add_library(headers_alone OBJECT ${alone})
target_link_libraries(headers_alone PRIVATE Holdfast::sdk)
