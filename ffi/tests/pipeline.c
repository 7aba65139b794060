// The engine, through the header. Run under valgrind, this also shows that each state is freed once.

#include <pthread.h>
#include <stdatomic.h>

#include "check.h"

static const dynpipe_settings small_batches = {.workers = 2, .batch_items = 7, .ring_slots = 2};

static dynpipe_pipeline *start(const dynpipe_stage *stages, size_t count) {
    dynpipe_pipeline *pipeline;
    CHECK_OK(dynpipe_start(stages, count, &small_batches, &pipeline));
    return pipeline;
}

// Sends and receives on one thread, without blocking on a send. Returns the last status.
static dynpipe_status run(const dynpipe_stage *stages, size_t stage_count, const void *items,
                          size_t item_count, void *results, size_t capacity, size_t *total) {
    dynpipe_pipeline *pipeline = start(stages, stage_count);
    size_t done = 0;
    bool is_sending = true;
    dynpipe_status status;
    *total = 0;
    do {
        size_t count;
        if (is_sending) {
            const char *rest = (const char *)items + done * stages[0].item_size;
            status = dynpipe_send(pipeline, rest, item_count - done, 0, &count);
            done += count;
            if (status != DYNPIPE_WOULD_BLOCK) {
                CHECK_OK(dynpipe_finish(pipeline));
                is_sending = false;
            }
        }
        char *room = (char *)results + *total * stages[stage_count - 1].result_size;
        status = dynpipe_receive(pipeline, room, capacity - *total, 1, &count);
        *total += count;
    } while (status == DYNPIPE_OK || status == DYNPIPE_WOULD_BLOCK);
    dynpipe_free(pipeline);
    return status;
}

static dynpipe_step emit_item(void *state, const void *item, dynpipe_context *context) {
    (void)state;
    dynpipe_emit(context, item);
    return DYNPIPE_NEXT;
}

static dynpipe_stage identity(void) {
    return (dynpipe_stage){.item_size = 8, .result_size = 8, .generator.item = emit_item};
}

// Items of every size

typedef struct {
    size_t size;
    unsigned char bytes[DYNPIPE_MAX_ITEM_SIZE];
} seen;

static dynpipe_step drop_repeat(void *state, const void *item, dynpipe_context *context) {
    const seen *own = state;
    if (memcmp(own->bytes, item, own->size) != 0) {
        dynpipe_pass(context, item);
    }
    return DYNPIPE_NEXT;
}

static atomic_size_t batch_calls;

static size_t drop_repeats(void *state, void *items, size_t count) {
    const seen *own = state;
    char *bytes = items;
    size_t passed = 0;
    batch_calls++;
    for (size_t i = 0; i < count; i++) {
        if (memcmp(own->bytes, bytes + i * own->size, own->size) != 0) {
            memmove(bytes + passed++ * own->size, bytes + i * own->size, own->size);
        }
    }
    return passed;
}

static dynpipe_step remember(void *size, const void *item, dynpipe_context *context) {
    seen *own = malloc(sizeof *own);
    own->size = *(size_t *)size;
    memcpy(own->bytes, item, own->size);
    CHECK_OK(dynpipe_spawn(context, own, NULL, 0, DYNPIPE_NEVER));
    return emit_item(NULL, item, context);
}

static void items_of_every_size_arrive_whole(void) {
    enum { COUNT = 300, DISTINCT = 23 };
    static unsigned char items[COUNT * DYNPIPE_MAX_ITEM_SIZE], results[sizeof items];
    size_t sizes[] = {1, 3, 4, 5, 8, 12, 16, 17, 32, 33, 40, 41, DYNPIPE_MAX_ITEM_SIZE};
    for (size_t n = 0; n < 2 * sizeof sizes / sizeof *sizes; n++) {
        size_t size = sizes[n / 2], total;
        bool has_batch = n % 2;
        for (size_t i = 0; i < COUNT * size; i++) {
            items[i] = (unsigned char)(i / size % DISTINCT + 3 * (i % size));
        }
        dynpipe_stage distinct = {
            .item_size = size,
            .result_size = size,
            .state = &size,
            .generator.item = remember,
            .filter = {.item = drop_repeat,
                       .batch = has_batch ? drop_repeats : NULL,
                       .free_state = free},
        };
        batch_calls = 0;
        CHECK(run(&distinct, 1, items, COUNT, results, COUNT, &total) == DYNPIPE_END);
        CHECK(total == DISTINCT && memcmp(results, items, DISTINCT * size) == 0);
        CHECK((batch_calls > 0) == has_batch);
    }
}

