from pathlib import Path

import pytest

from conformance.replay import differences, load

FILES = sorted((Path(__file__).parent / "cases").glob("*.jsonl"))
CASES = [pytest.param(case, id=f"{path.stem}/{case['name']}") for path in FILES for case in load(path)]


@pytest.mark.parametrize("case", CASES)
def test_case(server, case):
    if found := differences(server, case):
        pytest.fail("\n".join(found), pytrace=False)


def test_a_wrong_expectation_is_noticed(postgres):
    step = {"on": "a", "sql": "LISTEN ch; NOTIFY ch", "expect": {"results": [], "status": "I"}}
    [difference] = differences(postgres, {"steps": [step]})
    assert "notified_before_ready" in difference
