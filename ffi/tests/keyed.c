// Chains, a state for each key, marks on receive, and the stack of a worker.

#define _GNU_SOURCE

#include <sched.h>
#include <stdatomic.h>

#include "chains.h"

static dynpipe_chain *of_keyed(dynpipe_keyed keyed, dynpipe_item_callback item, dynpipe_mark_callback mark) {
    dynpipe_chain *chain = dynpipe_chain_new();
    dynpipe_add_keyed(chain, &keyed, item, mark);
    return chain;
}

// Keys and states of every size

typedef struct {
    size_t key_size, state_size;
} sizes;

// An item is a byte, and then its key. Every byte of the state counts the key's items.
static dynpipe_step count_in_every_byte(void *state, const void *item, dynpipe_context *context) {
    const sizes *size = dynpipe_shared(context);
    unsigned char *bytes = state;
    CHECK((uintptr_t)state % 8 == 0 && (uintptr_t)dynpipe_key(context) % 8 == 0);
    CHECK(memcmp(dynpipe_key(context), (const char *)item + 1, size->key_size) == 0);
    unsigned char count = (unsigned char)(bytes[0] + 1);
    CHECK(memcmp(bytes, bytes + 1, size->state_size - 1) == 0);
    memset(bytes, count, size->state_size);
    dynpipe_emit(context, &count);
    return count == 30 ? DYNPIPE_DIE : DYNPIPE_NEXT;
}

static void count_with(sizes size) {
    enum { ITEMS = 3000, KEYS = 100, START = 10 };
    static unsigned char items[ITEMS * DYNPIPE_MAX_ITEM_SIZE], expected[ITEMS], found[ITEMS + 1];
    unsigned char start[1000], counts[KEYS] = {0};
    uint64_t seed = 1;
    memset(items, 7, sizeof items);
    for (size_t i = 0; i < ITEMS; i++) {
        unsigned char *item = items + i * (1 + size.key_size);
        unsigned char key = (unsigned char)(next_random(&seed) % KEYS);
        item[0] = (unsigned char)i;
        item[size.key_size] = key;
        expected[i] = (unsigned char)(START + counts[key]++ % 20 + 1);
    }
    dynpipe_keyed keyed = {sizeof keyed, "counts", 1 + size.key_size, 1, 1, size.key_size, size.state_size,
                           memset(start, START, sizeof start), &size};
    dynpipe_chain *chain = of_keyed(keyed, count_in_every_byte, NULL);
    memset(start, 0, sizeof start);
    array results = ARRAY(found);
    CHECK(run(chain, (array){items, keyed.item_size, ITEMS}, &results) == DYNPIPE_END);
    CHECK(are_equal(results, ARRAY(expected)));
}

static void keys_and_states_of_every_size_stay_apart(void) {
    const size_t keys[] = {1, 4, 8, 9, 15, 24, 25, 39, 255}, states[] = {1, 8, 9, 48, 49, 1000};
    for (size_t key = 0; key < COUNT(keys); key++) {
        for (size_t state = 0; state < COUNT(states); state++) {
            count_with((sizes){keys[key], states[state]});
        }
    }
}

// Timers

// An amount of 0 opens an order, which is due 60 later, and any other pays it.
static dynpipe_step open_or_pay(void *state, const void *item, dynpipe_context *context) {
    (void)state;
    const event *order = item;
    dynpipe_wake_at(context, order->time + 60);
    return order->amount == 0 ? DYNPIPE_NEXT : DYNPIPE_DIE;
}

static dynpipe_step report(void *state, dynpipe_mark mark, dynpipe_context *context) {
    (void)state;
    dynpipe_emit(context, &(event){key_of(context), dynpipe_watermark(context), mark});
    return DYNPIPE_DIE;
}