// A parallel map, and then keys

typedef struct {
    uint64_t key, sum;
} account;

static dynpipe_step to_account(void *modulus, const void *item, void *result) {
    uint32_t number = *(const uint32_t *)item;
    *(account *)result = (account){number % *(uint32_t *)modulus, number};
    return number == UINT32_MAX ? DYNPIPE_FAIL : DYNPIPE_NEXT;
}

static size_t key_of(const void *item, uint64_t *keys) {
    keys[0] = ((const account *)item)->key;
    return 1;
}

static dynpipe_step open_account(void *state, const void *item, dynpipe_context *context) {
    (void)state;
    account *own = malloc(sizeof *own);
    *own = *(const account *)item;
    CHECK_OK(dynpipe_spawn(context, own, &own->key, 1, DYNPIPE_NEVER));
    return DYNPIPE_NEXT;
}

static dynpipe_step add(void *state, const void *item, dynpipe_context *context) {
    (void)context;
    account *own = state;
    CHECK(own->key == ((const account *)item)->key);
    own->sum += ((const account *)item)->sum;
    return DYNPIPE_NEXT;
}

static dynpipe_step emit_state(void *state, dynpipe_mark mark, dynpipe_context *context) {
    (void)mark;
    return emit_item(NULL, state, context);
}

static dynpipe_stage accounts(void) {
    return (dynpipe_stage){
        .item_size = sizeof(account),
        .result_size = sizeof(account),
        .keys = key_of,
        .generator.item = open_account,
        .filter = {.item = add, .mark = emit_state, .free_state = free},
    };
}

static void a_map_feeds_keyed_filters_in_order(void) {
    uint32_t modulus = 10, numbers[1000];
    for (uint32_t i = 0; i < 1000; i++) {
        numbers[i] = i;
    }
    dynpipe_stage stages[] = {
        {.name = "parse", .item_size = 4, .result_size = 16, .state = &modulus, .map = to_account},
        accounts(),
    };
    account sums[11];
    size_t total;
    CHECK(run(stages, 2, numbers, 1000, sums, 11, &total) == DYNPIPE_END && total == 10);
    for (uint64_t key = 0; key < 10; key++) {
        CHECK(sums[key].key == key && sums[key].sum == 49500 + 100 * key);
    }
    numbers[500] = UINT32_MAX;
    CHECK_ERROR(run(stages, 2, numbers, 1000, sums, 11, &total), DYNPIPE_ERROR_FAILED, "parse");
}

// Timers, rounds and changing keys

static dynpipe_step add_and_move_on(void *state, const void *item, dynpipe_context *context) {
    account *own = state;
    add(state, item, context);
    CHECK_OK(dynpipe_unwatch(context, own->key));
    CHECK_OK(dynpipe_watch(context, ++own->key));
    CHECK_OK(dynpipe_wake_at(context, 50));
    return DYNPIPE_NEXT;
}

static dynpipe_step emit_mark(void *state, dynpipe_mark mark, dynpipe_context *context) {
    account seen_at = {100 * (uint64_t)mark + (uint64_t)dynpipe_watermark(context),
                       ((account *)state)->sum};
    dynpipe_emit(context, &seen_at);
    return mark == DYNPIPE_MARK_WATERMARK ? DYNPIPE_DIE : DYNPIPE_NEXT;
}

