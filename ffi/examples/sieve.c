// The sieve of Eratosthenes: each prime becomes a filter that drops its multiples.
//
//   cc -O2 sieve.c $(pkg-config --cflags --libs dynpipe) -pthread -o sieve && ./sieve 1000000

#include <dynpipe.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHUNK = 4096 };

static uint32_t limit = 200000;

// A filter's state is only its prime, which fits in the pointer itself.
static uint32_t prime_of(void *state) { return (uint32_t)(uintptr_t)state; }

static dynpipe_step drop_multiple(void *state, const void *item, dynpipe_context *context) {
    if (*(const uint32_t *)item % prime_of(state) != 0) {
        dynpipe_pass(context, item);
    }
    return DYNPIPE_NEXT;
}

static size_t drop_multiples(void *state, void *items, size_t count) {
    uint32_t *numbers = items;
    size_t passed = 0;
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] % prime_of(state) != 0) {
            numbers[passed++] = numbers[i];
        }
    }
    return passed;
}

static dynpipe_step found_prime(void *state, const void *item, dynpipe_context *context) {
    (void)state;
    uint32_t prime = *(const uint32_t *)item;
    // A larger prime would drop nothing that a smaller one has not.
    if (prime <= limit / prime) {
        dynpipe_spawn(context, (void *)(uintptr_t)prime, NULL, 0, DYNPIPE_NEVER);
    }
    dynpipe_emit(context, &prime);
    return DYNPIPE_NEXT;
}

static void *send_numbers(void *pipeline) {
    uint32_t numbers[CHUNK];
    for (uint64_t next = 2; next <= limit;) {
        size_t count = 0;
        while (count < CHUNK && next <= limit) {
            numbers[count++] = (uint32_t)next++;
        }
        if (dynpipe_send(pipeline, numbers, count, DYNPIPE_FOREVER, NULL) != DYNPIPE_OK) {
            break;  // The receiver learns why.
        }
    }
    dynpipe_finish(pipeline);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        limit = (uint32_t)strtoul(argv[1], NULL, 10);
    }
    dynpipe_stage sieve = {
        .item_size = sizeof(uint32_t),
        .result_size = sizeof(uint32_t),
        .generator = {.item = found_prime},
        .filter = {.item = drop_multiple, .batch = drop_multiples},
    };
    dynpipe_pipeline *pipeline;
    if (dynpipe_check_version(DYNPIPE_INTERFACE_VERSION) != DYNPIPE_OK ||
        dynpipe_start(&sieve, 1, NULL, &pipeline) != DYNPIPE_OK) {
        fprintf(stderr, "sieve: %s\n", dynpipe_message());
        return EXIT_FAILURE;
    }
    pthread_t sender;
    if (pthread_create(&sender, NULL, send_numbers, pipeline) != 0) {
        fprintf(stderr, "sieve: cannot start a thread\n");
        dynpipe_free(pipeline);
        return EXIT_FAILURE;
    }

    uint32_t primes[CHUNK];
    size_t count;
    size_t total = 0;
    dynpipe_status status;
    do {
        status = dynpipe_receive(pipeline, primes, CHUNK, DYNPIPE_FOREVER, &count);
        total += count;
    } while (status == DYNPIPE_OK);

    dynpipe_stats stats;
    if (status == DYNPIPE_END && dynpipe_get_stats(pipeline, &stats) == DYNPIPE_OK) {
        printf("%zu primes up to %" PRIu32 ", found by %" PRIu64 " filters\n", total, limit,
               stats.filters_spawned);
    } else {
        fprintf(stderr, "sieve: %s\n", dynpipe_message());
    }
    pthread_join(sender, NULL);
    dynpipe_free(pipeline);
    return status == DYNPIPE_END ? EXIT_SUCCESS : EXIT_FAILURE;
}
