notifyd_unit_tests(broker broker)
