pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
notifyd_library(metrics child queue)
target_link_libraries(metrics PRIVATE PkgConfig::httplib)
