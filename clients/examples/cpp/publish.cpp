// Publishes its argument on the channel `orders`.
#include <libpq-fe.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <memory>

int main(int argc, char** argv) {
    const char* url = std::getenv("DATABASE_URL");
    const std::unique_ptr<PGconn, decltype(&PQfinish)> connection{PQconnectdb(url != nullptr ? url : ""),
                                                                  PQfinish};
    const std::array<const char*, 2> values{"orders", argc > 1 ? argv[1] : ""};
    const std::unique_ptr<PGresult, decltype(&PQclear)> result{
        PQexecParams(connection.get(), "SELECT pg_notify($1, $2)", 2, nullptr, values.data(), nullptr,
                     nullptr, 0),
        PQclear};
    if (PQresultStatus(result.get()) != PGRES_TUPLES_OK) {
        std::cerr << PQerrorMessage(connection.get());
        return EXIT_FAILURE;
    }
}
