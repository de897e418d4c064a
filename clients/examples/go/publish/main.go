// Publishes its argument on the channel `orders`.
package main

import (
	"context"
	"log"
	"os"

	"github.com/jackc/pgx/v4"
)

func main() {
	ctx := context.Background()
	connection, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer connection.Close(ctx)
	if _, err := connection.Exec(ctx, "SELECT pg_notify($1, $2)", "orders", os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
