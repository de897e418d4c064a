cmake_minimum_required(VERSION 3.22)
project(notifyd VERSION 0.1.0 DESCRIPTION "LISTEN/NOTIFY as a service of its own" LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" ON)

include(GNUInstallDirs)
include(config/cmake/compiler.cmake)
include(config/cmake/libraries.cmake)
include(config/cmake/targets.cmake)

notifyd_add_folders(libcore protocol config daemon clients systemd)
if(BUILD_TESTING)
    enable_testing()
    notifyd_add_folders(tests)
else()
    notifyd_add_folders(tests/bench) # Built only on request.
endif()
