notifyd_unit_tests(relay relay)
