# cmake -DPROGRAM=<holdfast> -DROOT=<sources> -DPAGE_MODULES=<node_modules> -DOUTPUT=<folder> -P write_documents.cmake
execute_process(COMMAND ${PROGRAM} manual COMMAND gzip -9n OUTPUT_FILE ${OUTPUT}/holdfast.1.gz COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND gzip -9n INPUT_FILE ${ROOT}/CHANGELOG.md OUTPUT_FILE ${OUTPUT}/changelog.gz
                COMMAND_ERROR_IS_FATAL ANY)
foreach(shell IN ITEMS bash zsh fish)
  execute_process(COMMAND ${PROGRAM} completion ${shell} OUTPUT_FILE ${OUTPUT}/holdfast.${shell} COMMAND_ERROR_IS_FATAL ANY)
endforeach()

# The web page and some libraries are compiled into the program, so their notices go with it.
file(READ ${ROOT}/LICENSE copyright)
file(GLOB notices ${PAGE_MODULES}/*/LICENSE*)
list(FILTER notices EXCLUDE REGEX "/(argparse|esbuild)/[^/]+$")
foreach(library IN ITEMS libcli11-dev libsqlitecpp-dev libutfcpp-dev)
  file(GLOB notice /usr/share/doc/${library}/copyright)
  list(APPEND notices ${notice})
endforeach()
foreach(notice IN LISTS notices)
  cmake_path(GET notice PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  file(READ ${notice} text)
  string(APPEND copyright "\n\n==== Compiled in: ${name} ====\n\n${text}")
endforeach()
string(APPEND copyright "\n\n==== Installed beside it: libstdc++ and libgcc_s ====\n\n"
  "They are part of GCC, copyright the Free Software Foundation, under version 3 of the GNU General Public License\n"
  "(/usr/share/common-licenses/GPL-3) with the GCC Runtime Library Exception. Their source is at https://gcc.gnu.org.\n")
file(WRITE ${OUTPUT}/copyright "${copyright}")
