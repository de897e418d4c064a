#include "daemon/child/log.hpp"

#include "protocol/control/message.hpp"

#include <array>
#include <fmt/chrono.h>
#include <mutex>
#include <nlohmann/json.hpp>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

namespace notifyd::child {
namespace {

/// The variable alone is not enough: it is inherited by programs whose output goes elsewhere.
bool writes_to_journal() {
    const char* stream = std::getenv("JOURNAL_STREAM");
    struct stat file{};
    return stream != nullptr && ::fstat(STDERR_FILENO, &file) == 0 &&
           fmt::format("{}:{}", file.st_dev, file.st_ino) == stream;
}

std::string timestamp(spdlog::log_clock::time_point time) {
    const auto ms = std::chrono::duration_cast<std::chrono::milliseconds>(time.time_since_epoch()).count();
    return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::time_t{ms / 1000}), ms % 1000);
}

/// One write for each line, so that the lines of several processes do not mix.
class Sink : public spdlog::sinks::base_sink<std::mutex> {
public:
    Sink(std::string format, std::string process)
        : format_{std::move(format)}, process_{std::move(process)} {}

private:
    std::string render(const spdlog::details::log_msg& entry) const {
        const auto level_name = spdlog::level::to_string_view(entry.level);
        const std::string level{level_name.data(), level_name.size()};
        std::string text{entry.payload.data(), entry.payload.size()};
        if (format_ == "json") {
            return control::to_line({{"time", timestamp(entry.time)},
                                     {"level", level},
                                     {"process", process_},
                                     {"pid", ::getpid()},
                                     {"message", text}});
        }
        // Callers escape clients' text; this keeps a library's message to one line too.
        std::replace_if(text.begin(), text.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
        if (format_ == "journal") {
            constexpr std::array priorities{LOG_DEBUG, LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR, LOG_CRIT};
            return fmt::format("<{}>{}: {}\n", priorities.at(entry.level), process_, text);
        }
        return fmt::format("{} {:7} {}: {}\n", timestamp(entry.time), level, process_, text);
    }

    void sink_it_(const spdlog::details::log_msg& entry) override {
        const std::string line = render(entry);
        std::fwrite(line.data(), 1, line.size(), stderr);
    }
    void flush_() override {}

    std::string format_;
    std::string process_;
};

} // namespace

void start_logging(const config::Config& config, const std::string& process) {
    const bool journal = config.log_format == "auto" && writes_to_journal();
    auto sink = std::make_shared<Sink>(journal ? "journal" : config.log_format, process);
    spdlog::set_default_logger(std::make_shared<spdlog::logger>("notifyd", std::move(sink)));
    apply_log_level(config);
}

void apply_log_level(const config::Config& config) {
    spdlog::set_level(spdlog::level::from_str(config.log_level));
}

} // namespace notifyd::child
