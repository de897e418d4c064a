"""Publishers and listeners, a thread each, that record histories for history.py to judge.

    with Load() as load:
        load.listen(daemon.connect, ["a", "b"], resume=True)
        load.publish(daemon.connect, ["a", "b", "c"])
        load.advance(100)
        daemon.kill_worker(0)
        load.advance(100)
        load.check()

`connect` is any function that returns a Client, so each may use another server, worker or transport.
Publishers, and listeners that do not resume, speak only what PostgreSQL understands. All reconnect.
"""

import contextlib
import itertools
import random
import threading
import time

from crash.history import Commit, Event, History, find_problems, is_owed
from support import DEADLINE_S, Closed, ServerError, wait_until

POLL_S = 0.05
# A server that is stopping, starting or full. Any other error fails the check, unless it is `tolerated`.
TRANSIENT = ("57P01", "57P03", "53300")


def encode(event, padding_bytes):
    return f"{event.publisher} {event.number} {event.index} {padding_bytes} {_filler(event) * padding_bytes}"


def decode(channel, payload):
    publisher, number, index, padding_bytes, padding = payload.split(" ")
    event = Event(publisher, int(number), int(index), channel)
    assert padding == _filler(event) * int(padding_bytes), f"the payload of {event} is damaged"
    return event


def _filler(event):
    return chr(ord("a") + (event.number + event.index) % 26)


class Actor(threading.Thread):
    """Runs session() on one connection after another. Clearing `running` makes it pause."""

    def __init__(self, name, connect, tolerated):
        super().__init__(name=name, daemon=True)
        self.connect = connect
        self.tolerated = (*TRANSIENT, *tolerated)
        self.connections = 0
        self.errors = []  # The tolerated ones.
        self.failure = None
        self.stopping = threading.Event()
        self.running = threading.Event()
        self.running.set()

    def run(self):
        try:
            while not self.stopping.is_set():
                self._attempt()
        except Exception as failure:
            self.failure = failure

    def _attempt(self):
        try:
            with self.connect() as client:
                self.connections += 1
                self.session(client)
        except (ConnectionError, ServerError) as ending:
            error = ending.error if isinstance(ending, Closed) else ending
            if isinstance(error, ServerError):
                if error.sqlstate not in self.tolerated:
                    raise
                self.errors.append(error)
            self.lost(ending)
            self.stopping.wait(0.01)

    def lost(self, ending):
        pass

    def stop(self):
        self.stopping.set()
        self.running.set()
        self.join(2 * DEADLINE_S)


class Publisher(Actor):
    def __init__(self, name, connect, channels, seed, tolerated=(), most_notifications=4,
                 padding_bytes=(0, 100), pause_s=0.001):
        super().__init__(name, connect, tolerated)
        self.channels = list(channels)
        self.random = random.Random(f"{seed} {name}")
        self.most_notifications, self.padding_bytes, self.pause_s = most_notifications, padding_bytes, pause_s
        self.commits = []
        self.acknowledged = 0

    def session(self, client):
        for number in itertools.count():
            self.running.wait()
            if self.stopping.wait(self.pause_s):
                return
            channels = self.random.choices(self.channels, k=self.random.randint(1, self.most_notifications))
            commit = Commit(f"{self.name}.{self.connections}", number, tuple(channels), time.monotonic())
            self.commits.append(commit)
            client.query(";".join(
                f"NOTIFY \"{event.channel}\", '{encode(event, self.random.randint(*self.padding_bytes))}'"
                for event in commit.events(channels)))
            commit.acknowledged = True
            self.acknowledged += 1


