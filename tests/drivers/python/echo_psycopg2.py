import os
import select

import psycopg2
import psycopg2.pool

URL = os.environ["DATABASE_URL"]
pool = psycopg2.pool.ThreadedConnectionPool(1, 4, URL)


def publish(channel, payload, commit=True):
    connection = pool.getconn()
    try:
        connection.cursor().execute("SELECT pg_notify(%s, %s)", (channel, payload))
        if commit:
            connection.commit()
    finally:
        pool.putconn(connection)  # Rolls back what is open.


def serve(listener):
    while True:
        while not listener.notifies:
            select.select([listener], [], [])
            listener.poll()
        if (payload := listener.notifies.pop(0).payload) == "stop":
            return
        publish("pong", payload)


try:
    publish("", "refused")
except psycopg2.Error as error:
    publish("pong", error.pgcode)
publish("pong", "rolled back", commit=False)

listener = psycopg2.connect(URL)
listener.autocommit = True
if after := os.environ.get("AFTER"):
    listener.cursor().execute("SELECT notifyd_listen(%s, %s)", ("ping", after))
else:
    listener.cursor().execute("LISTEN ping")
publish("pong", "ready")
serve(listener)
listener.reset()
pool.closeall()
