package main

import (
	"context"
	"log"
	"os"

	"github.com/jackc/pgconn"
	"github.com/jackc/pgx/v4/pgxpool"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	const notify = "SELECT pg_notify($1, $2)"
	ctx := context.Background()
	pool := must(pgxpool.Connect(ctx, os.Getenv("DATABASE_URL")))
	defer pool.Close()
	must(0, pool.Ping(ctx))
	_, refusal := pool.Exec(ctx, notify, "", "refused")
	must(pool.Exec(ctx, notify, "pong", refusal.(*pgconn.PgError).Code))
	transaction := must(pool.Begin(ctx))
	must(transaction.Exec(ctx, notify, "pong", "rolled back"))
	must(0, transaction.Rollback(ctx))

	listener := must(pool.Acquire(ctx))
	defer listener.Release()
	if after, resume := os.LookupEnv("AFTER"); resume {
		must(listener.Exec(ctx, "SELECT notifyd_listen($1, $2)", "ping", after))
	} else {
		must(listener.Exec(ctx, "LISTEN ping"))
	}
	for payload := "ready"; payload != "stop"; payload = must(listener.Conn().WaitForNotification(ctx)).Payload {
		must(pool.Exec(ctx, notify, "pong", payload))
	}
}
