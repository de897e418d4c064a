notifyd_library(config base os nlohmann_json::nlohmann_json)
target_link_libraries(config PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)
