notifyd_library(child base os queue config control asio spdlog::spdlog nlohmann_json::nlohmann_json)
