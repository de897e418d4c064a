add_subdirectory(routing)
notifyd_library(broker routing sql access spdlog::spdlog)
