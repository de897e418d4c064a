notifyd_unit_tests(sql sql)
