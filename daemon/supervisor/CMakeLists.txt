notifyd_library(supervisor child queue access worker metrics PkgConfig::systemd)
notifyd_program(notifyd supervisor)
