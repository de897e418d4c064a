notifyd_library(routing queue pg)
