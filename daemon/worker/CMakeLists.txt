notifyd_library(worker broker child relay config asio nlohmann_json::nlohmann_json)
