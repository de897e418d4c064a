notifyd_unit_tests(access access OpenSSL::SSL)
