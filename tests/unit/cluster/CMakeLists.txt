notifyd_unit_tests(cluster cluster)
