// Checkpoints: their positions and bytes, restores that do not fit, and a service that is killed.
//
// It writes into the current folder.

#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "chains.h"

static dynpipe_chain *of_sums(dynpipe_keyed keyed) {
    dynpipe_chain *chain = dynpipe_chain_new();
    dynpipe_add_keyed(chain, &keyed, running_sum, NULL);
    return chain;
}

static dynpipe_keyed sums(void) { return by_key("sums", sizeof(event)); }

static dynpipe_position position_of(const dynpipe_checkpoint *checkpoint) {
    dynpipe_position position = {.struct_size = sizeof position};
    CHECK_OK(dynpipe_checkpoint_position(checkpoint, &position));
    return position;
}

// The checkpoint after the keys 1 and 2 have had 5 and 7. Its pipeline is gone.
static dynpipe_checkpoint *checkpoint_of(dynpipe_chain *chain) {
    dynpipe_pipeline *pipeline = start_on(chain, 2);
    dynpipe_checkpoint *checkpoint, *second;
    CHECK(dynpipe_take_checkpoint(pipeline, &checkpoint) == DYNPIPE_OK && checkpoint == NULL);
    CHECK_OK(dynpipe_send(pipeline, (event[]){{1, 0, 5}, {2, 0, 7}}, 2, DYNPIPE_FOREVER, NULL));
    CHECK_OK(dynpipe_send_watermark(pipeline, 0, DYNPIPE_FOREVER));
    CHECK_OK(dynpipe_send_checkpoint(pipeline, "line 2", 7, DYNPIPE_FOREVER));
    for (dynpipe_mark mark = DYNPIPE_MARK_NONE; mark != DYNPIPE_MARK_CHECKPOINT;) {
        window result;
        size_t count;
        CHECK_OK(dynpipe_receive_marked(pipeline, &result, 1, DYNPIPE_FOREVER, &count, &mark, NULL));
    }
    CHECK_OK(dynpipe_take_checkpoint(pipeline, &checkpoint));
    CHECK(dynpipe_take_checkpoint(pipeline, &second) == DYNPIPE_OK && second == NULL);
    dynpipe_free(pipeline);
    return checkpoint;
}

static dynpipe_chain *resumed(dynpipe_chain *chain, const dynpipe_checkpoint *checkpoint, uint64_t delivered) {
    dynpipe_resume(chain, checkpoint, delivered);
    return chain;
}

// Checks that a run goes on from `checkpoint_of`, with one more result delivered than that has.
static void check_goes_on(dynpipe_keyed keyed, const dynpipe_checkpoint *checkpoint) {
    event items[] = {{1, 0, 1}, {2, 0, 1}, {1, 0, 1}, {3, 0, 1}}, found[8];
    event expected[] = {{2, 0, 8}, {1, 0, 7}, {3, 0, 1}};
    array results = ARRAY(found);
    CHECK(run(resumed(of_sums(keyed), checkpoint, 3), ARRAY(items), &results) == DYNPIPE_END);
    CHECK(are_equal(results, ARRAY(expected)));
}

static void keep_bytes(void *kept, const void *bytes, size_t size) {
    *(array *)kept = (array){memcpy(malloc(size), bytes, size), 1, size};
}

static void a_checkpoint_comes_back_from_its_bytes(void) {
    const size_t sizes[][2] = {{4, 8}, {8, 8}, {8, 40}, {16, 100}, {8, DYNPIPE_MAX_STATE_SIZE}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        dynpipe_keyed keyed = sums();
        keyed.key_size = sizes[i][0];
        keyed.state_size = sizes[i][1];
        dynpipe_checkpoint *checkpoint = checkpoint_of(of_sums(keyed));
        array bytes;
        CHECK_OK(dynpipe_checkpoint_to_bytes(checkpoint, "sums", 1, keep_bytes, &bytes));
        dynpipe_checkpoint_free(checkpoint);
        CHECK_OK(dynpipe_checkpoint_from_bytes(bytes.values, bytes.count, "sums", 1, &checkpoint));
        free(bytes.values);
        dynpipe_position position = position_of(checkpoint);
        CHECK(position.items == 2 && position.marks == 1 && position.results == 2);
        CHECK(position.note_size == 7 && strcmp(position.note, "line 2") == 0);
        check_goes_on(keyed, checkpoint);
        dynpipe_checkpoint_free(checkpoint);
    }
}

