notifyd_library(ctl base os pg control config PkgConfig::pq)
notifyd_program(notifyctl ctl CLI11::CLI11)
