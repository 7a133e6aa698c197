# A process of its own, because Gumbo takes quadratic time on some pages and aborts on others.
add_executable(holdfast-page-text main.cpp charsets.cpp html_document.cpp html_text.cpp)
holdfast_compile_options(holdfast-page-text)
holdfast_expose_folder(holdfast-page-text app)
target_link_libraries(holdfast-page-text PRIVATE ${GUMBO_LIBRARY})
target_link_options(holdfast-page-text PRIVATE -static-libstdc++ -static-libgcc)
add_dependencies(holdfast holdfast-page-text)
install(TARGETS holdfast-page-text)
