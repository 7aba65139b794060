// The graph jobs, through the header. It writes a file in the working directory.

#define _GNU_SOURCE

#include <sched.h>

#include "check.h"

// A triangle with a tail, and an edge apart from it.
static const uint64_t sources[] = {1, 2, 3, 3, UINT64_MAX};
static const uint64_t targets[] = {2, 3, 1, 4, 9};
static const double weights[] = {1.5, 2, 3, -1, 10};
static const dynpipe_graph arrays = {
    .sources = sources, .targets = targets, .weights = weights, .edge_count = 5};

enum { TEXT_SIZE = 1024 };

static void append(void *text, const char *more) {
    size_t length = strlen(text);
    snprintf((char *)text + length, TEXT_SIZE - length, "%s ", more);
}

static void append_vertex(void *text, const dynpipe_vertex *vertex) {
    char number[24];
    snprintf(number, sizeof number, "%llu", (unsigned long long)vertex->number);
    CHECK(vertex->text == NULL || strlen(vertex->text) == vertex->length);
    append(text, vertex->text ? vertex->text : number);
}

static void append_label(void *text, const dynpipe_vertex *vertex, const dynpipe_vertex *label) {
    append_vertex(text, vertex);
    append_vertex(text, label);
}

static void append_edge(void *text, const dynpipe_vertex *a, const dynpipe_vertex *b, double weight) {
    CHECK(weight != 3);
    append_label(text, a, b);
}

static void append_closed(void *text, const dynpipe_vertex *vertex, uint64_t triangles,
                          double clustering) {
    if (triangles == 1 && clustering == 1) {
        append_vertex(text, vertex);
    }
}

static void jobs_read_arrays(void) {
    char labels[TEXT_SIZE] = "", closed[TEXT_SIZE] = "", edges[TEXT_SIZE] = "";
    dynpipe_components components;
    CHECK_OK(dynpipe_find_components(NULL, &arrays, &components, append_label, labels));
    CHECK(components.count == 2 && components.largest == 4 && components.vertices == 6);
    CHECK(strcmp(labels, "1 1 2 1 3 1 4 1 9 9 18446744073709551615 9 ") == 0);

    dynpipe_triangles triangles;
    CHECK_OK(dynpipe_count_triangles(NULL, &arrays, &triangles, append_closed, closed));
    CHECK(triangles.count == 1 && triangles.edges == 5 && triangles.transitivity == 0.6);
    CHECK(strcmp(closed, "1 2 ") == 0);

    dynpipe_forest forest;
    CHECK_OK(dynpipe_find_forest(NULL, &arrays, &forest, append_edge, edges));
    CHECK(forest.weight == 12.5 && forest.edges == 4 && forest.components == 2);
    CHECK(strcmp(edges, "3 4 1 2 2 3 9 18446744073709551615 ") == 0);

    const uint64_t left[] = {0, 0, 0, 1, 1, 1, 2, 2, 2}, right[] = {0, 1, 2, 0, 1, 2, 0, 1, 2};
    dynpipe_graph complete = {.sources = left, .targets = right, .edge_count = 9};
    dynpipe_bitriangles bitriangles;
    CHECK_OK(dynpipe_count_bitriangles(NULL, &complete, &bitriangles));
    CHECK(bitriangles.count == 6 && bitriangles.count_high == 0 && bitriangles.edges == 9);

    CHECK_OK(dynpipe_find_components(NULL, &(dynpipe_graph){0}, &components, NULL, NULL));
    CHECK(components.count == 0);
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void jobs_read_files(void) {
    char labels[TEXT_SIZE] = "", warnings[TEXT_SIZE] = "";
    write_file("graph.csv", "score,a,b\n0.95,Oslo,Bergen\n0.5,Oslo,Bodø\n");
    dynpipe_graph graph = {
        .path = "graph.csv", .source_column = "a", .target_column = "3", .condition = "score>=0.9"};
    dynpipe_components found;
    CHECK_OK(dynpipe_find_components(NULL, &graph, &found, append_label, labels));
    CHECK(strcmp(labels, "Bergen Bergen Bodø Bodø Oslo Bergen ") == 0);

    graph.target_column = "c";
    CHECK_ERROR(dynpipe_find_components(NULL, &graph, &found, NULL, NULL), DYNPIPE_ERROR_INPUT,
                "graph.csv");

    write_file("graph.csv", "source,target\nal,NA\nbo,NA\n");
    graph = (dynpipe_graph){.path = "graph.csv", .on_warning = append, .warning_state = warnings};
    CHECK_ERROR(dynpipe_find_components(NULL, &graph, &found, NULL, NULL), DYNPIPE_ERROR_INPUT,
                "the setting \"null=NA\"");
    graph.settings = (const char *const[]){"null=NA", NULL};
    CHECK_OK(dynpipe_find_components(NULL, &graph, &found, NULL, NULL));
    CHECK(found.count == 2 && strstr(warnings, "missing end") != NULL);
    CHECK(remove("graph.csv") == 0);
}

static void wrong_graphs_get_errors(void) {
    const dynpipe_status wrong = DYNPIPE_ERROR_ARGUMENT;
    const struct {
        dynpipe_graph graph;
        dynpipe_status status;
        const char *words;
    } cases[] = {
        {{.path = "absent.txt"}, DYNPIPE_ERROR_INPUT, "absent.txt"},
        {{.path = "absent.txt", .sources = sources}, wrong, "either"},
        {{.sources = sources, .edge_count = 1}, wrong, "`targets` is null"},
        {{.sources = sources, .targets = targets, .edge_count = 1}, wrong, "`weights` is null"},
        {{.source_column = "a"}, wrong, "both"},
        {{.settings = (const char *const[]){"exact", NULL}}, wrong, "`settings`"},
        {{.condition = "score"}, wrong, "`condition`"},
    };
    dynpipe_forest found;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK_ERROR(dynpipe_find_forest(NULL, &cases[i].graph, &found, NULL, NULL), cases[i].status,
                    cases[i].words);
    }
    CHECK_ERROR(dynpipe_find_forest(NULL, NULL, &found, NULL, NULL), wrong, "`graph` is null");
    CHECK_ERROR(dynpipe_find_forest(NULL, &arrays, NULL, NULL, NULL), wrong, "`found` is null");
}

