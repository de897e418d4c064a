notifyd_library(access base pg scram)
target_link_libraries(access PRIVATE OpenSSL::SSL)
