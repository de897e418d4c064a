notifyd_library(base fmt::fmt)
target_link_libraries(base PRIVATE OpenSSL::Crypto simdjson::simdjson)
