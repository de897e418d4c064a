"""Prints each notification on the channel `orders`, and misses none while it reconnects."""

import os
import sys
import time

import psycopg
from psycopg.rows import TupleRow

HISTORY_IS_GONE = "NF001"
position: str | None = None


def handle(notification: psycopg.Notify) -> None:
    global position
    after, _, payload = notification.payload.partition(" ")
    print(payload, flush=True)
    position = after


def follow(connection: psycopg.Connection[TupleRow]) -> None:
    global position
    if position is None:
        [(position,)] = connection.execute("SELECT notifyd_position()")
        # Load your state from its source here: whatever changes meanwhile comes after this position.
        print("starting afresh", flush=True)
    connection.execute("SET notifyd.positions = on")
    connection.add_notify_handler(handle)  # For those that arrive with the answer to the next query.
    connection.execute("SELECT notifyd_listen(%s, %s)", ("orders", position))
    connection.remove_notify_handler(handle)
    for notification in connection.notifies():
        handle(notification)


while True:
    try:
        with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
            follow(connection)
    except psycopg.Error as error:
        if error.sqlstate == HISTORY_IS_GONE:
            position = None
        print(error, file=sys.stderr)
        time.sleep(0.5)
