notifyd_library(relay broker child replication PkgConfig::pq)
install(FILES relay.sql DESTINATION ${CMAKE_INSTALL_DATADIR}/notifyd)
