// Windows of every kind, against results that are worked out here.

#include "chains.h"

static dynpipe_chain *of_windows(dynpipe_keyed keyed, dynpipe_windows windows, uint64_t lateness) {
    dynpipe_chain *chain = dynpipe_chain_new();
    dynpipe_add_watermarks(chain, offsetof(event, time), lateness);
    dynpipe_add_windows(chain, &keyed, &windows);
    return chain;
}

static dynpipe_keyed of_state_size(size_t size) {
    dynpipe_keyed keyed = by_key("totals", sizeof(window));
    keyed.state_size = size;
    return keyed;
}

// One for each way in which the library keeps a state.
static const size_t state_sizes[] = {8, 40, 100};

static void check_windows(dynpipe_windows windows, uint64_t lateness, array items, array expected) {
    for (size_t i = 0; i < COUNT(state_sizes); i++) {
        window found[16];
        array results = ARRAY(found);
        CHECK(run(of_windows(of_state_size(state_sizes[i]), windows, lateness), items, &results) == DYNPIPE_END);
        CHECK(are_equal(results, expected));
    }
}

static void tumbling_windows_close_at_a_watermark_and_leave_late_items_out(void) {
    event items[] = {{2, 10, 1}, {1, 20, 2}, {2, 62, 4}, {2, 59, 8}, {1, 70, 16}, {1, 40, 32}};
    window expected[] = {{2, 0, 60, 9}, {1, 0, 60, 2}, {1, 40, 40, 32}, {2, 60, 120, 4}, {1, 60, 120, 16}};
    check_windows(totals(60, 0, 0, false), 5, ARRAY(items), ARRAY(expected));
    check_windows(totals(60, 0, 0, true), 5, ARRAY(items), ARRAY(expected));
}

static void windows_begin_at_their_origin(void) {
    event items[] = {{1, -4, 1}, {1, -3, 2}, {1, 6, 4}, {1, 7, 8}};
    window expected[] = {{1, -13, -3, 1}, {1, -3, 7, 6}, {1, 7, 17, 8}};
    dynpipe_windows windows = totals(10, 0, 0, false);
    windows.origin = 7;
    check_windows(windows, 0, ARRAY(items), ARRAY(expected));
}

static void an_item_out_of_order_joins_two_sessions(void) {
    event items[] = {{1, 0, 1}, {1, 45, 2}, {1, 20, 4}, {1, 75, 8}};
    window expected[] = {{1, 0, 75, 7}, {1, 75, 105, 8}};
    check_windows(totals(0, 0, 30, true), 30, ARRAY(items), ARRAY(expected));
}

static void sliding_windows_hold_each_item_of_their_time(void) {
    enum { ITEMS = 5000, KEYS = 20, LENGTH = 50, STEP = 10, STARTS = ITEMS / STEP + 2 * LENGTH };
    static event items[ITEMS];
    static window found[KEYS * STARTS];
    for (int merges = 0; merges <= 1; merges++) {
        int64_t expected[KEYS][STARTS] = {{0}};
        uint64_t seed = 2;
        for (int64_t i = 0; i < ITEMS; i++) {
            int64_t time = LENGTH + i + (int64_t)(next_random(&seed) % 8);
            event it = items[i] = (event){next_random(&seed) % KEYS, time, i + 1};
            for (int64_t start = it.time / STEP; start * STEP + LENGTH > it.time; start--) {
                expected[it.key][start] += it.amount;
            }
        }
        array results = ARRAY(found);
        dynpipe_chain *chain = of_windows(of_state_size(8), totals(LENGTH, STEP, 0, merges), 8);
        CHECK(run(chain, ARRAY(items), &results) == DYNPIPE_END);
        for (const window *it = found; it < found + results.count; it++) {
            CHECK(it->end == it->start + LENGTH && it->total == expected[it->key][it->start / STEP]);
            expected[it->key][it->start / STEP] = 0;
        }
        CHECK(memcmp(expected, (int64_t[KEYS][STARTS]){{0}}, sizeof expected) == 0);
    }
}