static void timers_fire_oldest_key_first_unless_the_key_is_removed(void) {
    event items[] = {{9, 0, 0}, {1, 1, 0}, {2, 2, 0}, {1, 50, 5}, {4, 66, 0}, {3, 67, 0}}, found[8];
    event expected[] = {{9, 61, DYNPIPE_MARK_WATERMARK}, {2, 62, DYNPIPE_MARK_WATERMARK},
                        {4, 62, DYNPIPE_MARK_END}, {3, 62, DYNPIPE_MARK_END}};
    dynpipe_keyed keyed = by_key("unpaid", sizeof(event));
    keyed.state_size = 0;
    dynpipe_chain *chain = dynpipe_chain_new();
    CHECK_OK(dynpipe_add_watermarks(chain, offsetof(event, time), 5));
    CHECK_OK(dynpipe_add_keyed(chain, &keyed, open_or_pay, report));
    array results = ARRAY(found);
    CHECK(run(chain, ARRAY(items), &results) == DYNPIPE_END && are_equal(results, ARRAY(expected)));
}

// Beside maps and pipes

static atomic_int freed;

static void count_free(void *state) {
    free(state);
    freed++;
}

static dynpipe_step doubled(void *state, const void *item, void *result) {
    (void)state;
    *(event *)result = *(const event *)item;
    ((event *)result)->amount *= 2;
    return DYNPIPE_NEXT;
}

static dynpipe_stage doubling(void) {
    return (dynpipe_stage){.item_size = sizeof(event), .result_size = sizeof(event), .map = doubled,
                           .state = malloc(1), .free_state = count_free};
}

static size_t event_key(const void *item, uint64_t *keys) {
    keys[0] = ((const event *)item)->key;
    return 1;
}

static dynpipe_step hold_first(void *state, const void *item, dynpipe_context *context) {
    (void)state;
    CHECK(dynpipe_key(context) == NULL && dynpipe_shared(context) == NULL);
    dynpipe_spawn(context, malloc(1), &((const event *)item)->key, 1, DYNPIPE_NEVER);
    return DYNPIPE_NEXT;
}

static dynpipe_step emit_amount(void *state, const void *item, dynpipe_context *context) {
    (void)state;
    dynpipe_emit(context, &((const event *)item)->amount);
    return DYNPIPE_NEXT;
}

static void a_keyed_stage_runs_between_a_map_and_a_pipe(void) {
    event items[] = {{1, 0, 1}, {2, 0, 10}, {1, 0, 2}, {2, 0, 20}, {1, 0, 3}};
    int64_t expected[] = {6, 60, 12}, found[8];
    dynpipe_stage map = doubling();
    dynpipe_stage all_but_first = {.item_size = sizeof(event), .result_size = 8, .keys = event_key,
                                   .generator.item = hold_first,
                                   .filter = {.item = emit_amount, .free_state = count_free}};
    dynpipe_keyed sums = by_key("sums", sizeof(event));
    dynpipe_chain *chain = dynpipe_chain_new();
    dynpipe_add_stage(chain, &map);
    dynpipe_add_keyed(chain, &sums, running_sum, NULL);
    dynpipe_add_watermarks(chain, offsetof(event, time), 0);
    dynpipe_add_stage(chain, &all_but_first);
    freed = 0;
    array results = ARRAY(found);
    CHECK(run(chain, ARRAY(items), &results) == DYNPIPE_END && are_equal(results, ARRAY(expected)));
    CHECK(freed == 3);
}

// Failures

static dynpipe_step misbehave(void *state, const void *item, dynpipe_context *context) {
    switch (((const event *)item)->time) {
    case 1: return dynpipe_fail(context, "no such account");
    case 2: return DYNPIPE_MORE;
    case 3: CHECK(dynpipe_pass(context, item) == DYNPIPE_ERROR_ARGUMENT); return DYNPIPE_NEXT;
    case 4: CHECK(dynpipe_wake_at(context, 5) == DYNPIPE_ERROR_ARGUMENT); return DYNPIPE_NEXT;
    case 5: CHECK(dynpipe_emit(context, NULL) == DYNPIPE_ERROR_ARGUMENT); return DYNPIPE_NEXT;
    default: return running_sum(state, item, context);
    }
}

