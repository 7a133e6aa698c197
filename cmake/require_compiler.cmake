# Also part of the SDK: a plugin shares the gateway's standard library. Clang passes if it uses that one.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <cstddef>\nstatic_assert(_GLIBCXX_RELEASE >= 16);\nint main() {}" HOLDFAST_HAS_LIBSTDCXX_16)
if(NOT HOLDFAST_HAS_LIBSTDCXX_16)
  message(FATAL_ERROR "Holdfast needs GCC 16 or later, or Clang with its libstdc++. The compiler is "
    "${CMAKE_CXX_COMPILER}, ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}.")
endif()
