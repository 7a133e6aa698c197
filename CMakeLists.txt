cmake_minimum_required(VERSION 4.4)
project(Holdfast VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Debug information costs a fifth of the compile time. For a debugger, configure with -DCMAKE_CXX_FLAGS=-g.
set(CMAKE_CXX_FLAGS_DEBUG "")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Runtime)

include(GNUInstallDirs)
include(cmake/require_compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/cxx_runtime.cmake)
include(cmake/layers.cmake)

# Each layer sees its own headers and those of the layers before it.
add_subdirectory(messages)
add_subdirectory(persistence)
add_subdirectory(actors)
add_subdirectory(config)
add_subdirectory(app)
add_subdirectory(test)
include(cmake/sdk.cmake)
include(cmake/documents.cmake)
include(cmake/packages.cmake)
