notifyd_library(os base Threads::Threads)