static void filters_change_keys_and_wake_on_time(void) {
    dynpipe_stage stage = accounts();
    stage.filter.item = add_and_move_on;
    stage.filter.mark = emit_mark;
    dynpipe_pipeline *pipeline;
    CHECK_OK(dynpipe_start(&stage, 1, NULL, &pipeline));
    // The filter of key 1 moves to 2 and 3, so the last item opens another.
    account items[] = {{1, 1}, {1, 2}, {2, 4}, {1, 8}};
    CHECK_OK(dynpipe_send(pipeline, items, 4, DYNPIPE_FOREVER, NULL));
    CHECK_OK(dynpipe_send_watermark(pipeline, 49, DYNPIPE_FOREVER));
    CHECK_OK(dynpipe_end_round(pipeline, DYNPIPE_FOREVER));
    CHECK_OK(dynpipe_send_watermark(pipeline, 51, DYNPIPE_FOREVER));
    CHECK_OK(dynpipe_finish(pipeline));

    account expected[] = {{149, 7}, {149, 8}, {251, 7}, {51, 8}}, result;
    size_t count;
    for (size_t i = 0; i < 4; i++) {
        CHECK_OK(dynpipe_receive(pipeline, &result, 1, DYNPIPE_FOREVER, &count));
        CHECK(count == 1 && result.key == expected[i].key && result.sum == expected[i].sum);
    }
    for (int again = 0; again < 2; again++) {
        CHECK(dynpipe_receive(pipeline, &result, 1, DYNPIPE_FOREVER, &count) == DYNPIPE_END);
    }
    dynpipe_stats stats;
    CHECK_OK(dynpipe_get_stats(pipeline, &stats));
    CHECK(stats.filters_spawned == 2 && stats.filters_alive == 0 && stats.workers > 0);
    dynpipe_free(pipeline);
}

static void one_thread_can_send_watermarks_and_receive(void) {
    dynpipe_stage stage = {.item_size = 8, .result_size = 8, .generator.item = emit_item};
    dynpipe_settings small = {.batch_items = 2, .ring_slots = 2};
    dynpipe_pipeline *pipeline;
    CHECK_OK(dynpipe_start(&stage, 1, &small, &pipeline));
    int64_t time = 0, result;
    size_t count;
    // Nothing is received, so the marks must run out of room.
    dynpipe_status status;
    while ((status = dynpipe_send_watermark(pipeline, ++time, 0)) == DYNPIPE_OK) {
        dynpipe_send(pipeline, &time, 1, 0, &count);
    }
    CHECK(status == DYNPIPE_WOULD_BLOCK);
    while ((status = dynpipe_end_round(pipeline, 1)) == DYNPIPE_WOULD_BLOCK) {
        dynpipe_receive(pipeline, &result, 1, 0, &count);
    }
    CHECK_OK(status);
    dynpipe_free(pipeline);
}

// Much output

static dynpipe_step count_down(void *state, dynpipe_context *context) {
    uint64_t *left = state;
    for (; *left > 0 && !dynpipe_is_full(context); --*left) {
        dynpipe_emit(context, left);
    }
    return *left > 0 ? DYNPIPE_MORE : DYNPIPE_NEXT;
}

static dynpipe_step start_counting(void *state, const void *item, dynpipe_context *context) {
    *(uint64_t *)state = *(const uint64_t *)item;
    return count_down(state, context);
}

static void a_generator_resumes(void) {
    uint64_t left, items[] = {100, 2}, results[103];
    size_t total;
    dynpipe_stage stage = identity();
    stage.state = &left;
    stage.generator = (dynpipe_generator){.item = start_counting, .resume = count_down};
    CHECK(run(&stage, 1, items, 2, results, 103, &total) == DYNPIPE_END && total == 102);
    CHECK(results[0] == 100 && results[99] == 1 && results[100] == 2);
    stage.generator.resume = NULL;
    CHECK_ERROR(run(&stage, 1, items, 2, results, 103, &total), DYNPIPE_ERROR_FAILED, "resume");
}

// Mistakes in callbacks

static dynpipe_step misbehave(void *state, const void *item, dynpipe_context *context) {
    switch (*(const uint64_t *)item) {
        case 1: return dynpipe_fail(context, "no such account");
        case 2: return DYNPIPE_FAIL;
        case 3: return 77;
        case 4: CHECK(dynpipe_pass(context, item) == DYNPIPE_ERROR_ARGUMENT); break;
        case 5: CHECK(dynpipe_emit(context, NULL) == DYNPIPE_ERROR_ARGUMENT); break;
        case 6: CHECK(dynpipe_spawn(context, NULL, NULL, 0, 0) == DYNPIPE_ERROR_ARGUMENT); break;
        case 7: CHECK(dynpipe_spawn(context, NULL, NULL, 1, 0) == DYNPIPE_ERROR_ARGUMENT); break;
        default: return emit_item(state, item, context);
    }
    return DYNPIPE_NEXT;
}

