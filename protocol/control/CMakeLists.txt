notifyd_library(control base nlohmann_json::nlohmann_json)
