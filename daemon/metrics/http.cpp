#include "daemon/metrics/http.hpp"

#include <httplib.h>
#include <spdlog/spdlog.h>

namespace notifyd::metrics {
namespace {

/// The library has no call to adopt a socket, but lets a subclass set it.
class Server : public httplib::Server {
public:
    explicit Server(os::Fd listener) {
        ::fcntl(listener.get(), F_SETFL, 0); // It expects accept() to block.
        svr_sock_ = listener.release();
    }
};

Page fetch(const std::map<std::string, std::function<Page()>>& pages, const httplib::Request& request) {
    const auto page = pages.find(request.path);
    if (page == pages.end()) {
        return {404, "text/plain", "try /metrics or /healthz\n"};
    }
    if (request.method != "GET" && request.method != "HEAD") {
        return {405, "text/plain", "only GET and HEAD are served\n"};
    }
    try {
        return page->second();
    } catch (const std::exception& error) {
        return {503, "text/plain", std::string{error.what()} + '\n'};
    }
}

} // namespace

void serve_http(os::Fd listener, std::map<std::string, std::function<Page()>> pages) {
    std::thread{[listener = std::move(listener), pages = std::move(pages)]() mutable {
        Server server{std::move(listener)};
        server.set_keep_alive_max_count(1); // An idle connection would hold one of the few threads.
        server.set_read_timeout(2);
        // Before routing, so that no request's body is ever read.
        server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
            const Page page = fetch(pages, request);
            response.status = page.status;
            response.set_content(page.body, page.content_type.c_str());
            return httplib::Server::HandlerResponse::Handled;
        });
        server.listen_after_bind();
        spdlog::error("cannot accept connections for metrics");
        ::_exit(EXIT_FAILURE);
    }}.detach();
}

} // namespace notifyd::metrics
