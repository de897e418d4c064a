#include "config/flags.hpp"
#include "daemon/child/log.hpp"
#include "daemon/supervisor/supervisor.hpp"

#include <csignal>
#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

namespace {

using namespace notifyd;

constexpr int exit_bad_settings = 2;

/// The children inherit all of this.
void prepare_process() {
    // If a standard stream is closed, the queue or a socket would take its number, and be logged into.
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
        if (::fcntl(stream, F_GETFD) < 0) {
            ::open("/dev/null", O_RDWR);
        }
    }
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        ::setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void run(const config::Invocation& invocation) {
    if (!invocation.text.empty()) {
        fmt::print("{}", invocation.text);
        return;
    }
    const config::Config config = supervisor::load_settings(invocation.sources);
    if (invocation.check) {
        supervisor::check_listen_addresses(config);
        fmt::print("the settings are valid\n");
        return;
    }
    child::start_logging(config, "supervisor");
    supervisor::Supervisor{invocation.sources, config}.run();
}

} // namespace

int main(int count, char** words) {
    try {
        prepare_process();
        run(config::parse_flags(count, words));
        return EXIT_SUCCESS;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "notifyd: %s\n", error.what());
        return dynamic_cast<const config::Invalid*>(&error) != nullptr ? exit_bad_settings : EXIT_FAILURE;
    }
}
