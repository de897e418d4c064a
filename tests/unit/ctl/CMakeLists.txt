notifyd_unit_tests(ctl ctl)
