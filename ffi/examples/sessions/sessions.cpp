// A keyed service: groups each user's clicks into sessions, which end after 30 idle seconds.
//
// Reads lines of "SECONDS USER" in order of time, and prints each session as it ends.
//
//   cmake -B build && cmake --build build && printf '0 7\n5 7\n90 7\n' | build/sessions

#include <dynpipe.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <thread>

namespace {

constexpr int64_t idle_seconds = 30;

struct Click {
    int64_t time;
    uint64_t user;
};

struct Session {
    uint64_t user;
    int64_t start;
    int64_t end;
    uint64_t clicks;
};

// A session's state is its number of clicks.
void count_click(void *clicks, const void *, void *) noexcept { ++*static_cast<uint64_t *>(clicks); }

void add_clicks(void *clicks, const void *more, void *) noexcept {
    *static_cast<uint64_t *>(clicks) += *static_cast<const uint64_t *>(more);
}

dynpipe_step close_session(const void *clicks, int64_t start, int64_t end, dynpipe_context *context) noexcept {
    const Session session{*static_cast<const uint64_t *>(dynpipe_key(context)), start, end - idle_seconds,
                          *static_cast<const uint64_t *>(clicks)};
    dynpipe_emit(context, &session);
    return DYNPIPE_NEXT;
}

dynpipe_status check(dynpipe_status status) {
    if (status < 0) {
        throw std::runtime_error(dynpipe_message());
    }
    return status;
}

using Pipeline = std::unique_ptr<dynpipe_pipeline, decltype(&dynpipe_free)>;

Pipeline start() {
    check(dynpipe_check_version(DYNPIPE_INTERFACE_VERSION));
    dynpipe_keyed users{};
    users.struct_size = sizeof users;
    users.name = "sessions";
    users.item_size = sizeof(Click);
    users.result_size = sizeof(Session);
    users.key_offset = offsetof(Click, user);
    users.key_size = users.state_size = sizeof(uint64_t);
    dynpipe_windows sessions{};
    sessions.struct_size = sizeof sessions;
    sessions.time_offset = offsetof(Click, time);
    sessions.gap = idle_seconds;
    sessions.fold = count_click;
    sessions.merge = add_clicks;
    sessions.close = close_session;
    dynpipe_chain *chain = dynpipe_chain_new();
    dynpipe_add_watermarks(chain, offsetof(Click, time), 0);
    dynpipe_add_windows(chain, &users, &sessions);
    dynpipe_pipeline *pipeline = nullptr;
    check(dynpipe_start_chain(chain, nullptr, &pipeline));
    return {pipeline, dynpipe_free};
}

// False if a line is not a click.
bool send_clicks(dynpipe_pipeline *pipeline) {
    Click click{};
    while (!(std::cin >> std::ws).eof()) {
        if (!(std::cin >> click.time >> click.user)) {
            return false;
        }
        if (dynpipe_send(pipeline, &click, 1, DYNPIPE_FOREVER, nullptr) != DYNPIPE_OK) {
            break;  // The receiver learns why.
        }
    }
    return true;
}

void print_sessions(dynpipe_pipeline *pipeline) {
    std::array<Session, 256> ended{};
    size_t count = 0;
    while (check(dynpipe_receive(pipeline, ended.data(), ended.size(), DYNPIPE_FOREVER, &count)) ==
           DYNPIPE_OK) {
        for (size_t i = 0; i < count; i++) {
            std::cout << "user " << ended[i].user << ": " << ended[i].clicks << " clicks from "
                      << ended[i].start << " to " << ended[i].end << '\n';
        }
        std::cout.flush();
    }
}

}  // namespace

int main() try {
    std::cin.tie(nullptr);
    const Pipeline pipeline = start();
    std::thread printer([&] {
        try {
            print_sessions(pipeline.get());
        } catch (const std::exception &error) {
            std::cerr << "sessions: " << error.what() << '\n';
            std::_Exit(EXIT_FAILURE);
        }
    });
    const bool is_read = send_clicks(pipeline.get());
    dynpipe_finish(pipeline.get());
    printer.join();
    if (!is_read) {
        throw std::runtime_error("a line is not \"SECONDS USER\"");
    }
} catch (const std::exception &error) {
    std::cerr << "sessions: " << error.what() << '\n';
    return EXIT_FAILURE;
}
