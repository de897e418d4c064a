import os

import psycopg
import psycopg_pool

URL = os.environ["DATABASE_URL"]
NOTIFY = "SELECT pg_notify(%s, %s)"

with psycopg_pool.ConnectionPool(URL) as pool, psycopg.connect(URL, autocommit=True) as listener:
    def publish(channel, payload):
        with pool.connection() as connection:
            connection.execute(NOTIFY, (channel, payload))

    pool.wait()
    pool.check()
    try:
        publish("", "refused")
    except psycopg.Error as error:
        publish("pong", error.sqlstate)
    with pool.connection() as connection, connection.transaction():
        with connection.transaction(force_rollback=True):  # A savepoint.
            connection.cursor(binary=True).executemany(NOTIFY, [("pong", "rolled back")] * 8)  # A pipeline.

    # What arrives during a query goes to handlers, and not to notifies().
    early = []
    listener.add_notify_handler(early.append)
    if after := os.environ.get("AFTER"):
        listener.execute("SELECT notifyd_listen(%s, %s)", ("ping", after))
    else:
        listener.execute("LISTEN ping")
    listener.remove_notify_handler(early.append)
    publish("pong", "ready")
    for notification in early:
        publish("pong", notification.payload)
    for notification in listener.notifies():
        if notification.payload == "stop":
            break
        publish("pong", notification.payload)
