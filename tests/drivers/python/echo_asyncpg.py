import asyncio
import os

import asyncpg

NOTIFY = "SELECT pg_notify($1, $2)"


async def main():
    async with asyncpg.create_pool(os.environ["DATABASE_URL"]) as pool, pool.acquire() as listener:
        try:
            await pool.execute(NOTIFY, "", "refused")
        except asyncpg.PostgresError as error:
            await pool.execute(NOTIFY, "pong", error.sqlstate)
        async with pool.acquire() as connection:
            transaction = connection.transaction(isolation="serializable")
            await transaction.start()
            await connection.executemany(NOTIFY, [("pong", "rolled back")] * 2)
            await connection.execute("SELECT pg_notify('pong', p) FROM unnest($1::text[]) p", ["a", "b"])
            await transaction.rollback()

        payloads = asyncio.Queue()
        async with listener.transaction():  # So that the callback's LISTEN and the resumption are one step.
            if after := os.environ.get("AFTER"):
                await listener.execute("SELECT notifyd_listen($1, $2)", "ping", after)
            await listener.add_listener("ping", lambda *event: payloads.put_nowait(event[-1]))
        await pool.execute(NOTIFY, "pong", "ready")
        while (payload := await payloads.get()) != "stop":
            await pool.fetchval(NOTIFY, "pong", payload)  # Leaves its portal suspended.


asyncio.run(main())
