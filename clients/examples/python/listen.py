"""Prints each notification on the channel `orders`."""

import os

import psycopg

with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
    connection.execute("LISTEN orders")
    print("listening", flush=True)
    for notification in connection.notifies():
        print(notification.payload, flush=True)
