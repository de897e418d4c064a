"""Publishes its argument on the channel `orders`."""

import os
import sys

import psycopg

with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
    connection.execute("SELECT pg_notify(%s, %s)", ("orders", sys.argv[1]))
