"""A user's databases and channels, by every route and across a reload."""

import pytest

from access_support import connect_as, reload_with, user_table
from support import ControlError, ServerError, wire

NOTIFY_ROUTES = [
    "NOTIFY {0}", "NOTIFY \"{0}\", 'x'", "SELECT pg_notify('{0}', 'x')", "SELECT * FROM pg_notify('{0}', '')",
    "SELECT pg_catalog.pg_notify('' || '{0}', NULL)", "BEGIN; SAVEPOINT s; NOTIFY {0}; COMMIT",
    "SELECT count(pg_notify('{0}', n::text)) FROM generate_series(1, 1) n",
    "SELECT pg_notify(name, 'x') FROM json_array_elements_text('[\"{0}\"]') name",
    "DEALLOCATE ALL; PREPARE p(text) AS SELECT pg_notify($1, 'x'); EXECUTE p('{0}')",
]
LISTEN_ROUTES = [
    "LISTEN {0}", "BEGIN; LISTEN \"{0}\"; COMMIT", "DO $$BEGIN LISTEN \"{0}\"; END$$",
    "SELECT notifyd_listen('{0}')", "SELECT notifyd_listen('{0}', notifyd_position())",
    "SELECT notifyd_listen_prefix('{0}')", "SELECT notifyd_listen_prefix('{0}', notifyd_position())",
]


@pytest.fixture(scope="module")
def daemon(start_module_notifyd):
    limited = user_table("app", databases=["app", "team_*"], listen=["orders*", "news"], notify=["audit"])
    return start_module_notifyd(config=limited + user_table("root", admin=True))


def sqlstate(client, sql, *params):
    with pytest.raises(ServerError) as refusal:
        client.query(sql, *params)
    client.query("ROLLBACK")
    return refusal.value.sqlstate


def heard(listener):
    return [notification.channel for notification in listener.drain()]


@pytest.mark.parametrize("route", NOTIFY_ROUTES)
def test_notify_is_checked(daemon, route):
    app, root = connect_as(daemon), connect_as(daemon, "root")
    root.query("SELECT notifyd_listen_prefix('')")
    for channel in ("audit_log", "audi", "orders"):
        app.query(route.format("audit"))  # So that a fast path or a cache is warm.
        assert sqlstate(app, route.format(channel)) == "42501"
    assert heard(root) == ["audit"] * 3


def test_a_prepared_statement_is_checked_at_every_execution(daemon):
    app, root = connect_as(daemon), connect_as(daemon, "root")
    root.query("SELECT notifyd_listen_prefix('')")
    app.exchange(wire.parse("SELECT pg_notify($1, $2)", "p"), wire.SYNC).check()
    channels = ["audit", "other", "audit", "Audit"]
    app.send(*(wire.bind([channel, "x"], "p") + wire.execute() + wire.SYNC for channel in channels))
    errors = [app.read_until().error for _ in channels]
    assert [error and error.sqlstate for error in errors] == [None, "42501", None, "42501"]
    assert heard(root) == ["audit", "audit"]


@pytest.mark.parametrize("route", LISTEN_ROUTES)
def test_listen_is_checked(daemon, route):
    app, root = connect_as(daemon), connect_as(daemon, "root")
    app.query(route.format("orders_eu"))
    assert [sqlstate(app, route.format(channel)) for channel in ("ord", "news_eu")] == ["42501"] * 2
    root.query("NOTIFY ord; NOTIFY news_eu; NOTIFY orders_eu")
    assert heard(app) == ["orders_eu"]


def test_a_name_does_not_grant_its_prefix(daemon):
    app = connect_as(daemon)
    app.query("LISTEN news")
    assert [
        sqlstate(app, "SELECT notifyd_listen_prefix($1)", prefix) for prefix in ("news", "")] == ["42501"] * 2


def test_databases_are_checked_but_only_after_the_password(daemon):
    assert connect_as(daemon, database="team_a").value("SELECT current_database()") == "team_a"
    with pytest.raises(ServerError, match="42501"):
        connect_as(daemon, database="other")
    with pytest.raises(ServerError, match="28P01"):
        connect_as(daemon, database="other", password="wrong")


def test_only_an_admin_resets_statistics(daemon):
    reset = "SELECT pg_reset_async_wakeup_stats()"
    app, root = connect_as(daemon), connect_as(daemon, "root")

    def decisions():
        return sum(map(int, app.query("SELECT * FROM pg_get_async_wakeup_stats()").rows[0][:5]))

    app.query("NOTIFY audit")
    assert sqlstate(app, reset) == "42501"
    assert decisions() > 0
    root.query(reset)
    assert decisions() == 0


def test_a_reload_keeps_who_still_has_access_and_drops_the_rest(start_notifyd):
    names = ["same", "removed", "moved", "deafened", "narrowed", "muted", "new_password"]
    daemon = start_notifyd(config="".join(map(user_table, names)))
    clients = {name: connect_as(daemon, name) for name in names}
    for client in clients.values():
        client.query("LISTEN orders")
    clients["narrowed"].query("SELECT notifyd_listen_prefix('orders')")
    clients["muted"].exchange(
        wire.parse("NOTIFY elsewhere", "p"), wire.bind([], "p"), wire.execute(), wire.SYNC)

    reload_with(daemon, user_table("same") + user_table("moved", databases=["other"])
                + user_table("deafened", listen=[]) + user_table("narrowed", listen=["orders"])
                + user_table("muted", notify=[]) + user_table(
                    "new_password", "changed") + user_table("added"))
    connect_as(daemon, "added").query("NOTIFY orders")

    for name in ("same", "muted", "new_password"):
        assert heard(clients[name]) == ["orders"], name
    for name in ("removed", "moved", "deafened", "narrowed"):
        assert clients[name].wait_closed().severity == "FATAL", name
        assert clients[name].notifications == [], name
    assert clients["muted"].exchange(wire.bind([], "p"), wire.execute(), wire.SYNC).error.sqlstate == "42501"
    connect_as(daemon, "new_password", password="changed")
    with pytest.raises(ServerError, match="28P01"):
        connect_as(daemon, "new_password")


def test_a_reload_reaches_into_an_open_transaction(start_notifyd):
    daemon = start_notifyd(config=user_table("app") + user_table("root"))
    app = connect_as(daemon)
    app.query("BEGIN; LISTEN secret")
    reload_with(daemon, user_table("app", listen=[]) + user_table("root"))
    with pytest.raises((ServerError, ConnectionError), match="42501"):
        app.query("COMMIT")


def test_a_user_removed_during_the_login_does_not_get_in(start_notifyd):
    daemon = start_notifyd(config=user_table("app"))
    with pytest.raises(ServerError, match="FATAL 28"):
        connect_as(daemon, before_proof=lambda: reload_with(daemon, user_table("other")))


def test_the_first_user_drops_clients_that_gave_no_password(start_notifyd):
    daemon = start_notifyd(config="")
    unproven = daemon.connect(user="app")
    reload_with(daemon, user_table("app"))
    with pytest.raises(ConnectionError, match="FATAL"):
        unproven.query("SELECT 1")


def test_a_bad_user_leaves_the_old_ones_in_force(start_notifyd):
    daemon = start_notifyd(config=user_table("app"))
    with pytest.raises(ControlError, match='user "other"'):
        reload_with(daemon, user_table("other").replace("$4096:", "$:"))
    assert connect_as(daemon).value("SELECT 1") == "1"
