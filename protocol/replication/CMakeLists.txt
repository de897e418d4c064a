notifyd_library(replication pg)
