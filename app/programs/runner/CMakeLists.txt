# It starts once for every shell command, so it loads no shared library but libc.
add_executable(holdfast-runner main.cpp command.cpp process_tree.cpp spool_files.cpp supervision.cpp)
holdfast_compile_options(holdfast-runner)
holdfast_expose_folder(holdfast-runner app)
target_link_options(holdfast-runner PRIVATE -static-libstdc++ -static-libgcc)
add_dependencies(holdfast holdfast-runner)
install(TARGETS holdfast-runner)

# The gateway finds its own children in the same way.
target_sources(holdfast_app PRIVATE process_tree.cpp)
