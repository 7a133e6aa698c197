# What is installed for people to read: the manual, the man page, completions, licences and example files.
set(made ${PROJECT_BINARY_DIR}/documents)
set(documents ${CMAKE_INSTALL_DATADIR}/doc/holdfast)
set(man_folder ${CMAKE_INSTALL_MANDIR}/man1)
set(writer ${PROJECT_SOURCE_DIR}/cmake/write_documents.cmake)

add_custom_command(
  OUTPUT ${made}/holdfast.1.gz ${made}/holdfast.bash ${made}/holdfast.zsh ${made}/holdfast.fish ${made}/changelog.gz
    ${made}/copyright
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:holdfast> -DROOT=${PROJECT_SOURCE_DIR}
    -DPAGE_MODULES=${PROJECT_BINARY_DIR}/app/ui/work/node_modules -DOUTPUT=${made} -P ${writer}
  DEPENDS holdfast ${writer} CHANGELOG.md LICENSE
  COMMENT "Writing the man page and the completions" VERBATIM)
add_custom_target(documents ALL DEPENDS ${made}/copyright)
add_dependencies(example_plugins documents cxx_runtime)

install(FILES ${made}/holdfast.1.gz DESTINATION ${man_folder})
file(MAKE_DIRECTORY ${made})
foreach(helper IN ITEMS page-text runner script tether)
  file(CREATE_LINK holdfast.1.gz ${made}/holdfast-${helper}.1.gz SYMBOLIC)
  install(FILES ${made}/holdfast-${helper}.1.gz DESTINATION ${man_folder})
endforeach()
install(FILES ${made}/holdfast.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME holdfast)
install(FILES ${made}/holdfast.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _holdfast)
install(FILES ${made}/holdfast.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES ${made}/changelog.gz ${made}/copyright DESTINATION ${documents})
install(FILES ${made}/changelog.gz ${made}/copyright DESTINATION ${documents}-dev COMPONENT Development)

# Laid out as in the repository, so that the links between them hold.
install(FILES README.md DESTINATION ${documents})
install(DIRECTORY docs DESTINATION ${documents})
install(FILES config/holdfast.example.json5 config/nginx.conf DESTINATION ${documents}/config)
install(DIRECTORY config/monitoring DESTINATION ${documents}/config)
