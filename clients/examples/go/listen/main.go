// Prints each notification on the channel `orders`.
package main

import (
	"context"
	"fmt"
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
	if _, err := connection.Exec(ctx, "LISTEN orders"); err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")
	for {
		notification, err := connection.WaitForNotification(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(notification.Payload)
	}
}