static void triangles_beyond_their_memory_go_to_disk(void) {
    enum { VERTICES = 100, EDGES = VERTICES * (VERTICES - 1) / 2 };
    static uint64_t from[EDGES], to[EDGES];
    size_t count = 0;
    for (uint64_t a = 0; a < VERTICES; a++) {
        for (uint64_t b = 0; b < a; b++, count++) {
            from[count] = a;
            to[count] = b;
        }
    }
    const dynpipe_graph clique = {.sources = from, .targets = to, .edge_count = count};
    dynpipe_runner *runner;
    dynpipe_triangles found;
    CHECK_OK(dynpipe_runner_new(NULL, &runner));
    CHECK_OK(dynpipe_runner_set_memory(runner, 10000, NULL));
    CHECK_OK(dynpipe_count_triangles(runner, &clique, &found, NULL, NULL));
    CHECK(found.count == EDGES * (VERTICES - 2) / 3);
    CHECK_OK(dynpipe_runner_set_memory(runner, 0, "absent"));
    CHECK(dynpipe_count_triangles(runner, &clique, &found, NULL, NULL) == DYNPIPE_ERROR_TEMP_FILE);
    dynpipe_runner_free(runner);
}

static void a_runner_works_until_it_is_cancelled(void) {
    dynpipe_runner *runner;
    dynpipe_triangles found;
    CHECK(dynpipe_runner_new(NULL, NULL) == DYNPIPE_ERROR_ARGUMENT);
    CHECK(dynpipe_runner_cancel(NULL) == DYNPIPE_ERROR_ARGUMENT);
    CHECK_OK(dynpipe_runner_new(&(dynpipe_settings){.workers = 3}, &runner));
    for (int again = 0; again < 2; again++) {
        CHECK_OK(dynpipe_count_triangles(runner, &arrays, &found, NULL, NULL));
        CHECK(found.count == 1);
    }
    CHECK_OK(dynpipe_runner_cancel(runner));
    CHECK(dynpipe_count_triangles(runner, &arrays, &found, NULL, NULL) == DYNPIPE_ERROR_CANCELLED);
    dynpipe_runner_free(runner);
    dynpipe_runner_free(NULL);
}

static void workers_that_share_a_core_are_reported(void) {
    char core[16];
    sprintf(core, "%d", sched_getcpu());
    for (size_t workers = 1; workers <= 2; workers++) {
        char warnings[TEXT_SIZE] = "";
        dynpipe_graph graph = arrays;
        graph.on_warning = append;
        graph.warning_state = warnings;
        dynpipe_runner *runner;
        dynpipe_triangles found;
        CHECK_OK(dynpipe_runner_new(&(dynpipe_settings){.workers = workers, .cores = core}, &runner));
        CHECK_OK(dynpipe_count_triangles(runner, &arrays, &found, NULL, NULL));
        CHECK_OK(dynpipe_count_triangles(runner, &graph, &found, NULL, NULL));
        CHECK(workers == 1 ? warnings[0] == 0 : strstr(warnings, "pinned to one core") != NULL);
        dynpipe_runner_free(runner);
    }
}

int main(void) {
    jobs_read_arrays();
    jobs_read_files();
    wrong_graphs_get_errors();
    triangles_beyond_their_memory_go_to_disk();
    a_runner_works_until_it_is_cancelled();
    workers_that_share_a_core_are_reported();
}
