#pragma once

#include "libcore/os/fd.hpp"

#include <functional>
#include <map>
#include <string>

namespace notifyd::metrics {

struct Page {
    int status;
    std::string content_type;
    std::string body;
};

/// Answers GET for each path, on threads that run until the process ends. A page that throws is a 503.
void serve_http(os::Fd listener, std::map<std::string, std::function<Page()>> pages);

} // namespace notifyd::metrics
