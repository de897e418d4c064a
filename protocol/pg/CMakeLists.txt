notifyd_library(pg base)