// What interface 2 wrote for `checkpoint_of`, on a little-endian host. Every later one must read it.
static void the_first_stored_form_is_still_read(void) {
    static const char stored[] =
        "\x64\x79\x6e\x70\x69\x70\x65\x20\x63\x68\x65\x63\x6b\x70\x6f\x69\x6e\x74\x0a\x02\x00\x00\x00\x5a"
        "\x01\x00\x00\x00\x00\x00\x00\xa0\x00\x00\x00\x00\x00\x00\x00\x22\x04\x00\x01\x00\x52\x73\x75\x6d"
        "\x73\x01\x0b\x00\xa3\x00\xc2\xf4\x2a\x81\xde\xbd\xde\x37\x02\x10\x00\x03\x02\x00\x23\x80\x1c\x09"
        "\x00\xe0\x64\x79\x6e\x70\x69\x70\x65\x20\x43\x20\x31\x0a\x01\x04\x3a\x00\xa4\x08\x08\x07\x6c\x69"
        "\x6e\x65\x20\x32\x00\x44\x00\x04\x3c\x00\x04\x10\x00\x03\x02\x00\x14\x80\x08\x00\x04\x18\x00\x04"
        "\x08\x00\x08\x88\x00\x13\x07\x25\x00\x6c\x70\x72\x6f\x63\x65\x73\x0f\x00\x03\x1d\x00\x05\x02\x00"
        "\x04\x42\x00\x04\x02\x00\x0c\x10\x00\x0f\x02\x00\x1d\x04\x40\x00\x13\x38\x39\x00\x14\x48\x11\x00"
        "\x33\x82\x48\x05\x13\x00\x32\x1b\x7f\xff\x01\x00\x14\x48\xe7\x00\x24\x82\x48\xa6\x00\x90\x1b\x7f"
        "\xff\xff\xff\xff\xff\xff\xff\xd0\x88\xf0\xc3";
    dynpipe_checkpoint *checkpoint;
    CHECK_OK(dynpipe_checkpoint_from_bytes(stored, sizeof stored - 1, "sums", 1, &checkpoint));
    check_goes_on(sums(), checkpoint);
    dynpipe_checkpoint_free(checkpoint);
}

static void wrong_bytes_and_arguments_get_errors(void) {
    dynpipe_checkpoint *checkpoint = checkpoint_of(of_sums(sums())), *read;
    array bytes;
    CHECK_OK(dynpipe_checkpoint_to_bytes(checkpoint, "sums", 2, keep_bytes, &bytes));
    for (size_t size = 0; size < bytes.count; size++) {
        read = checkpoint;
        CHECK_ERROR(dynpipe_checkpoint_from_bytes(bytes.values, size, "sums", 2, &read),
                    DYNPIPE_ERROR_CHECKPOINT, "damaged");
        CHECK(read == NULL);
    }
    CHECK_ERROR(dynpipe_checkpoint_from_bytes(bytes.values, bytes.count, "other", 2, &read),
                DYNPIPE_ERROR_CHECKPOINT, "version 2 of `sums`");
    CHECK_ERROR(dynpipe_checkpoint_from_bytes(bytes.values, bytes.count, "sums", 1, &read),
                DYNPIPE_ERROR_CHECKPOINT, "version 2 of `sums`");
    CHECK_OK(dynpipe_checkpoint_from_bytes(bytes.values, bytes.count, "sums", 3, &read));
    CHECK_ERROR(refusal(resumed(of_sums(sums()), read, 3)), DYNPIPE_ERROR_CHECKPOINT, "has changed");
    dynpipe_free(start_on(resumed(of_sums(sums()), read, 2), 1));
    dynpipe_checkpoint_free(read);
    free(bytes.values);

    CHECK_ERROR(dynpipe_checkpoint_from_bytes(NULL, 1, "sums", 1, &read), DYNPIPE_ERROR_ARGUMENT, "`bytes`");
    CHECK_ERROR(dynpipe_checkpoint_to_bytes(checkpoint, NULL, 1, keep_bytes, NULL),
                DYNPIPE_ERROR_ARGUMENT, "`program`");
    CHECK_ERROR(dynpipe_checkpoint_to_bytes(checkpoint, "sums", 1, NULL, NULL),
                DYNPIPE_ERROR_ARGUMENT, "`take`");
    CHECK_ERROR(dynpipe_checkpoint_position(checkpoint, &(dynpipe_position){0}),
                DYNPIPE_ERROR_ARGUMENT, "struct_size");
    CHECK_ERROR(refusal(resumed(of_sums(sums()), NULL, 0)), DYNPIPE_ERROR_ARGUMENT, "`checkpoint` is null");
    dynpipe_checkpoint_free(checkpoint);
    dynpipe_checkpoint_free(NULL);
}

