pkg_check_modules(nats REQUIRED IMPORTED_TARGET libnats)
notifyd_library(cluster cluster_format child queue)
target_link_libraries(cluster PRIVATE PkgConfig::nats)
