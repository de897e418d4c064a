notifyd_unit_tests(base base OpenSSL::Crypto)