static size_t too_many(void *state, void *items, size_t count) {
    (void)state, (void)items;
    return count + 1;
}

static void a_mistake_fails_the_run_after_the_earlier_results(void) {
    const char *words[] = {"no such account", "DYNPIPE_FAIL", "77",          "only a filter",
                           "`result` is null", "filter.item",  "`keys` is null"};
    uint64_t results[100];
    size_t total, size = 8;
    dynpipe_stage stage = identity();
    stage.generator.item = misbehave;
    for (uint64_t i = 0; i < 7; i++) {
        uint64_t items[] = {0, i + 1, 0};
        CHECK_ERROR(run(&stage, 1, items, 3, results, 3, &total), DYNPIPE_ERROR_FAILED, words[i]);
        CHECK(total == 1);
    }
    uint64_t zeros[100] = {0};
    stage.state = &size;
    stage.generator.item = remember;
    stage.filter = (dynpipe_filter){.item = drop_repeat, .batch = too_many, .free_state = free};
    CHECK_ERROR(run(&stage, 1, zeros, 100, results, 100, &total), DYNPIPE_ERROR_FAILED, "batch");
}

// Wrong arguments

static void refuses_to_start(dynpipe_stage second, dynpipe_settings settings, dynpipe_status status,
                             const char *words) {
    dynpipe_stage stages[] = {identity(), second};
    for (size_t i = 0; i < 2; i++) {
        stages[i].state = malloc(1);
        stages[i].free_state = free;
    }
    dynpipe_pipeline *pipeline = (dynpipe_pipeline *)stages;
    CHECK_ERROR(dynpipe_start(stages, 2, &settings, &pipeline), status, words);
    CHECK(pipeline == NULL);
}

static void wrong_stages_and_settings_get_errors(void) {
    const dynpipe_status wrong = DYNPIPE_ERROR_ARGUMENT;
    dynpipe_stage stage = identity();
    refuses_to_start(stage, (dynpipe_settings){.waiting = 9}, wrong, "DYNPIPE_WAIT_");
    refuses_to_start(stage, (dynpipe_settings){.thread_name = "\xff"}, wrong, "UTF-8");
    refuses_to_start(stage, (dynpipe_settings){.workers = 100000}, DYNPIPE_ERROR_SETUP, "workers");
    refuses_to_start(stage, (dynpipe_settings){.cores = "3-1"}, DYNPIPE_ERROR_SETUP, "3-1");
    stage.item_size = 4;
    refuses_to_start(stage, small_batches, wrong, "stages[1] has an `item_size` other");
    stage.item_size = DYNPIPE_MAX_ITEM_SIZE + 1;
    refuses_to_start(stage, small_batches, wrong, "DYNPIPE_MAX_ITEM_SIZE");
    refuses_to_start((dynpipe_stage){.item_size = 8, .result_size = 8}, small_batches, wrong, "map");

    dynpipe_pipeline *pipeline;
    CHECK_ERROR(dynpipe_start(NULL, 1, NULL, &pipeline), wrong, "`stages` is null");
    CHECK_ERROR(dynpipe_start(NULL, 0, NULL, &pipeline), wrong, "needs a stage");
    CHECK_ERROR(dynpipe_start(&stage, 1, NULL, NULL), wrong, "`pipeline` is null");
    CHECK_ERROR(dynpipe_check_version(DYNPIPE_INTERFACE_VERSION + 1), DYNPIPE_ERROR_VERSION, "needs");
    CHECK(strchr(dynpipe_version(), '.') != NULL);
}

