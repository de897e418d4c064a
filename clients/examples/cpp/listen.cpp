// Prints each notification on the channel `orders`.
#include <libpq-fe.h>
#include <poll.h>

#include <cstdlib>
#include <iostream>
#include <memory>

int main() {
    const char* url = std::getenv("DATABASE_URL");
    const std::unique_ptr<PGconn, decltype(&PQfinish)> connection{PQconnectdb(url != nullptr ? url : ""),
                                                                  PQfinish};
    const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQexec(connection.get(), "LISTEN orders"),
                                                               PQclear};
    if (PQresultStatus(result.get()) == PGRES_COMMAND_OK) {
        std::cout << "listening\n";
        pollfd readable{PQsocket(connection.get()), POLLIN, 0};
        do {
            while (PGnotify* notification = PQnotifies(connection.get())) {
                std::cout << notification->extra << '\n';
                PQfreemem(notification);
            }
            std::cout.flush();
        } while (poll(&readable, 1, -1) > 0 && PQconsumeInput(connection.get()) != 0);
    }
    std::cerr << PQerrorMessage(connection.get());
    return EXIT_FAILURE;
}
