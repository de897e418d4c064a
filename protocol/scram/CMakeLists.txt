notifyd_library(scram base)
target_link_libraries(scram PRIVATE OpenSSL::Crypto)
