#include "clients/ctl/dashboard.hpp"
#include "clients/ctl/render.hpp"
#include "clients/ctl/table.hpp"
#include "tests/unit/catch.hpp"

using namespace notifyd::ctl;
using nlohmann::json;

namespace {

Sample sample_at(double seconds, json stats, int daemon_pid = 1) {
    stats["uptime_seconds"] = seconds;
    return {std::move(stats), {{"pid", daemon_pid}}, json::object(), {{"clients", json::array()}}};
}

/// The rest of the line after `label`, with single spaces.
std::string after(const std::string& label, const Dashboard& dashboard) {
    const std::string screen = dashboard.render(100, 50);
    const std::size_t start = screen.find_first_not_of(' ', screen.find(label) + label.size());
    std::string line = screen.substr(start, screen.find('\n', start) - start);
    line.erase(std::unique(line.begin(), line.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
               line.end());
    return line;
}

} // namespace

TEST_CASE("a result is shown by its shape, whatever its keys") {
    const json result =
        json::parse(R"({"up_seconds": 3700, "tls": {"key": null}, "truncated": false, "links": [
        {"lag_bytes": 2048, "name": "a\nb", "detail": {"up": true}}, {"lag_bytes": 5, "name": "c"}]})");
    CHECK(render_result(result) == "tls.key     -\n"
                                   "up_seconds  1h 1m\n"
                                   "\n"
                                   "links:\n"
                                   "NAME  DETAIL  LAG_BYTES\n"
                                   "a\\nb  up=yes    2.0 KiB\n"
                                   "c     -             5 B\n");
}

TEST_CASE("clipping never splits a character") {
    CHECK(clip_to_width("a注文", 4) == "a注");
    CHECK(clip_to_width("a注文", 0).empty());
}

TEST_CASE("rates go by the daemon's clock, and survive a reset and a restart") {
    const auto published = [](int count) { return json{{"notifications_published", count}}; };
    Dashboard dashboard;
    dashboard.add(sample_at(10, published(1000)));
    CHECK(after("published", dashboard) == "0 0");
    dashboard.add(sample_at(12, published(15'000)));
    CHECK(after("published", dashboard) == "7.0 k 7.0 k █");
    dashboard.add(sample_at(13, published(1000)));
    CHECK(after("published", dashboard) == "1.0 k 7.0 k █▂");
    dashboard.add(sample_at(14, published(999'999), 2));
    CHECK(after("published", dashboard) == "1.0 k 7.0 k █▂");
}

TEST_CASE("shares are of the last interval") {
    Dashboard dashboard;
    dashboard.add(sample_at(1, {{"signaled_needed", 900}, {"avoided_wakeups", 0}}));
    dashboard.add(sample_at(2, {{"signaled_needed", 910}, {"avoided_wakeups", 30}}));
    CHECK(after("wake-up avoided", dashboard).starts_with("75.0%"));
    CHECK(dashboard.render(3, 2) == "not\nque\n");
}

TEST_CASE("top shows whatever a helper reports") {
    Sample sample = sample_at(1, {});
    sample.status["helpers"] = {
        {{"name", "relay app"}, {"healthy", false}, {"detail", {{"lag_seconds", 2}, {"own", 3}}}}};
    Dashboard dashboard;
    dashboard.add(sample);
    CHECK(after("relay app", dashboard) == "no - 2s - own=3");
}
