// A keyed service: groups each user's clicks into sessions, which end after 30 idle seconds.
//
// Reads lines of "SECONDS USER" in order of time, and prints each session as it ends.
//
//   cmake -B build && cmake --build build && printf '0 7\n5 7\n90 7\n' | build/sessions

#include <dynpipe.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <new>
#include <stdexcept>
#include <thread>

namespace {

constexpr int64_t idle_seconds = 30;

struct Click {
    int64_t time;
    uint64_t user;
};

// A filter's state, and its result.
struct Session {
    uint64_t user;
    int64_t start;
    int64_t end;
    uint64_t clicks;
};

size_t user_of(const void *click, uint64_t *keys) noexcept {
    keys[0] = static_cast<const Click *>(click)->user;
    return 1;
}

// A click reaches the generator only if no filter watches its user.
dynpipe_step open_session(void *, const void *item, dynpipe_context *context) noexcept {
    const auto &click = *static_cast<const Click *>(item);
    auto *session = new (std::nothrow) Session{click.user, click.time, click.time, 1};
    if (session == nullptr) {
        return dynpipe_fail(context, "out of memory");
    }
    if (dynpipe_spawn(context, session, &click.user, 1, click.time + idle_seconds) != DYNPIPE_OK) {
        delete session;
    }
    return DYNPIPE_NEXT;
}

dynpipe_step extend_session(void *state, const void *item, dynpipe_context *context) noexcept {
    auto &session = *static_cast<Session *>(state);
    session.end = static_cast<const Click *>(item)->time;
    session.clicks++;
    dynpipe_wake_at(context, session.end + idle_seconds);
    return DYNPIPE_NEXT;
}

// Called when the timer is due, and at the end of the input.
dynpipe_step close_session(void *state, dynpipe_mark, dynpipe_context *context) noexcept {
    dynpipe_emit(context, state);
    return DYNPIPE_DIE;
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
    dynpipe_stage stage{};
    stage.name = "sessions";
    stage.item_size = sizeof(Click);
    stage.result_size = sizeof(Session);
    stage.keys = user_of;
    stage.generator.item = open_session;
    stage.filter.item = extend_session;
    stage.filter.mark = close_session;
    stage.filter.free_state = [](void *state) { delete static_cast<Session *>(state); };
    dynpipe_pipeline *pipeline = nullptr;
    check(dynpipe_start(&stage, 1, nullptr, &pipeline));
    return {pipeline, dynpipe_free};
}

// False if a line is not a click.
bool send_clicks(dynpipe_pipeline *pipeline) {
    Click click{};
    while (!(std::cin >> std::ws).eof()) {
        if (!(std::cin >> click.time >> click.user)) {
            return false;
        }
        if (dynpipe_send_watermark(pipeline, click.time, DYNPIPE_FOREVER) != DYNPIPE_OK ||
            dynpipe_send(pipeline, &click, 1, DYNPIPE_FOREVER, nullptr) != DYNPIPE_OK) {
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
