notifyd_library(cluster_format pg base)