class Listener(Actor):
    """After subscribing it sends nothing, so whatever it gets was pushed."""

    def __init__(self, name, connect, channels, tolerated=(), resume=False, pause_s=0):
        super().__init__(name, connect, tolerated)
        self.channels = frozenset(channels)
        self.resume, self.pause_s = resume, pause_s
        self.histories = []
        self.position = None
        self.subscribed = False
        self.hang_up = threading.Event()  # Set it to drop the connection once.

    def session(self, client):
        self._subscribe(client)
        self.subscribed = True
        client.socket.settimeout(POLL_S)
        while self.running.wait() and not self.stopping.is_set():
            if self.hang_up.is_set():
                self.hang_up.clear()
                raise ConnectionAbortedError("the listener hung up")
            with contextlib.suppress(TimeoutError):
                self._record(*client.wait(1))

    def _subscribe(self, client):
        if not self.resume:
            client.query(";".join(f'LISTEN "{channel}"' for channel in self.channels))
            self._begin_history()
            return
        client.query("SET notifyd.positions = on")
        if self.position is None:
            self.position = client.value("SELECT notifyd_position()")
            self._begin_history()
        calls = [f"SELECT notifyd_listen('{channel}', '{self.position}')" for channel in self.channels]
        try:
            client.query(";".join(calls))
        except ServerError as refusal:
            self.position, self.histories[-1].ending = None, refusal
            raise

    def _begin_history(self):
        self.histories.append(History(f"{self.name}.{self.connections}", self.channels, time.monotonic()))

    def _record(self, notification):
        payload = notification.payload
        if self.resume:
            self.position, payload = payload.split(" ", 1)
        self.histories[-1].events.append(decode(notification.channel, payload))
        if self.pause_s:
            time.sleep(self.pause_s)

    def lost(self, ending):
        if self.subscribed and not self.resume:
            self.histories[-1].ending = ending
        self.subscribed = False

    def has(self, commits):
        """Whether it has the last that it is owed from each publisher, and no commit in part."""
        history = self.histories[-1]
        last = {commit.publisher: commit for commit in commits if is_owed(history, commit)}
        awaited = {commit.events(self.channels)[-1] for commit in last.values()}
        return history.ending is not None or awaited.issubset(history.events)


class Load:
    def __init__(self, seed=1):
        self.seed = seed
        self.publishers = []
        self.listeners = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for actor in self.actors:
            actor.stopping.set()
        for actor in self.actors:
            actor.stop()

    @property
    def actors(self):
        return self.publishers + self.listeners

    @property
    def commits(self):
        return [commit for publisher in self.publishers for commit in publisher.commits]

    @property
    def histories(self):
        return [history for listener in self.listeners for history in listener.histories]

    def publish(self, connect, channels, **options):
        """Starts a Publisher. Channels and payloads are safe to put in SQL."""
        self.publishers.append(Publisher(f"p{len(self.publishers)}", connect, channels, self.seed, **options))
        self.publishers[-1].start()
        return self.publishers[-1]

    def listen(self, connect, channels, **options):
        """Starts a Listener, and waits until it listens."""
        listener = Listener(f"l{len(self.listeners)}", connect, channels, **options)
        self.listeners.append(listener)
        listener.start()
        self.wait(lambda: listener.histories, f"{listener.name} to listen")
        return listener

    def wait(self, condition, what, timeout=DEADLINE_S):
        """As wait_until, but an actor's failure ends it at once."""
        wait_until(lambda: self._raise_failure() or condition(), what, timeout)

    def advance(self, commits=1):
        """Waits until each publisher that is not paused has had this many more commits acknowledged."""
        goals = {each: each.acknowledged + commits for each in self.publishers if each.running.is_set()}
        self.wait(lambda: all(each.acknowledged >= goal for each, goal in goals.items()), "more commits")

    def check(self, single_order=True, timeout=DEADLINE_S):
        """Stops publishing, lets the listeners finish, and fails on any problem. Returns what it counted."""
        for publisher in self.publishers:
            publisher.stop()
        for listener in self.listeners:
            listener.running.set()
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and not self._raise_failure() and not self._settled():
            time.sleep(POLL_S)
        self.__exit__()
        self._raise_failure()
        problems = find_problems(self.commits, self.histories, single_order)
        assert not problems, "\n".join(map(str, problems[:20]))
        received = sum(len(history.events) for history in self.histories)
        assert received, "nothing was received, so nothing was checked"
        return {"commits": len(self.commits), "received": received, "histories": len(self.histories)}

    def _settled(self):
        # Only a publisher's last commit can be in doubt, and it is owed to all if anyone has it.
        heard = {event.commit for history in self.histories for event in list(history.events)}
        published = [each for each in self.commits if each.acknowledged or each.key in heard]
        return all(listener.has(published) for listener in self.listeners)

    def _raise_failure(self):
        for actor in self.actors:
            if actor.failure:
                raise AssertionError(f"{actor.name} failed: {actor.failure!r}") from actor.failure