static void a_failure_comes_after_the_earlier_results(void) {
    const char *words[] = {"no such account", "DYNPIPE_MORE", "cannot pass", "needs a `mark`", "is null"};
    for (size_t i = 0; i < COUNT(words); i++) {
        event items[] = {{1, 0, 1}, {1, 0, 2}, {2, (int64_t)i + 1, 0}, {3, 0, 4}}, found[8];
        event expected[] = {{1, 0, 1}, {1, 0, 3}};
        dynpipe_keyed keyed = by_key("accounts", sizeof(event));
        keyed.state_size = 100;
        array results = ARRAY(found);
        CHECK_ERROR(run(of_keyed(keyed, misbehave, NULL), ARRAY(items), &results),
                    DYNPIPE_ERROR_FAILED, words[i]);
        CHECK(strstr(dynpipe_message(), "(accounts)") != NULL && are_equal(results, ARRAY(expected)));
    }
}

static void a_cancelled_run_frees_its_states(void) {
    dynpipe_keyed keyed = by_key("sums", sizeof(event));
    keyed.state_size = 100;
    dynpipe_pipeline *pipeline = start_on(of_keyed(keyed, running_sum, NULL), 2);
    event item = {0, 0, 1};
    size_t count;
    while (dynpipe_send(pipeline, &item, 1, 10, &count) == DYNPIPE_OK) {
        item.key++;
    }
    CHECK_OK(dynpipe_cancel(pipeline));
    dynpipe_status status;
    while ((status = dynpipe_receive(pipeline, &item, 1, DYNPIPE_FOREVER, &count)) == DYNPIPE_OK) {}
    CHECK(status == DYNPIPE_ERROR_CANCELLED);
    dynpipe_free(pipeline);
}

#define CHECK_REFUSED(change, words)                                                            \
    do {                                                                                        \
        dynpipe_keyed keyed = by_key("sums", sizeof(event));                                    \
        change;                                                                                 \
        CHECK_ERROR(refusal(of_keyed(keyed, running_sum, NULL)), DYNPIPE_ERROR_ARGUMENT, words); \
    } while (0)

static void wrong_stages_get_errors(void) {
    CHECK_REFUSED(keyed.struct_size = 0, "struct_size");
    CHECK_REFUSED(keyed.name = NULL, "needs a `name`");
    CHECK_REFUSED(keyed.item_size = DYNPIPE_MAX_ITEM_SIZE + 1, "`sums` needs an `item_size`");
    CHECK_REFUSED(keyed.result_size = 0, "`result_size`");
    CHECK_REFUSED(keyed.key_size = 0, "needs a key");
    CHECK_REFUSED(keyed.key_offset = sizeof(event) - 7, "within the item");
    CHECK_REFUSED(keyed.key_offset = SIZE_MAX, "within the item");
    CHECK_REFUSED(keyed.state_size = DYNPIPE_MAX_STATE_SIZE + 1, "DYNPIPE_MAX_STATE_SIZE");

    dynpipe_keyed sums = by_key("sums", sizeof(event)), small = by_key("small", 8);
    CHECK_ERROR(refusal(of_keyed(sums, NULL, report)), DYNPIPE_ERROR_ARGUMENT, "`item` callback");
    CHECK_ERROR(refusal(dynpipe_chain_new()), DYNPIPE_ERROR_ARGUMENT, "needs a stage");
    CHECK_ERROR(refusal(NULL), DYNPIPE_ERROR_ARGUMENT, "`chain` is null");

    dynpipe_chain *chain = of_keyed(small, running_sum, NULL);
    dynpipe_add_watermarks(chain, 0, 0);
    dynpipe_add_keyed(chain, &sums, running_sum, NULL);
    CHECK_ERROR(refusal(chain), DYNPIPE_ERROR_ARGUMENT, "stages[2] has an `item_size` other");
    chain = of_keyed(small, running_sum, NULL);
    dynpipe_add_watermarks(chain, 1, 0);
    CHECK_ERROR(refusal(chain), DYNPIPE_ERROR_ARGUMENT, "stages[1] needs an int64_t");
    chain = of_keyed(sums, running_sum, NULL);
    CHECK_ERROR(dynpipe_add_keyed(chain, &sums, running_sum, NULL), DYNPIPE_ERROR_ARGUMENT, "named `sums`");
    CHECK_ERROR(dynpipe_add_keyed(chain, NULL, running_sum, NULL), DYNPIPE_ERROR_ARGUMENT, "`keyed` is null");
    CHECK_ERROR(refusal(chain), DYNPIPE_ERROR_ARGUMENT, "named `sums`");
}

