// Running sums of a million keys through the C interface. sums.rs is the same in Rust.
//
// Prints the seconds that the pipeline took, and the total of its results. `bench/commands.sh c` runs both.

#include <dynpipe.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PAIRS = 10000000, KEYS = 1000000, CHUNK = 4096 };

typedef struct {
    uint64_t key, amount;
} pair;

static pair pairs[PAIRS];

static dynpipe_step add(void *state, const void *item, dynpipe_context *context) {
    *(uint64_t *)state += ((const pair *)item)->amount;
    dynpipe_emit(context, state);
    return DYNPIPE_NEXT;
}

static void *send_pairs(void *pipeline) {
    dynpipe_send(pipeline, pairs, PAIRS, DYNPIPE_FOREVER, NULL);
    dynpipe_finish(pipeline);
    return NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    uint64_t random = 1;
    for (size_t i = 0; i < PAIRS; i++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        pairs[i] = (pair){(random >> 32) % KEYS, (random >> 16) % 1000};
    }
    const double began = now();
    dynpipe_keyed sums = {
        .struct_size = sizeof sums,
        .name = "sums",
        .item_size = sizeof(pair),
        .result_size = sizeof(uint64_t),
        .key_offset = offsetof(pair, key),
        .key_size = sizeof(uint64_t),
        .state_size = sizeof(uint64_t),
    };
    dynpipe_chain *chain = dynpipe_chain_new();
    dynpipe_add_keyed(chain, &sums, add, NULL);
    dynpipe_settings settings = {.workers = argc > 1 ? strtoul(argv[1], NULL, 10) : 0};
    dynpipe_pipeline *pipeline;
    pthread_t sender;
    if (dynpipe_start_chain(chain, &settings, &pipeline) != DYNPIPE_OK ||
        pthread_create(&sender, NULL, send_pairs, pipeline) != 0) {
        fprintf(stderr, "sums: cannot start: %s\n", dynpipe_message());
        return EXIT_FAILURE;
    }
    uint64_t results[CHUNK], total = 0;
    size_t count;
    dynpipe_status status;
    while ((status = dynpipe_receive(pipeline, results, CHUNK, DYNPIPE_FOREVER, &count)) == DYNPIPE_OK) {
        for (size_t i = 0; i < count; i++) {
            total += results[i];
        }
    }
    pthread_join(sender, NULL);
    dynpipe_free(pipeline);
    printf("%.4f %" PRIu64 "\n", now() - began, total);
    return status == DYNPIPE_END ? EXIT_SUCCESS : EXIT_FAILURE;
}
