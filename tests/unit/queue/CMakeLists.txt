notifyd_unit_tests(queue queue)
