notifyd_library(supervisor child queue access worker metrics cluster PkgConfig::systemd)
notifyd_program(notifyd supervisor)