static dynpipe_chain *of_windows(dynpipe_windows windows) {
    dynpipe_keyed keyed = by_key("sums", sizeof(window));
    dynpipe_chain *chain = dynpipe_chain_new();
    dynpipe_add_windows(chain, &keyed, &windows);
    return chain;
}

static dynpipe_step copy_to_large(void *state, const void *item, void *result) {
    (void)state;
    memcpy(memset(result, 0, 200), item, sizeof(event));
    return DYNPIPE_NEXT;
}

static void a_restore_that_does_not_fit_is_refused(void) {
    dynpipe_checkpoint *checkpoint = checkpoint_of(of_sums(sums()));
    dynpipe_keyed changed[] = {sums(), sums(), by_key("renamed", sizeof(event))};
    changed[0].state_size = 16;
    changed[1].key_size = 4;
    const char *words[] = {"`sums` was saved with keys of 8 bytes and states of 8, and now has 8 and 16",
                           "now has 4 and 8", "has state for `sums`"};
    for (size_t i = 0; i < COUNT(changed); i++) {
        CHECK_ERROR(refusal(resumed(of_sums(changed[i]), checkpoint, 2)), DYNPIPE_ERROR_CHECKPOINT, words[i]);
    }
    CHECK_ERROR(refusal(resumed(of_sums(sums()), checkpoint, 1)),
                DYNPIPE_ERROR_CHECKPOINT, "only 1 were delivered");
    CHECK_ERROR(refusal(resumed(of_windows(totals(10, 0, 0, false)), checkpoint, 2)),
                DYNPIPE_ERROR_CHECKPOINT, "(sums)");
    check_goes_on(sums(), checkpoint);
    dynpipe_checkpoint_free(checkpoint);

    checkpoint = checkpoint_of(of_windows(totals(10, 0, 0, false)));
    CHECK_ERROR(refusal(resumed(of_windows(totals(20, 0, 0, false)), checkpoint, 0)), DYNPIPE_ERROR_CHECKPOINT,
                "windows of 10");
    CHECK_ERROR(refusal(resumed(of_windows(totals(10, 0, 0, true)), checkpoint, 0)), DYNPIPE_ERROR_CHECKPOINT,
                "it was saved as");
    dynpipe_checkpoint_free(checkpoint);
}

static void a_chain_may_gain_stages(void) {
    dynpipe_checkpoint *checkpoint = checkpoint_of(of_sums(sums()));
    dynpipe_stage map = {.item_size = sizeof(event), .result_size = 200, .map = copy_to_large};
    dynpipe_keyed old = sums(), added = by_key("added", sizeof(event));
    old.item_size = 200;
    dynpipe_chain *chain = dynpipe_chain_new();
    dynpipe_add_keyed(chain, &added, running_sum, NULL);
    dynpipe_add_stage(chain, &map);
    dynpipe_add_keyed(chain, &old, running_sum, NULL);
    event items[] = {{1, 0, 1}, {1, 0, 1}}, expected[] = {{1, 0, 6}, {1, 0, 8}}, found[4];
    array results = ARRAY(found);
    CHECK(run(resumed(chain, checkpoint, 2), ARRAY(items), &results) == DYNPIPE_END);
    CHECK(are_equal(results, ARRAY(expected)));
    dynpipe_checkpoint_free(checkpoint);
}

static dynpipe_chain *with_a_pipe(int64_t *total) {
    dynpipe_stage pipe = {.name = "total", .item_size = sizeof(event), .result_size = sizeof(event),
                          .state = total, .generator.item = running_sum};
    dynpipe_chain *chain = of_sums(sums());
    dynpipe_add_stage(chain, &pipe);
    return chain;
}

