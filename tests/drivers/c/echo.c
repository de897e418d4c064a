#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(PGconn* connection, PGresult* result) {
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK) {
        fputs(PQerrorMessage(connection), stderr);
        exit(1);
    }
    PQclear(result);
}

static PGresult* publish(PGconn* publisher, const char* channel, const char* payload) {
    const char* values[] = {channel, payload};
    return PQexecPrepared(publisher, "publish", 2, values, NULL, NULL, 1);
}

static PGnotify* next_notification(PGconn* listener) {
    PGnotify* notification = NULL;
    while ((notification = PQnotifies(listener)) == NULL) {
        struct pollfd readable = {.fd = PQsocket(listener), .events = POLLIN};
        if (poll(&readable, 1, -1) < 0 || !PQconsumeInput(listener)) {
            check(listener, NULL);
        }
    }
    return notification;
}

int main(void) {
    PGconn* publisher = PQconnectdb(getenv("DATABASE_URL"));
    check(publisher, PQprepare(publisher, "publish", "SELECT pg_notify($1, $2)", 0, NULL));
    check(publisher, PQdescribePrepared(publisher, "publish"));
    PGresult* refused = publish(publisher, "", "refused");
    check(publisher, publish(publisher, "pong", PQresultErrorField(refused, PG_DIAG_SQLSTATE)));
    PQclear(refused);
    check(publisher, PQexec(publisher, "BEGIN; NOTIFY pong, 'rolled back'; ROLLBACK"));

    PGconn* listener = PQconnectdb(getenv("DATABASE_URL"));
    const char* after = getenv("AFTER");
    const char* resume = "SELECT notifyd_listen('ping', $1)";
    check(listener, after ? PQexecParams(listener, resume, 1, NULL, &after, NULL, NULL, 0)
                          : PQexec(listener, "LISTEN ping"));
    check(publisher, publish(publisher, "pong", "ready"));
    PGnotify* notification = NULL;
    while (strcmp((notification = next_notification(listener))->extra, "stop") != 0) {
        check(publisher, publish(publisher, "pong", notification->extra));
        PQfreemem(notification);
    }
    PQfreemem(notification);
    PQfinish(listener);
    PQfinish(publisher);
    return 0;
}