static void a_struct_from_a_later_header_must_not_use_new_fields(void) {
    struct {
        dynpipe_keyed keyed;
        size_t added;
    } later = {by_key("sums", sizeof(event)), 0};
    later.keyed.struct_size = sizeof later;
    dynpipe_chain *chain = dynpipe_chain_new();
    CHECK_OK(dynpipe_add_keyed(chain, &later.keyed, running_sum, NULL));
    later.added = 1;
    CHECK_ERROR(dynpipe_add_keyed(chain, &later.keyed, running_sum, NULL), DYNPIPE_ERROR_VERSION, "fields");
    dynpipe_chain_free(chain);
}

static void a_chain_that_never_runs_frees_each_state_once(void) {
    dynpipe_stage stages[] = {doubling(), doubling(), doubling(), doubling(), doubling(), doubling()};
    dynpipe_chain *chains[] = {dynpipe_chain_new(), dynpipe_chain_new(), dynpipe_chain_new(), dynpipe_chain_new()};
    freed = 0;
    for (size_t i = 0; i < COUNT(chains); i++) {
        CHECK_OK(dynpipe_add_stage(chains[i], &stages[i]));
    }
    CHECK_ERROR(dynpipe_add_stage(NULL, &stages[4]), DYNPIPE_ERROR_ARGUMENT, "`chain` is null");
    stages[5].map = NULL;
    CHECK_ERROR(dynpipe_add_stage(chains[0], &stages[5]), DYNPIPE_ERROR_ARGUMENT, "stages[1] needs either");
    CHECK_ERROR(refusal(chains[0]), DYNPIPE_ERROR_ARGUMENT, "needs either");
    CHECK_ERROR(dynpipe_start_chain(chains[1], NULL, NULL), DYNPIPE_ERROR_ARGUMENT, "`pipeline` is null");
    dynpipe_set_stack_size(chains[2], 8192);
    CHECK_ERROR(refusal(chains[2]), DYNPIPE_ERROR_SETUP, "256 KiB");
    dynpipe_chain_free(chains[3]);
    dynpipe_chain_free(NULL);
    CHECK(freed == 6);
}

// Marks

