# cmake -DROOT=<sources> -DWORK=<folder> -DOUTPUT=<file.cpp> -P bundle_page.cmake
# Bundles the Control UI, and writes its files as C++. It installs the page's own packages in WORK, so a build
# needs neither the test tools nor a node_modules among the sources.
file(MAKE_DIRECTORY ${WORK})
file(SHA256 ${ROOT}/package-lock.json lock)
if(NOT EXISTS ${WORK}/node_modules/.${lock})
  file(COPY_FILE ${ROOT}/package.json ${WORK}/package.json)
  file(COPY_FILE ${ROOT}/package-lock.json ${WORK}/package-lock.json)
  execute_process(COMMAND npm ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
                  WORKING_DIRECTORY ${WORK} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH ${WORK}/node_modules/.${lock})
endif()

file(REMOVE_RECURSE ${WORK}/page ${WORK}/bundle)
file(COPY ${ROOT}/app/ui/page DESTINATION ${WORK})
file(COPY ${WORK}/page/index.html ${WORK}/page/icon.svg DESTINATION ${WORK}/bundle)
execute_process(COMMAND node_modules/.bin/esbuild page/main.tsx page/main.css page/offline.ts
                        --bundle --minify --outdir=bundle --log-level=warning
                WORKING_DIRECTORY ${WORK} COMMAND_ERROR_IS_FATAL ANY)

set(entries "")
file(GLOB names RELATIVE ${WORK}/bundle ${WORK}/bundle/*)
foreach(name IN LISTS names)
  file(READ ${WORK}/bundle/${name} text)
  string(APPEND entries "    {\"${name}\", R\"bundled(${text})bundled\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"app/ui/page_files.hpp\"
using namespace std::string_view_literals;
std::span<const holdfast::page_file> holdfast::page_files() {
  static constexpr page_file files[] = {\n${entries}  };
  return files;
}\n")
