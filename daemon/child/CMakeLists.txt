notifyd_library(child base os config control asio spdlog::spdlog nlohmann_json::nlohmann_json)
