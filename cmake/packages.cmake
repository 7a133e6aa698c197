# The Debian packages: holdfast is the Runtime component, and holdfast-dev the Development one.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME holdfast)
set(CPACK_PACKAGE_CONTACT "The Holdfast contributors" CACHE STRING "The packages' maintainer: NAME <ADDRESS>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "AI-agent gateway that loses nothing when it restarts")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME holdfast)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION net)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS "ca-certificates, tzdata")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS "libpam-systemd, nginx")
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION
"Every accepted message ends in an answer, a deliberate silence or a visible
notice, and no outside effect is silently repeated, even after a crash.
Holdfast serves a terminal, a web page, chat apps, webhooks and schedules.

The package starts nothing. \"holdfast gateway install\" sets up a service.")

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME holdfast-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
# What the installed headers include, and what HoldfastConfig.cmake finds and links. Debian's own g++ and CMake are
# too old to name here.
set(development_needs "holdfast (= ${PROJECT_VERSION})" "make | ninja-build" libboost-json1.81-dev
  libboost1.81-dev libcaf-dev libcctz-dev libcli11-dev libcurl4-openssl-dev libgmock-dev libgtest-dev
  libmd4c-dev libmd4c-html0-dev libspdlog-dev libsqlite3-dev libsqlitecpp-dev libssl-dev libzstd-dev
  prometheus-cpp-dev zlib1g-dev)
list(JOIN development_needs ", " CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
"This package is the C++ SDK: the headers, libraries, CMake package and
examples for writing plugins, testing them across crashes, and embedding
the gateway in another program. It needs GCC 16 and CMake 4.4.")

set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