static void a_generator_is_never_left_out_of_a_checkpoint(void) {
    int64_t total = 0;
    dynpipe_pipeline *pipeline = start_on(with_a_pipe(&total), 2);
    CHECK_ERROR(dynpipe_send_checkpoint(pipeline, NULL, 0, 0),
                DYNPIPE_ERROR_CHECKPOINT, "`total` has a generator");
    event item = {1, 0, 4};
    size_t count;
    CHECK_OK(dynpipe_send(pipeline, &item, 1, DYNPIPE_FOREVER, NULL));
    CHECK(dynpipe_receive(pipeline, &item, 1, DYNPIPE_FOREVER, &count) == DYNPIPE_OK && item.amount == 4);
    dynpipe_free(pipeline);
    dynpipe_checkpoint *checkpoint = checkpoint_of(of_sums(sums()));
    CHECK_ERROR(refusal(resumed(with_a_pipe(&total), checkpoint, 2)),
                DYNPIPE_ERROR_CHECKPOINT, "has a generator");
    dynpipe_checkpoint_free(checkpoint);
}

static void a_third_checkpoint_waits_for_the_receiver(void) {
    dynpipe_pipeline *pipeline = start_on(of_sums(sums()), 2);
    CHECK_OK(dynpipe_send_checkpoint(pipeline, NULL, 0, 0));
    CHECK_OK(dynpipe_send_checkpoint(pipeline, NULL, 0, 0));
    CHECK(dynpipe_send_checkpoint(pipeline, NULL, 0, 0) == DYNPIPE_WOULD_BLOCK);
    dynpipe_free(pipeline);
}

static void count_warning(void *count, const char *warning) { *(int *)count += strstr(warning, "damaged") != NULL; }

static void a_store_is_locked_and_survives_damage(void) {
    dynpipe_store *store, *second;
    dynpipe_checkpoint *checkpoint = checkpoint_of(of_sums(sums())), *latest;
    CHECK(dynpipe_store_open("damaged", "sums", 1, &store, &latest) == DYNPIPE_OK && latest == NULL);
    CHECK_ERROR(dynpipe_store_open("damaged", "sums", 1, &second, &latest),
                DYNPIPE_ERROR_CHECKPOINT, "is using");
    CHECK(second == NULL && latest == NULL);
    CHECK_ERROR(dynpipe_store_save(store, NULL), DYNPIPE_ERROR_ARGUMENT, "`checkpoint` is null");
    CHECK_OK(dynpipe_store_save(store, checkpoint));
    CHECK_OK(dynpipe_store_save(store, checkpoint));
    int warnings = 0;
    CHECK(dynpipe_store_get_warnings(store, count_warning, &warnings) == DYNPIPE_OK && warnings == 0);
    dynpipe_store_free(store);
    dynpipe_checkpoint_free(checkpoint);

    CHECK_ERROR(dynpipe_store_open("damaged", "other", 1, &store, &latest),
                DYNPIPE_ERROR_CHECKPOINT, "belongs to");
    CHECK(truncate("damaged/checkpoint", 30) == 0);
    CHECK_OK(dynpipe_store_open("damaged", "sums", 1, &store, &latest));
    CHECK(dynpipe_store_get_warnings(store, count_warning, &warnings) == DYNPIPE_OK && warnings == 1);
    check_goes_on(sums(), latest);
    dynpipe_checkpoint_free(latest);
    dynpipe_store_free(store);
}

// A service that is killed

enum { EVENTS = 20000, EVERY = 700 };

static event events[EVENTS];

static dynpipe_step sum_and_wait(void *state, const void *item, dynpipe_context *context) {
    dynpipe_wake_at(context, ((const event *)item)->time + 400);
    return running_sum(state, item, context);
}

static dynpipe_step expire(void *state, dynpipe_mark mark, dynpipe_context *context) {
    (void)mark;
    dynpipe_emit(context, &(event){key_of(context), dynpipe_watermark(context), -*(int64_t *)state});
    return DYNPIPE_DIE;
}

// Sums that expire, and windows of their results.
static dynpipe_chain *service(dynpipe_windows windows, size_t state_size) {
    dynpipe_keyed first = sums(), second = by_key("windows", sizeof(window));
    first.state_size = second.state_size = state_size;
    dynpipe_chain *chain = dynpipe_chain_new();
    dynpipe_add_watermarks(chain, offsetof(event, time), 20);
    dynpipe_add_keyed(chain, &first, sum_and_wait, expire);
    dynpipe_add_windows(chain, &second, &windows);
    return chain;
}

typedef struct {
    dynpipe_pipeline *pipeline;
    uint64_t next;
} feed;

