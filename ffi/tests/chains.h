// What the tests of keyed stages share: a chain's start, and a whole run on one thread.

#ifndef CHAINS_H
#define CHAINS_H

#include "check.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
    uint64_t key;
    int64_t time;
    int64_t amount;
} event;

// A stage of events, whose state is one number.
static inline dynpipe_keyed by_key(const char *name, size_t result_size) {
    return (dynpipe_keyed){
        .struct_size = sizeof(dynpipe_keyed),
        .name = name,
        .item_size = sizeof(event),
        .result_size = result_size,
        .key_offset = offsetof(event, key),
        .key_size = sizeof(uint64_t),
        .state_size = sizeof(int64_t),
    };
}

static inline uint64_t key_of(const dynpipe_context *context) {
    return *(const uint64_t *)dynpipe_key(context);
}

static inline dynpipe_pipeline *start_on(dynpipe_chain *chain, size_t workers) {
    dynpipe_settings settings = {.workers = workers, .batch_items = 32, .ring_slots = 4};
    dynpipe_pipeline *pipeline;
    CHECK_OK(dynpipe_start_chain(chain, &settings, &pipeline));
    return pipeline;
}

// The error of a chain that must not start.
static inline dynpipe_status refusal(dynpipe_chain *chain) {
    dynpipe_pipeline *pipeline = (dynpipe_pipeline *)chain;
    dynpipe_status status = dynpipe_start_chain(chain, NULL, &pipeline);
    CHECK(pipeline == NULL);
    return status;
}

typedef struct {
    void *values;
    size_t size, count;
} array;

#define ARRAY(values) ((array){values, sizeof *(values), COUNT(values)})

// Sends the items, and receives until the run ends. Sets the count of `results`, which must have room to
// spare, and returns the last status.
static inline dynpipe_status run(dynpipe_chain *chain, array items, array *results) {
    dynpipe_pipeline *pipeline = start_on(chain, 3);
    size_t sent = 0, capacity = results->count, count;
    bool is_sending = true;
    dynpipe_status status;
    results->count = 0;
    do {
        if (is_sending) {
            const char *rest = (const char *)items.values + sent * items.size;
            is_sending = dynpipe_send(pipeline, rest, items.count - sent, 0, &count) == DYNPIPE_WOULD_BLOCK;
            sent += count;
            CHECK(is_sending || dynpipe_finish(pipeline) == DYNPIPE_OK);
        }
        char *room = (char *)results->values + results->count * results->size;
        status = dynpipe_receive(pipeline, room, capacity - results->count, 1, &count);
        results->count += count;
    } while (status == DYNPIPE_OK || status == DYNPIPE_WOULD_BLOCK);
    dynpipe_free(pipeline);
    return status;
}

// For values without padding.
static inline bool are_equal(array found, array expected) {
    return found.count == expected.count &&
           memcmp(found.values, expected.values, found.count * found.size) == 0;
}

static inline uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return *seed >> 33;
}

// Emits the event with its key's total so far.
static inline dynpipe_step running_sum(void *state, const void *item, dynpipe_context *context) {
    event result = *(const event *)item;
    result.amount = *(int64_t *)state += result.amount;
    dynpipe_emit(context, &result);
    return DYNPIPE_NEXT;
}

// Windows that add up amounts. A late event gives a result whose start and end are its time.

typedef struct {
    uint64_t key;
    int64_t start, end, total;
} window;

static inline void add_amount(void *state, const void *item, void *shared) {
    (void)shared;
    *(int64_t *)state += ((const event *)item)->amount;
}

static inline void add_total(void *state, const void *other, void *shared) {
    (void)shared;
    *(int64_t *)state += *(const int64_t *)other;
}

static inline dynpipe_step emit_window(const void *state, int64_t start, int64_t end,
                                       dynpipe_context *context) {
    dynpipe_emit(context, &(window){key_of(context), start, end, *(const int64_t *)state});
    return DYNPIPE_NEXT;
}

static inline dynpipe_step emit_late(const void *item, dynpipe_context *context) {
    const event *late = item;
    return emit_window(&late->amount, late->time, late->time, context);
}

static inline dynpipe_windows totals(uint64_t length, uint64_t step, uint64_t gap, bool merges) {
    return (dynpipe_windows){
        .struct_size = sizeof(dynpipe_windows),
        .time_offset = offsetof(event, time),
        .length = length,
        .step = step,
        .gap = gap,
        .fold = add_amount,
        .merge = merges ? add_total : NULL,
        .close = emit_window,
        .late = emit_late,
    };
}

#endif
