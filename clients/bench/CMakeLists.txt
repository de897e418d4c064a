notifyd_library(bench pg PkgConfig::pq OpenSSL::SSL nlohmann_json::nlohmann_json)
notifyd_program(notifybench bench CLI11::CLI11)