static void *send_events(void *given) {
    for (feed *it = given; it->next < EVENTS; it->next++) {
        CHECK_OK(dynpipe_send(it->pipeline, &events[it->next], 1, DYNPIPE_FOREVER, NULL));
        if (it->next % EVERY == 0) {
            CHECK_OK(dynpipe_send_checkpoint(it->pipeline, NULL, 0, DYNPIPE_FOREVER));
        }
    }
    CHECK_OK(dynpipe_finish(((feed *)given)->pipeline));
    return NULL;
}

// Appends results to the file, and kills its own process once that has `most`.
static void serve(dynpipe_chain *chain, const char *folder, int file, size_t workers, size_t most) {
    dynpipe_store *store;
    dynpipe_checkpoint *checkpoint;
    CHECK_OK(dynpipe_store_open(folder, "service", 1, &store, &checkpoint));
    size_t delivered = (size_t)lseek(file, 0, SEEK_END) / sizeof(window), count;
    feed input = {NULL, 0};
    if (checkpoint != NULL) {
        input.next = position_of(checkpoint).items;
        dynpipe_resume(chain, checkpoint, delivered);
        dynpipe_checkpoint_free(checkpoint);
    } else {
        CHECK(ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0);
        delivered = 0;
    }
    input.pipeline = start_on(chain, workers);
    pthread_t sender;
    CHECK(pthread_create(&sender, NULL, send_events, &input) == 0);
    window results[16];
    dynpipe_mark mark;
    dynpipe_status status;
    while ((status = dynpipe_receive_marked(input.pipeline, results, COUNT(results), DYNPIPE_FOREVER, &count,
                                            &mark, NULL)) == DYNPIPE_OK) {
        CHECK(write(file, results, count * sizeof *results) == (ssize_t)(count * sizeof *results));
        if ((delivered += count) >= most) {
            raise(SIGKILL);
        }
        if (mark == DYNPIPE_MARK_CHECKPOINT) {
            CHECK_OK(dynpipe_take_checkpoint(input.pipeline, &checkpoint));
            CHECK_OK(dynpipe_store_save(store, checkpoint));
            dynpipe_checkpoint_free(checkpoint);
        }
    }
    CHECK(status == DYNPIPE_END && pthread_join(sender, NULL) == 0);
    dynpipe_free(input.pipeline);
    dynpipe_store_free(store);
}

static void check_kills(const char *name, dynpipe_windows windows, size_t state_size) {
    static window expected[8 * EVENTS], found[8 * EVENTS];
    uint64_t seed = 3;
    for (int64_t i = 0; i < EVENTS; i++) {
        events[i] = (event){next_random(&seed) % 300, i + (int64_t)(next_random(&seed) % 24), i};
    }
    array unbroken = ARRAY(expected);
    CHECK(run(service(windows, state_size), ARRAY(events), &unbroken) == DYNPIPE_END && unbroken.count > EVENTS / 2);

    int file = open("results", O_RDWR | O_CREAT | O_TRUNC, 0600);
    for (size_t kill = 0, most = 10; most < unbroken.count; kill++) {
        pid_t child = fork();
        if (child == 0) {
            serve(service(windows, state_size), name, file, 1 + kill % 4, most);
            _exit(EXIT_FAILURE);
        }
        int ending;
        CHECK(waitpid(child, &ending, 0) == child && WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL);
        most += 20 + next_random(&seed) % (unbroken.count / 4);
    }
    serve(service(windows, state_size), name, file, 2, SIZE_MAX);
    ssize_t size = pread(file, found, sizeof found, 0);
    CHECK(close(file) == 0 && are_equal((array){found, sizeof(window), (size_t)size / sizeof(window)}, unbroken));
}

static void a_service_that_is_killed_gives_the_results_of_an_unbroken_run(void) {
    check_kills("tumbling", totals(100, 0, 0, false), 8);
    check_kills("sliding", totals(300, 100, 0, true), 100);
    check_kills("sessions", totals(0, 0, 150, true), 24);
}

int main(void) {
    a_checkpoint_comes_back_from_its_bytes();
    the_first_stored_form_is_still_read();
    wrong_bytes_and_arguments_get_errors();
    a_restore_that_does_not_fit_is_refused();
    a_chain_may_gain_stages();
    a_generator_is_never_left_out_of_a_checkpoint();
    a_third_checkpoint_waits_for_the_receiver();
    a_store_is_locked_and_survives_damage();
    a_service_that_is_killed_gives_the_results_of_an_unbroken_run();
}
