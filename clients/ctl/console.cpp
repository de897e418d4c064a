#include "clients/ctl/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

namespace notifyd::ctl {
namespace {

volatile std::sig_atomic_t stopping = 0;

} // namespace

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw Fault{Exit::refused, fmt::format("cannot write to standard output: {}", std::strerror(errno))};
    }
}

void remark(std::string_view text) {
    std::fputs(fmt::format("notifyctl: {}\n", text).c_str(), stderr);
}

std::string ask_secret(const char* prompt) {
    const char* typed = ::getpass(prompt);
    return typed == nullptr ? "" : typed;
}

void catch_stop_signals() {
    struct sigaction action{};
    action.sa_handler = [](int) { stopping = 1; };
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    ::sigaction(SIGINT, &action, nullptr);
    ::sigaction(SIGTERM, &action, nullptr);
}

bool stop_requested() {
    return stopping != 0;
}

} // namespace notifyd::ctl