static void marks_come_at_their_place_among_the_results(void) {
    for (size_t capacity = 1; capacity <= 3; capacity++) {
        dynpipe_pipeline *pipeline = start_on(of_keyed(by_key("sums", sizeof(event)), running_sum, NULL), 2);
        event items[] = {{1, 0, 1}, {1, 0, 2}}, results[3];
        size_t count;
        dynpipe_mark mark;
        int64_t time;
        CHECK(dynpipe_receive_marked(pipeline, results, 1, 0, &count, &mark, NULL) == DYNPIPE_WOULD_BLOCK);
        CHECK(count == 0 && mark == DYNPIPE_MARK_NONE);
        CHECK_ERROR(dynpipe_receive_marked(pipeline, results, 1, 0, &count, NULL, NULL),
                    DYNPIPE_ERROR_ARGUMENT, "`mark` is null");
        CHECK_OK(dynpipe_send(pipeline, items, 2, DYNPIPE_FOREVER, NULL));
        CHECK_OK(dynpipe_send_watermark(pipeline, -7, DYNPIPE_FOREVER));
        CHECK_OK(dynpipe_end_round(pipeline, DYNPIPE_FOREVER));
        CHECK_OK(dynpipe_send(pipeline, items, 1, DYNPIPE_FOREVER, NULL));
        CHECK_OK(dynpipe_send_checkpoint(pipeline, NULL, 0, DYNPIPE_FOREVER));
        CHECK_OK(dynpipe_finish(pipeline));
        char seen[100] = "", *end = seen;
        while (dynpipe_receive_marked(pipeline, results, capacity, DYNPIPE_FOREVER, &count, &mark, &time) ==
               DYNPIPE_OK) {
            for (size_t i = 0; i < count; i++) {
                end += sprintf(end, "%d ", (int)results[i].amount);
            }
            if (mark == DYNPIPE_MARK_WATERMARK) {
                end += sprintf(end, "time=%d ", (int)time);
            } else if (mark != DYNPIPE_MARK_NONE) {
                end += sprintf(end, mark == DYNPIPE_MARK_ROUND ? "round " : "mark=%d ", mark);
            }
        }
        CHECK(strcmp(seen, "1 3 time=-7 round 4 mark=3 ") == 0 && mark == DYNPIPE_MARK_NONE);
        dynpipe_free(pipeline);
    }
}

// Workers

static dynpipe_step use_stack(void *state, const void *item, dynpipe_context *context) {
    const size_t size = (size_t)((const event *)item)->time;
    volatile char buffer[size];
    for (size_t i = size; i >= 1024; i -= 1024) {
        buffer[i - 1] = 1;
    }
    CHECK(buffer[size - 1] == 1);
    return running_sum(state, item, context);
}

static void a_callback_has_the_stack_that_is_set(void) {
    const size_t set[] = {0, 32 << 20};
    event items[] = {{1, 7 << 20, 1}, {1, 31 << 20, 1}}, found[2];
    for (size_t i = 0; i < COUNT(set); i++) {
        dynpipe_chain *chain = of_keyed(by_key("deep", sizeof(event)), use_stack, NULL);
        CHECK_OK(dynpipe_set_stack_size(chain, set[i]));
        array results = ARRAY(found), item = {&items[i], sizeof(event), 1};
        CHECK(run(chain, item, &results) == DYNPIPE_END && are_equal(results, item));
    }
}

static void keep_warning(void *kept, const char *warning) { strcat(kept, warning); }

static void workers_that_share_a_core_are_reported(void) {
    char core[16];
    sprintf(core, "%d", sched_getcpu());
    for (size_t workers = 1; workers <= 2; workers++) {
        dynpipe_stage stage = doubling();
        dynpipe_pipeline *pipeline;
        CHECK_OK(dynpipe_start(&stage, 1, &(dynpipe_settings){.workers = workers, .cores = core}, &pipeline));
        char warnings[300] = "";
        CHECK_OK(dynpipe_get_warnings(pipeline, keep_warning, warnings));
        CHECK(workers == 1 ? warnings[0] == 0 : strstr(warnings, "pinned to one core") != NULL);
        CHECK_ERROR(dynpipe_get_warnings(pipeline, NULL, NULL), DYNPIPE_ERROR_ARGUMENT, "`on_warning`");
        dynpipe_free(pipeline);
    }
}

int main(void) {
    keys_and_states_of_every_size_stay_apart();
    timers_fire_oldest_key_first_unless_the_key_is_removed();
    a_keyed_stage_runs_between_a_map_and_a_pipe();
    a_failure_comes_after_the_earlier_results();
    a_cancelled_run_frees_its_states();
    wrong_stages_get_errors();
    a_struct_from_a_later_header_must_not_use_new_fields();
    a_chain_that_never_runs_frees_each_state_once();
    marks_come_at_their_place_among_the_results();
    a_callback_has_the_stack_that_is_set();
    workers_that_share_a_core_are_reported();
}