static void wrong_calls_get_errors(void) {
    const dynpipe_status wrong = DYNPIPE_ERROR_ARGUMENT;
    uint64_t item = 0;
    size_t count;
    dynpipe_stats stats;
    CHECK(dynpipe_send(NULL, &item, 1, 0, &count) == wrong && count == 0);
    CHECK(dynpipe_receive(NULL, &item, 1, 0, &count) == wrong);
    CHECK(dynpipe_finish(NULL) == wrong && dynpipe_cancel(NULL) == wrong);
    CHECK(dynpipe_end_round(NULL, DYNPIPE_FOREVER) == wrong &&
          dynpipe_send_watermark(NULL, 0, DYNPIPE_FOREVER) == wrong);
    CHECK(dynpipe_get_stats(NULL, &stats) == wrong && dynpipe_emit(NULL, &item) == wrong);
    CHECK(dynpipe_fail(NULL, NULL) == DYNPIPE_FAIL && dynpipe_watermark(NULL) == INT64_MIN);
    dynpipe_free(NULL);

    dynpipe_stage stage = identity();
    dynpipe_pipeline *pipeline = start(&stage, 1);
    CHECK_ERROR(dynpipe_send(pipeline, NULL, 1, 0, &count), wrong, "`items` is null");
    CHECK_ERROR(dynpipe_send(pipeline, &item, SIZE_MAX, 0, &count), wrong, "longer than memory");
    CHECK_ERROR(dynpipe_send(pipeline, &item, 1, -2, &count), wrong, "timeout_ms");
    CHECK_ERROR(dynpipe_send(pipeline, &item, 1, 0, NULL), wrong, "`sent` is null");
    CHECK_ERROR(dynpipe_receive(pipeline, NULL, 1, 0, &count), wrong, "`results` is null");
    CHECK_ERROR(dynpipe_receive(pipeline, &item, 0, 0, &count), wrong, "capacity");
    CHECK(dynpipe_receive(pipeline, &item, 1, 0, &count) == DYNPIPE_WOULD_BLOCK && count == 0);
    CHECK_OK(dynpipe_finish(pipeline));
    CHECK_ERROR(dynpipe_finish(pipeline), wrong, "has ended");
    CHECK_ERROR(dynpipe_send(pipeline, &item, 1, 0, &count), wrong, "has ended");
    dynpipe_free(pipeline);
}

// Stopping early

static void *send_until_closed(void *pipeline) {
    account items[64] = {{0, 0}};
    dynpipe_status status;
    do {
        status = dynpipe_send(pipeline, items, 64, DYNPIPE_FOREVER, NULL);
    } while (status == DYNPIPE_OK);
    CHECK(status == DYNPIPE_ERROR_CLOSED);
    return NULL;
}

static void cancelling_wakes_a_sender(void) {
    dynpipe_stage stage = identity();
    dynpipe_pipeline *pipeline = start(&stage, 1);
    pthread_t sender;
    CHECK(pthread_create(&sender, NULL, send_until_closed, pipeline) == 0);
    uint64_t result;
    size_t count;
    CHECK_OK(dynpipe_receive(pipeline, &result, 1, DYNPIPE_FOREVER, &count));
    CHECK_OK(dynpipe_cancel(pipeline));
    CHECK(pthread_join(sender, NULL) == 0);
    dynpipe_status status;
    do {
        status = dynpipe_receive(pipeline, &result, 1, DYNPIPE_FOREVER, &count);
    } while (status == DYNPIPE_OK);
    CHECK(status == DYNPIPE_ERROR_CANCELLED);
    dynpipe_free(pipeline);
}

static void a_run_that_is_never_finished_ends(void) {
    dynpipe_stage stage = accounts();
    account items[] = {{1, 1}, {2, 2}};
    size_t count;
    dynpipe_pipeline *pipeline;
    CHECK_OK(dynpipe_start(&stage, 1, &(dynpipe_settings){.timeout_ms = 1}, &pipeline));
    CHECK(dynpipe_receive(pipeline, items, 2, DYNPIPE_FOREVER, &count) == DYNPIPE_ERROR_TIMED_OUT);
    dynpipe_free(pipeline);

    pipeline = start(&stage, 1);
    CHECK_OK(dynpipe_send(pipeline, items, 2, DYNPIPE_FOREVER, NULL));
    CHECK_OK(dynpipe_end_round(pipeline, DYNPIPE_FOREVER));
    CHECK_OK(dynpipe_receive(pipeline, items, 2, DYNPIPE_FOREVER, &count));
    dynpipe_free(pipeline);
}

int main(void) {
    items_of_every_size_arrive_whole();
    a_map_feeds_keyed_filters_in_order();
    filters_change_keys_and_wake_on_time();
    one_thread_can_send_watermarks_and_receive();
    a_generator_resumes();
    a_mistake_fails_the_run_after_the_earlier_results();
    wrong_stages_and_settings_get_errors();
    wrong_calls_get_errors();
    cancelling_wakes_a_sender();
    a_run_that_is_never_finished_ends();
}