static void add_scaled(void *state, const void *item, void *scale) {
    *(int64_t *)state += ((const event *)item)->amount * *(int64_t *)scale;
}

// Emits the numbers up to the total, and fails if that is over 4.
static dynpipe_step count_up(const void *state, int64_t start, int64_t end, dynpipe_context *context) {
    (void)start, (void)end;
    CHECK(*(int64_t *)dynpipe_shared(context) == 2);
    for (int64_t n = 1; n <= *(const int64_t *)state; n++) {
        dynpipe_emit(context, &n);
    }
    return *(const int64_t *)state > 4 ? dynpipe_fail(context, "too many") : DYNPIPE_NEXT;
}

static void a_window_gives_any_number_of_results_or_fails(void) {
    event items[] = {{1, 0, 2}, {1, 10, 0}, {1, 20, 1}, {1, 30, 3}, {1, 40, 1}};
    int64_t expected[] = {1, 2, 3, 1, 1, 2, 3, 4, 5}, found[16], start = -1, scale = 2;
    dynpipe_keyed keyed = by_key("counts", 8);
    keyed.start = &start;
    keyed.shared = &scale;
    dynpipe_windows windows = totals(10, 0, 0, false);
    windows.fold = add_scaled;
    windows.close = count_up;
    array results = ARRAY(found);
    CHECK_ERROR(run(of_windows(keyed, windows, 0), ARRAY(items), &results), DYNPIPE_ERROR_FAILED, "too many");
    CHECK(strstr(dynpipe_message(), "(counts)") != NULL && are_equal(results, ARRAY(expected)));
}

static void a_late_item_is_never_dropped_in_silence(void) {
    event items[] = {{1, 0, 1}, {1, 20, 2}, {1, 3, 4}};
    window expected[] = {{1, 0, 10, 1}}, found[4];
    dynpipe_windows windows = totals(10, 0, 0, true);
    windows.late = NULL;
    array results = ARRAY(found);
    CHECK_ERROR(run(of_windows(of_state_size(100), windows, 0), ARRAY(items), &results), DYNPIPE_ERROR_FAILED,
                "an item of time 3 is late");
    CHECK(are_equal(results, ARRAY(expected)));
}

#define CHECK_REFUSED(change, words)                                                                   \
    do {                                                                                               \
        dynpipe_windows windows = totals(10, 0, 0, false);                                             \
        change;                                                                                        \
        CHECK_ERROR(refusal(of_windows(of_state_size(8), windows, 0)), DYNPIPE_ERROR_ARGUMENT, words); \
    } while (0)

static void wrong_windows_get_errors(void) {
    CHECK_REFUSED(windows.struct_size = 8, "the `struct_size` of `windows`");
    CHECK_REFUSED(windows.length = 0, "`totals` needs either a `length` or a `gap`");
    CHECK_REFUSED(windows.gap = 5, "either a `length` or a `gap`");
    CHECK_REFUSED(windows = totals(0, 0, 5, false), "needs `merge`");
    CHECK_REFUSED(windows = totals(0, 1, 5, true), "no `step`");
    CHECK_REFUSED(windows.fold = NULL, "`fold`");
    CHECK_REFUSED(windows.close = NULL, "`close`");
    CHECK_REFUSED(windows.time_offset = sizeof(event) - 7, "`time_offset`");
}

int main(void) {
    tumbling_windows_close_at_a_watermark_and_leave_late_items_out();
    windows_begin_at_their_origin();
    an_item_out_of_order_joins_two_sessions();
    sliding_windows_hold_each_item_of_their_time();
    a_window_gives_any_number_of_results_or_fails();
    a_late_item_is_never_dropped_in_silence();
    wrong_windows_get_errors();
}
