notifyd_library(queue os)
