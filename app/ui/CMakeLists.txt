file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS page/*)
set(bundler ${PROJECT_SOURCE_DIR}/cmake/bundle_page.cmake)
set(bundled ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
add_custom_command(OUTPUT ${bundled}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work -DOUTPUT=${bundled} -P ${bundler}
  DEPENDS ${page_sources} ${bundler} ${PROJECT_SOURCE_DIR}/package-lock.json
  COMMENT "Bundling the Control UI" VERBATIM)

# A library of its own, so that nothing else waits for the bundler.
add_library(holdfast_page STATIC ${bundled})
set_target_properties(holdfast_page PROPERTIES POSITION_INDEPENDENT_CODE ON)
holdfast_expose_folder(holdfast_page app)
