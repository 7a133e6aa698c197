# programs/ holds one folder per helper program, each with its own CMakeLists.txt.
holdfast_layer(app PRECOMPILED edge EXCLUDE "^(main\\.cpp|programs/|plugins/examples/)")
target_link_libraries(holdfast_app PUBLIC holdfast_config CURL::libcurl OpenSSL::SSL OpenSSL::Crypto md4c::md4c md4c::md4c-html)
target_link_libraries(holdfast_app PRIVATE ${ZSTD_LIBRARY})

add_subdirectory(ui)
target_link_libraries(holdfast_app PRIVATE holdfast_page)

holdfast_program(holdfast PRECOMPILED edge SOURCES main.cpp LINK holdfast_app)
install(TARGETS holdfast)

add_subdirectory(programs/page_text)
add_subdirectory(programs/runner)
add_subdirectory(programs/script)
add_subdirectory(programs/tether)
set_source_files_properties(gateway/version.cpp PROPERTIES
  COMPILE_DEFINITIONS HOLDFAST_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

# The script worker's system call filter and memory cap leave no room for a sanitizer's runtime.
if(HOLDFAST_SANITIZED)
  target_compile_options(holdfast-script PRIVATE -fno-sanitize=all)
  target_link_options(holdfast-script PRIVATE -fno-sanitize=all)
  set_target_properties(holdfast-script PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

# Debian's Beast uses std::aligned_storage, which C++23 deprecates. Clang says so even of a system header.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  file(GLOB beast_users server/*.cpp net/websocket_client.cpp cli/gateway_client.cpp)
  set_source_files_properties(${beast_users} PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)
endif()
