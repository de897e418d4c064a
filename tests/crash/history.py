"""Judges what listeners received against what publishers sent. No I/O; load.py makes the histories."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass
class Commit:
    """One transaction. Each connection is a publisher of its own, and numbers its commits upwards."""

    publisher: str
    number: int
    channels: tuple  # Of each notification, in order.
    sent_at: float
    acknowledged: bool = False  # If not, it may or may not have been published.

    @property
    def key(self):
        return self.publisher, self.number

    def events(self, channels):
        return [Event(self.publisher, self.number, index, channel)
                for index, channel in enumerate(self.channels) if channel in channels]


class Event(NamedTuple):
    """One notification, as received."""

    publisher: str
    number: int
    index: int
    channel: str

    @property
    def commit(self):
        return self[:2]


@dataclass
class History:
    """What one connection received, or one chain of connections that resumed each other."""

    name: str
    channels: frozenset
    listened_at: float  # It is owed every commit that was sent after this.
    events: list = field(default_factory=list)
    ending: object = None  # Why it stopped. With None it is still open, and must have everything.


class Problem(NamedTuple):
    kind: str  # invented, duplicate, disorder, torn, gap, stall or disagreement
    listener: str
    detail: str


def find_problems(commits, histories, single_order=True):
    """The first problem of each kind in each history.

    Without `single_order`, listeners need agree only on the order of each publisher's commits.
    """
    sent = {commit.key: commit for commit in commits}
    orders = {history.name: list(dict.fromkeys(event.commit for event in history.events))
              for history in histories}
    heard = set().union(*orders.values())
    published = [commit for key, commit in sent.items() if commit.acknowledged or key in heard]
    problems = []
    for history in histories:
        order = orders[history.name]
        others = {name: other for name, other in orders.items() if single_order and name != history.name}
        findings = {
            "invented": _invented(history, sent),
            "duplicate": _duplicates(history),
            "disorder": _disorder(history),
            "torn": _torn(history, sent),
            "gap": _gaps(history, published, order, others.values()),
            "stall": _stalls(history, published, order),
            "disagreement": _disagreements(order, others),
        }
        problems += [Problem(kind, history.name, detail)
                     for kind, details in findings.items() for detail in itertools.islice(details, 1)]
    return problems


def is_owed(history, commit):
    return commit.sent_at > history.listened_at and not history.channels.isdisjoint(commit.channels)


def _invented(history, sent):
    for event in history.events:
        if event.commit not in sent or event not in sent[event.commit].events(history.channels):
            yield f"{event} was not sent to it"


def _duplicates(history):
    seen = set()
    for event in history.events:
        if event in seen:
            yield f"{event} came twice"
        seen.add(event)


def _disorder(history):
    latest = {}
    for event in dict.fromkeys(history.events):
        if event < latest.setdefault(event.publisher, event):
            yield f"{event} came after {latest[event.publisher]}"
        latest[event.publisher] = event


def _torn(history, sent):
    distinct = dict.fromkeys(history.events)
    runs = [(key, list(run)) for key, run in itertools.groupby(distinct, lambda event: event.commit)]
    for key, run in runs:
        whole = sent[key].events(history.channels) if key in sent else run
        cut_by_closing = history.ending is not None and run is runs[-1][1] and run == whole[:len(run)]
        if not set(whole) <= set(run) and not cut_by_closing:
            yield f"of commit {key}, only {[event.index for event in run]} came together"


def _missing(history, published, order):
    received = set(order)
    return [commit.key for commit in published if commit.key not in received and is_owed(history, commit)]


def _gaps(history, published, order, other_orders):
    """A commit is missing, though one that is known to be later has come."""
    missing = _missing(history, published, order)
    latest = dict(sorted(order))
    for publisher, number in missing:
        if number < latest.get(publisher, -1):
            yield f"commit {(publisher, number)} is missing, but {(publisher, latest[publisher])} came"
    missing, received = set(missing), set(order)
    for other in other_orders if missing else ():
        skipped = None
        for key in other:
            if skipped and key in received:
                yield f"commit {skipped} is missing, but {key} came, which is later"
            skipped = skipped or (key if key in missing else None)


def _stalls(history, published, order):
    latest = dict(sorted(order))
    for publisher, number in _missing(history, published, order) if history.ending is None else ():
        if number > latest.get(publisher, -1):
            yield f"commit {(publisher, number)} has not come"


def _disagreements(order, other_orders):
    own = set(order)
    for name, other in other_orders.items():
        shared = own.intersection(other)
        for mine, theirs in zip(filter(shared.__contains__, order), filter(shared.__contains__, other)):
            if mine != theirs:
                yield f"it got {mine} before {theirs}, and {name} the other way round"
