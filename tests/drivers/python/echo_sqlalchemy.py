"""Listens through SQLAlchemy's asyncpg dialect, and publishes through that and its psycopg2 one in turn."""

import asyncio
import os

from sqlalchemy import create_engine, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import create_async_engine

URL = os.environ["DATABASE_URL"]
engine = create_engine(URL.replace("postgresql", "postgresql+psycopg2"), pool_pre_ping=True, future=True)
async_engine = create_async_engine(URL.replace("postgresql", "postgresql+asyncpg"), pool_pre_ping=True)


def publish(channel, payload):
    with engine.begin() as connection:
        connection.execute(select(func.pg_notify(channel, payload)))


async def main():
    try:
        publish("", "refused")
    except DBAPIError as error:
        publish("pong", error.orig.pgcode)
    with engine.connect() as connection:
        connection.execute(select(func.pg_notify("pong", "rolled back")))

    payloads = asyncio.Queue()
    async with async_engine.connect() as listener:
        driver = (await listener.get_raw_connection()).driver_connection
        await driver.add_listener("ping", lambda *event: payloads.put_nowait(event[-1]))
        publish("pong", "ready")
        while (payload := await payloads.get()) != "stop":
            async with async_engine.begin() as connection:
                await connection.execute(select(func.pg_notify("pong", payload)))
            if (payload := await payloads.get()) == "stop":
                break
            publish("pong", payload)
    await async_engine.dispose()


asyncio.run(main())
