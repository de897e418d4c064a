notifyd_library(worker broker child config asio nlohmann_json::nlohmann_json)
