package main

import (
	"database/sql"
	"log"
	"os"
	"time"

	"github.com/lib/pq"
)

const notify = "SELECT pg_notify($1, $2)"

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	url := os.Getenv("DATABASE_URL") + "?sslmode=disable"
	pool := must(sql.Open("postgres", url))
	defer pool.Close()
	check(pool.Ping())
	_, refusal := pool.Exec(notify, "", "refused")
	must(pool.Exec(notify, "pong", string(refusal.(*pq.Error).Code)))
	transaction := must(pool.Begin())
	must(transaction.Exec(notify, "pong", "rolled back"))
	check(transaction.Rollback())

	listener := pq.NewListener(url, time.Second, time.Minute, func(_ pq.ListenerEventType, err error) { check(err) })
	check(listener.Listen("ping"))
	check(listener.Ping())
	must(pool.Exec(notify, "pong", "ready"))
	for notification := range listener.Notify {
		if notification.Extra == "stop" {
			break
		}
		must(pool.Exec(notify, "pong", notification.Extra))
	}
	check(listener.UnlistenAll())
}
