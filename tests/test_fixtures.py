"""The checks that every other test leans on can fail."""

import pytest


def test_a_dead_worker_fails_the_test(notifyd):
    notifyd.kill_worker(0)
    notifyd.expect_crashes = False
    with pytest.raises(AssertionError, match="killed by signal"):
        notifyd.finish()
    notifyd.expect_crashes = True


def test_a_sanitizer_report_fails_even_a_test_that_expects_crashes(start_notifyd):
    daemon = start_notifyd(expect_crashes=True)
    daemon.stop()
    daemon.log_path.write_text("==7==ERROR: AddressSanitizer: heap-use-after-free\n")
    with pytest.raises(AssertionError, match="heap-use-after-free"):
        daemon.finish()
    daemon.log_path.write_text("")
