#include "clients/ctl/top.hpp"

#include "clients/ctl/console.hpp"
#include "clients/ctl/dashboard.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cstdio>
#include <optional>

namespace notifyd::ctl {
namespace {

constexpr int most_clients = 10;
constexpr winsize plain_size{.ws_row = 100, .ws_col = 120};

/// The terminal's alternate screen, with keys read as they are pressed.
class Screen {
public:
    Screen() : has_keys_{::tcgetattr(STDIN_FILENO, &saved_) == 0} {
        termios keys = saved_;
        keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
        keys.c_cc[VSUSP] = keys.c_cc[VQUIT] = _POSIX_VDISABLE; // They would leave the terminal like this.
        ::tcsetattr(STDIN_FILENO, TCSANOW, &keys);
        print("\x1b[?1049h\x1b[?25l");
    }
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen() {
        std::fputs("\x1b[?25h\x1b[?1049l", stdout);
        std::fflush(stdout);
        ::tcsetattr(STDIN_FILENO, TCSANOW, &saved_);
    }

    int keyboard() const { return has_keys_ ? STDIN_FILENO : -1; }

    /// Overwrites in place, since clearing first would flicker.
    static void draw(const Dashboard& dashboard) {
        winsize size{};
        if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
            size = plain_size;
        }
        std::string text = dashboard.render(size.ws_col - 1U, size.ws_row);
        text.pop_back(); // A newline on the last row would scroll.
        std::string frame = "\x1b[H";
        for (const char byte : text) {
            (frame += byte == '\n' ? "\x1b[K" : "") += byte;
        }
        print(frame + "\x1b[J");
    }

private:
    termios saved_{};
    bool has_keys_;
};

Sample take_sample(const ControlClient& daemon) {
    return {daemon.ask({{"command", "stats"}}), daemon.ask({{"command", "status"}}),
            daemon.ask({{"command", "queue"}}),
            daemon.ask({{"command", "clients"}, {"limit", most_clients}})};
}

/// False if the user has had enough.
bool pause(double seconds, int keyboard) {
    pollfd keys{.fd = keyboard, .events = POLLIN};
    char key = 0;
    if (!stop_requested() && ::poll(&keys, 1, static_cast<int>(seconds * 1000)) > 0 &&
        ::read(keyboard, &key, 1) != 1) {
        return false;
    }
    return key != 'q' && !stop_requested();
}

} // namespace

void top(const ControlClient& daemon, const TopOptions& options) {
    Dashboard dashboard;
    dashboard.add(take_sample(daemon));
    catch_stop_signals();
    std::optional<Screen> screen;
    if (::isatty(STDOUT_FILENO) == 1 && options.count == 0) {
        screen.emplace();
        Screen::draw(dashboard);
    }
    for (std::uint64_t shown = 0; options.count == 0 || shown < options.count; ++shown) {
        if (!pause(options.interval_s, screen ? screen->keyboard() : -1)) {
            break;
        }
        dashboard.add(take_sample(daemon));
        screen ? Screen::draw(dashboard)
               : print((shown > 0 ? "\n" : "") + dashboard.render(plain_size.ws_col, plain_size.ws_row));
    }
}

} // namespace notifyd::ctl
