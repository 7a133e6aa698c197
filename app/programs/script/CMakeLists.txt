# Only this program loads JavaScriptCore, so a gateway that runs no script pays nothing for it.
find_package(PkgConfig REQUIRED)
pkg_check_modules(JavaScriptCore REQUIRED IMPORTED_TARGET javascriptcoregtk-4.1)
holdfast_program(holdfast-script PRECOMPILED base SOURCES main.cpp confinement.cpp engine.cpp gateway_link.cpp
                 script.cpp LINK PkgConfig::JavaScriptCore)
holdfast_expose_folder(holdfast-script app)
add_dependencies(holdfast holdfast-script)
install(TARGETS holdfast-script)
