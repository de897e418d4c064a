"""The checker passes what is allowed, and catches each kind of fault."""

import pytest

from crash.history import Commit, Event, History, find_problems
from crash.load import Load, decode, encode

CHANNELS = ("a", "b", "a")
WHOLE = "p0 q0 p1 q1 p2"


def history(name, script, channels="ab", listened_at=0, ending=None):
    """`p1` is all of that commit that is on the channels, and `p1:02` its first and third notifications."""
    events = []
    for word in script.split():
        commit, _, indexes = word.partition(":")
        indexes = map(int, indexes) if indexes else [i for i, name in enumerate(CHANNELS) if name in channels]
        events += [Event(commit[0], int(commit[1]), index, CHANNELS[index]) for index in indexes]
    return History(name, frozenset(channels), listened_at, events, ending)


def kinds(script, witness=WHOLE, single_order=True, in_doubt="", **options):
    commits = [Commit(word[0], int(word[1]), CHANNELS, sent_at, word != in_doubt)
               for sent_at, word in enumerate(WHOLE.split(), 1)]
    histories = [history("x", script, **options), history("witness", witness)]
    problems = find_problems(commits, histories, single_order)
    return {problem.kind for problem in problems if problem.listener == "x"}


@pytest.mark.parametrize("script, options", [
    (WHOLE, {}),
    (WHOLE, {"channels": "b"}),
    ("", {"channels": "c"}),
    ("q1 p2", {"listened_at": 3.5}),
    ("p1 q1 p2", {"listened_at": 3.5}),
    ("p0 q0 p1:01", {"ending": "closed"}),
    (WHOLE, {"in_doubt": "p2"}),
    ("p0 q0 p1 q1", {"in_doubt": "p2", "witness": "p0 q0 p1 q1"}),
    ("q0 q1 p0 p1 p2", {"single_order": False}),
    ("p0 p1", {"single_order": False, "ending": "closed"}),
])
def test_what_is_allowed_passes(script, options):
    assert kinds(script, **options) == set()


@pytest.mark.parametrize("kind, script, options", [
    ("gap", "p0 q0 q1 p2", {}),
    ("gap", "q0 p1 q1 p2", {"single_order": False}),
    ("gap", "p0 p1", {"ending": "closed"}),
    ("duplicate", "p0 q0 p1 p1 q1 p2", {}),
    ("duplicate", "p0 q0 p1 q1 p2 p0:1", {}),
    ("disorder", "p1 q0 p0 q1 p2", {"single_order": False}),
    ("disorder", "p0:102 q0 p1 q1 p2", {}),
    ("disagreement", "q0 p0 p1 q1 p2", {}),
    ("torn", "p0 q0:02 p1 q1 p2", {}),
    ("torn", "p0:0 q0 p0:12 p1 q1 p2", {}),
    ("torn", "p0 q0 p1 q1 p2:0", {}),
    ("torn", "p0 q0:12", {"ending": "closed"}),
    ("stall", "p0 q0 p1 q1", {}),
    ("stall", "p0 q0 p1 q1", {"in_doubt": "p2"}),
    ("invented", "p0 q0 p1 q1 p2 p3", {}),
    ("invented", "p0:012 q0 p1 q1 p2", {"channels": "a"}),
])
def test_each_fault_is_caught(kind, script, options):
    assert kinds(script, **options) == {kind}


def test_a_damaged_payload_is_caught():
    event = Event("p", 1, 2, "a")
    assert decode("a", encode(event, 5)) == event
    with pytest.raises(AssertionError, match="damaged"):
        decode("a", encode(event, 5)[:-1])


def test_postgres_passes_but_not_with_a_listener_in_another_database(postgres):
    with Load() as load:
        load.listen(postgres.connect, "ab")
        load.listen(postgres.connect, "bc")
        load.publish(postgres.connect, "abc")
        load.publish(postgres.connect, "abc")
        load.advance(30)
        assert load.check()["commits"] >= 60
    with Load() as load:
        load.listen(lambda: postgres.connect(database="other"), "a")
        load.publish(postgres.connect, "a")
        load.advance()
        with pytest.raises(AssertionError, match="stall"):
            load.check(timeout=0.1)
