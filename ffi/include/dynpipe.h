// dynpipe: chains of stateful filters that grow and shrink with their data, and graph jobs.
//
// Pointers
// - A pointer is null or valid. A null that is not allowed gets DYNPIPE_ERROR_ARGUMENT.
// - The library copies what it keeps. It owns only the states that it is given with a `free_state`.
// - What a callback is given is valid until the callback returns.
// - A struct that begins with `struct_size` may gain fields. Set that to the struct's sizeof.
//
// Threads
// - Callbacks of stages run on the workers. They must not block, throw or longjmp.
// - A filter or a generator is called by one thread at a time, though not always by the same one.
// - One thread may send to a pipeline while another receives from it. A second sender or receiver at
//   the same moment gets DYNPIPE_ERROR_ARGUMENT.
// - A handle does not survive fork(). The child may make new ones.

#ifndef DYNPIPE_H
#define DYNPIPE_H

// Generated from ffi/src by `make -C ffi header`.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The time of a timer that is not set.
#define DYNPIPE_NEVER 9223372036854775807

// The most bytes in the state of a key or a window.
#define DYNPIPE_MAX_STATE_SIZE 1048576

// As a timeout: waits for as long as it takes. A timeout of 0 does not wait at all.
#define DYNPIPE_FOREVER -1

// An idle worker spins for no longer than it has just worked, and then sleeps.
#define DYNPIPE_WAIT_ADAPTIVE 0

// An idle worker never sleeps: the lowest latency, for a whole core each.
#define DYNPIPE_WAIT_SPIN 1

// An idle worker sleeps at once.
#define DYNPIPE_WAIT_PARK 2

// The most bytes in an item or a result. For more, send a pointer.
#define DYNPIPE_MAX_ITEM_SIZE 256

// The most keys that an item has.
#define DYNPIPE_MAX_KEYS 2

// The version of this interface. It rises when something is added, and nothing is ever taken away.
#define DYNPIPE_INTERFACE_VERSION 2

// A pipeline that has not started, for one thread at a time. It keeps the first error of a call with
// it, which `dynpipe_start_chain` then returns, so only that call needs a check.
typedef struct dynpipe_chain dynpipe_chain;

// The keys, states, timers and watermarks of a whole chain, at one point of its input. It outlasts its
// pipeline, and any threads may use it at once.
typedef struct dynpipe_checkpoint dynpipe_checkpoint;

// A callback's view of the pipe, valid until the callback returns. A call with it that returns an
// error also fails the run, so a callback need not check.
typedef struct dynpipe_context dynpipe_context;

// A running pipeline. One thread may send while another receives, and any thread may cancel it or read
// its statistics.
typedef struct dynpipe_pipeline dynpipe_pipeline;

// Runs graph jobs with the same settings, and lets another thread cancel them.
typedef struct dynpipe_runner dynpipe_runner;

// A folder with the latest two checkpoints of one program. Neither a crash nor a full disk during a
// save costs an earlier one.
typedef struct dynpipe_store dynpipe_store;

// How a call went. Errors are negative, and `dynpipe_message` describes them.
typedef int32_t dynpipe_status;

// Frees a state. It is called once for each, however the run ends.
typedef void (*dynpipe_free_callback)(void *state);

// Writes up to `DYNPIPE_MAX_KEYS` keys of an item, and returns their number. Any thread may call it.
typedef size_t (*dynpipe_keys_callback)(const void *item, uint64_t *keys);

// What a callback wants to happen next.
typedef int32_t dynpipe_step;

// Writes the result for an item, and returns `DYNPIPE_NEXT` or `DYNPIPE_FAIL`. All workers call it
// at once, with the same state.
typedef dynpipe_step (*dynpipe_map_callback)(void *state, const void *item, void *result);

// Takes one item, which goes no further unless it is passed on.
typedef dynpipe_step (*dynpipe_item_callback)(void *state,
                                              const void *item,
                                              struct dynpipe_context *context);

// A point in the stream that stages are told about, whatever keys they watch.
typedef int32_t dynpipe_mark;

// Takes a mark, which moves on by itself.
typedef dynpipe_step (*dynpipe_mark_callback)(void *state,
                                              dynpipe_mark mark,
                                              struct dynpipe_context *context);

// Continues the call that returned `DYNPIPE_MORE`.
typedef dynpipe_step (*dynpipe_resume_callback)(void *state, struct dynpipe_context *context);

// The end of a pipe. It gets the items that pass every filter, and spawns new filters before itself.
typedef struct dynpipe_generator {
  // Required.
  dynpipe_item_callback item;
  // Optional.
  dynpipe_mark_callback mark;
  // Required if a callback returns `DYNPIPE_MORE`.
  dynpipe_resume_callback resume;
} dynpipe_generator;

// Takes an array of items that have no keys, and may change them. It moves those that pass to the
// front, in order, and returns their number. The effect must be that of calling `item` on each.
typedef size_t (*dynpipe_batch_callback)(void *state, void *items, size_t count);

// What the filters of a pipe do. Each gets the state that it was spawned with.
typedef struct dynpipe_filter {
  // Required if the generator spawns.
  dynpipe_item_callback item;
  // Optional, and much faster than a call for each item.
  dynpipe_batch_callback batch;
  // Optional.
  dynpipe_mark_callback mark;
  // Required if a callback returns `DYNPIPE_MORE`.
  dynpipe_resume_callback resume;
  // Optional.
  dynpipe_free_callback free_state;
} dynpipe_filter;

// One stage of a pipeline: a pipe if it has a `generator`, or a parallel map if it has `map`. Its
// results are the items of the next stage. Set what you do not use to zero.
typedef struct dynpipe_stage {
  // Optional: names the stage in errors.
  const char *name;
  // The size of an item. Its type may need an alignment of at most 8.
  size_t item_size;
  // The size of a result.
  size_t result_size;
  // The state of the generator, or of the map.
  void *state;
  // Optional. It is called after the stage's last filter has been freed.
  dynpipe_free_callback free_state;
  // Optional. An item with keys visits only the filters that watch one of them.
  dynpipe_keys_callback keys;
  // Results keep the order of their items.
  dynpipe_map_callback map;
  // Gets `state`.
  struct dynpipe_generator generator;
  // The same for every filter of the pipe.
  struct dynpipe_filter filter;
} dynpipe_stage;

// How to run. A field that is zero has its default, and null stands for all the defaults.
typedef struct dynpipe_settings {
  // From 1 to 512. By default there is one for each core that the thread may use.
  size_t workers;
  // Not zero: pins each worker to a core of the engine's choice.
  uint32_t pin;
  // A `DYNPIPE_WAIT_` constant.
  uint32_t waiting;
  // Pins the workers to these cores in turn. The list is written as for taskset: "0,2-4".
  const char *cores;
  // The most items in a batch: 1,024 by default.
  size_t batch_items;
  // The most batches between two workers: 16 by default.
  size_t ring_slots;
  // Ends the run with `DYNPIPE_ERROR_TIMED_OUT` if it lasts longer. A graph job is many runs, and
  // this limits each; `dynpipe_runner_cancel` ends the whole job.
  uint64_t timeout_ms;
  // Worker threads are named "NAME-0", "NAME-1" and so on.
  const char *thread_name;
  // Not zero: filters never move to another worker.
  uint32_t no_migration;
} dynpipe_settings;

// A stage that has a state for each key, or for each of a key's windows. Set what you do not use to
// zero.
//
// A state is plain bytes, with an alignment of 8. The library moves it, copies it, saves it in
// checkpoints and frees it, so it must not own other memory. All workers run the stage's callbacks at
// once, though never with the same state.
typedef struct dynpipe_keyed {
  // `sizeof(dynpipe_keyed)`.
  size_t struct_size;
  // Required, and not that of another keyed stage. It names the stage in errors and checkpoints.
  const char *name;
  // The size of an item. Its type may need an alignment of at most 8.
  size_t item_size;
  // The size of a result.
  size_t result_size;
  // Where an item has its key.
  size_t key_offset;
  // The size of the key. Keys are compared byte by byte, so padding and the rest of a text's array
  // must be zeros.
  size_t key_size;
  // The size of a state, which may be 0.
  size_t state_size;
  // Optional: each state begins as a copy of this, and otherwise as zeros.
  const void *start;
  // Optional: what the callbacks have in common. It must stay valid until `dynpipe_free` returns.
  void *shared;
} dynpipe_keyed;

// Adds `other` to `state`. `shared` is that of the stage.
typedef void (*dynpipe_fold_callback)(void *state, const void *other, void *shared);

// Takes a window that has closed, which includes `start` and excludes `end`. It may emit.
typedef dynpipe_step (*dynpipe_close_callback)(const void *state,
                                               int64_t start,
                                               int64_t end,
                                               struct dynpipe_context *context);

// Takes an item that is earlier than a watermark before it, and so is in no window. It may emit.
typedef dynpipe_step (*dynpipe_late_callback)(const void *item, struct dynpipe_context *context);

// How a key's items are divided by their time. A window closes when a watermark reaches its end, or
// with the stream. Set what you do not use to zero.
typedef struct dynpipe_windows {
  // `sizeof(dynpipe_windows)`.
  size_t struct_size;
  // Where an item has its time, an `int64_t`.
  size_t time_offset;
  // The length of a window. Either this or `gap` is required.
  uint64_t length;
  // With `length`: the time from one window's start to the next. By default it is the length. If it
  // is longer, the items between two windows are dropped.
  uint64_t step;
  // With `length`: a time at which a window begins.
  int64_t origin;
  // For sessions, which run from a first item to this long after the last. They need `merge`.
  uint64_t gap;
  // Required. It adds an item to a state.
  dynpipe_fold_callback fold;
  // Optional. It adds one state to another, and must be associative and commutative. Merging the
  // stage's `start` must change nothing. With it an item is folded once, on any worker, and without
  // it in order into every window that holds it.
  dynpipe_fold_callback merge;
  // Required.
  dynpipe_close_callback close;
  // Optional. Without it a late item fails the run.
  dynpipe_late_callback late;
} dynpipe_windows;

// Where a checkpoint was taken. The counts go on over all the runs that have resumed from each other.
typedef struct dynpipe_position {
  // `sizeof(dynpipe_position)`, which the program sets.
  size_t struct_size;
  // The items that were sent before it.
  uint64_t items;
  // The watermarks and rounds that were sent before it.
  uint64_t marks;
  // The results that came before it.
  uint64_t results;
  // What was given to `dynpipe_send_checkpoint`. It is valid as long as the checkpoint, and is not
  // aligned.
  const void *note;
  // The size of the note.
  size_t note_size;
} dynpipe_position;

// Takes the bytes of a checkpoint, which are valid during the call.
typedef void (*dynpipe_bytes_callback)(void *state, const void *bytes, size_t size);

// Gets a warning, which is valid during the call.
typedef void (*dynpipe_warning_callback)(void *state, const char *warning);

// An undirected graph, in a file or in arrays. Set what you do not use to zero.
typedef struct dynpipe_graph {
  // A file or a folder, in any format that the command reads. Null if the graph is in arrays.
  const char *path;
  // Optional: the column of each edge's one end, by its name or by its number from 1.
  const char *source_column;
  // The column of the other end. Set both or neither.
  const char *target_column;
  // Optional: the column of the weights, for a forest.
  const char *weight_column;
  // Optional: keeps only the edges that meet a condition, such as "score>=0.9".
  const char *condition;
  // One end of each edge. The arrays are not copied.
  const uint64_t *sources;
  // The other end of each edge.
  const uint64_t *targets;
  // The weight of each edge. A forest needs them.
  const double *weights;
  // The length of the arrays.
  size_t edge_count;
  // Optional. It is called on the caller's thread.
  dynpipe_warning_callback on_warning;
  // For `on_warning`.
  void *warning_state;
  // Optional: the command's reading flags without their dashes, such as "exact-names" or "null=NA", with a
  // null pointer after the last. A refusal names those that help.
  const char *const *settings;
} dynpipe_graph;

// The connected components of a graph.
typedef struct dynpipe_components {
  // How many there are.
  uint64_t count;
  // The vertices in the largest.
  uint64_t largest;
  // The vertices in all.
  uint64_t vertices;
} dynpipe_components;

// A vertex, as the input names it. It is valid during the callback that gets it.
typedef struct dynpipe_vertex {
  // Its name, if `text` is null. In arrays, every name is a number.
  uint64_t number;
  // Its name, with a NUL after it, unless that is a plain number.
  const char *text;
  // The bytes in `text`, without that NUL.
  size_t length;
} dynpipe_vertex;

// Gets a vertex, and the least vertex of its component.
typedef void (*dynpipe_label_callback)(void *state,
                                       const struct dynpipe_vertex *vertex,
                                       const struct dynpipe_vertex *component);

// The triangles of a graph. Loops and repeated edges do not count.
typedef struct dynpipe_triangles {
  // How many there are.
  uint64_t count;
  // The vertices of the graph.
  uint64_t vertices;
  // Its distinct edges.
  uint64_t edges;
  // The share of the paths of two edges that a third edge closes.
  double transitivity;
} dynpipe_triangles;

// Gets a vertex, the triangles that it is in, and its clustering coefficient.
typedef void (*dynpipe_triangles_callback)(void *state,
                                           const struct dynpipe_vertex *vertex,
                                           uint64_t triangles,
                                           double clustering);

// A minimum spanning forest.
typedef struct dynpipe_forest {
  // The sum of its weights.
  double weight;
  // Its edges.
  uint64_t edges;
  // Its vertices, which are all of the graph's.
  uint64_t vertices;
  // Its trees.
  uint64_t components;
} dynpipe_forest;

// Gets an edge of a forest.
typedef void (*dynpipe_edge_callback)(void *state,
                                      const struct dynpipe_vertex *a,
                                      const struct dynpipe_vertex *b,
                                      double weight);

// The cycles of six edges in a bipartite graph.
typedef struct dynpipe_bitriangles {
  // The low 64 bits of their number.
  uint64_t count;
  // The high 64 bits.
  uint64_t count_high;
  // The distinct edges of the graph.
  uint64_t edges;
} dynpipe_bitriangles;

// What a run has done so far.
typedef struct dynpipe_stats {
  // The filters that generators have spawned.
  uint64_t filters_spawned;
  // Those that have not died.
  uint64_t filters_alive;
  // The most that were alive at once.
  uint64_t filters_peak;
  // How often filters moved to another worker.
  uint64_t migrations;
  // The number of workers.
  size_t workers;
  // The time from the start to the last work of a stage.
  double elapsed_seconds;
  // The time that the workers worked, added up.
  double busy_seconds;
} dynpipe_stats;

// The call is complete.
#define DYNPIPE_NEXT 0

// There is more to pass or emit: `resume` is called when there is room, before anything else.
#define DYNPIPE_MORE 1

// The call is complete, and the filter leaves the pipe, or a keyed stage removes the key.
#define DYNPIPE_DIE 2

// Ends the run with an error. `dynpipe_fail` gives it a message.
#define DYNPIPE_FAIL -1

// From `dynpipe_receive_marked`: no mark follows the results.
#define DYNPIPE_MARK_NONE -1

// The stream is complete. Each filter dies once it has answered.
#define DYNPIPE_MARK_END 0

// `dynpipe_end_round` was called here.
#define DYNPIPE_MARK_ROUND 1

// Event time has reached `dynpipe_watermark`. Filters and keys see it only if their timers are due.
#define DYNPIPE_MARK_WATERMARK 2

// From `dynpipe_receive_marked`: `dynpipe_take_checkpoint` has the checkpoint of this point.
#define DYNPIPE_MARK_CHECKPOINT 3

// The call did what it was asked to.
#define DYNPIPE_OK 0

// The stream has ended, and every result has been received.
#define DYNPIPE_END 1

// There was no room, or no result, within the timeout. Call again.
#define DYNPIPE_WOULD_BLOCK 2

// An argument is null or makes no sense, or the call is not allowed here.
#define DYNPIPE_ERROR_ARGUMENT -1

// A callback failed the run.
#define DYNPIPE_ERROR_FAILED -2

// The run or the job was cancelled.
#define DYNPIPE_ERROR_CANCELLED -3

// The run outlasted the `timeout_ms` of its settings.
#define DYNPIPE_ERROR_TIMED_OUT -4

// The run could not start: a bad setting, a core that is not there, or no more threads.
#define DYNPIPE_ERROR_SETUP -5

// The run is over, so nothing more can be sent. `dynpipe_receive` tells why.
#define DYNPIPE_ERROR_CLOSED -6

// A graph cannot be read.
#define DYNPIPE_ERROR_INPUT -7

// The library is older than the header.
#define DYNPIPE_ERROR_VERSION -8

// A bug in dynpipe. Free the handle, and please report the message.
#define DYNPIPE_ERROR_INTERNAL -9

// A checkpoint cannot be taken, saved or read, or does not fit the chain.
#define DYNPIPE_ERROR_CHECKPOINT -10

// A job outgrew its memory, and a temporary file could not be written or read.
#define DYNPIPE_ERROR_TEMP_FILE -11

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Starts a chain of maps and pipes, and sets `*pipeline`, to null on an error. The array is copied.
// The library owns the stages' states from here on, and frees them even on an error.
dynpipe_status dynpipe_start(const struct dynpipe_stage *stages,
                             size_t stage_count,
                             const struct dynpipe_settings *settings,
                             struct dynpipe_pipeline **pipeline);

// Makes a chain without stages, and is never null. Give it to `dynpipe_start_chain`, or else to
// `dynpipe_chain_free`.
struct dynpipe_chain *dynpipe_chain_new(void);

// Adds a map or a pipe. The library owns the stage's state from here on, and frees it even on an error.
dynpipe_status dynpipe_add_stage(struct dynpipe_chain *chain,
                                 const struct dynpipe_stage *stage);

// Adds a stage that calls `item` for each item, with the state of its key. `mark` is optional: it gets
// `DYNPIPE_MARK_WATERMARK` when the key's timer is due, and `DYNPIPE_MARK_END` for each key that is left.
//
// Both can emit, read the watermark, set the timer and fail. `DYNPIPE_DIE` removes the key with its
// state and its timer, and a later item starts afresh.
//
// What items cause comes out in their order. What a watermark or the end causes comes out key by key,
// the oldest key first.
dynpipe_status dynpipe_add_keyed(struct dynpipe_chain *chain,
                                 const struct dynpipe_keyed *keyed,
                                 dynpipe_item_callback item,
                                 dynpipe_mark_callback mark);

// Adds a stage that has a state for each window of each key. Windows that close together come out key
// by key, and for one key in order of time.
dynpipe_status dynpipe_add_windows(struct dynpipe_chain *chain,
                                   const struct dynpipe_keyed *keyed,
                                   const struct dynpipe_windows *windows);

// Adds a stage that passes its items on, with watermarks that stay `lateness` behind the latest time so
// far. An item has its time, an `int64_t`, at `time_offset`.
dynpipe_status dynpipe_add_watermarks(struct dynpipe_chain *chain,
                                      size_t time_offset,
                                      uint64_t lateness);

// Sets the size of each worker's stack, from 256 KiB to 1 GiB. 0 is the default of 8 MiB.
dynpipe_status dynpipe_set_stack_size(struct dynpipe_chain *chain, size_t bytes);

// Has the run go on from a copy of a checkpoint, on any number of workers. Your destination already
// holds `delivered` results over all runs, and the run skips those that would come again. Send the
// input again from the checkpoint's position.
//
// If the checkpoint does not fit the stages, `dynpipe_start_chain` returns `DYNPIPE_ERROR_CHECKPOINT`.
dynpipe_status dynpipe_resume(struct dynpipe_chain *chain,
                              const struct dynpipe_checkpoint *checkpoint,
                              uint64_t delivered);

// Starts a chain, and sets `*pipeline`, to null on an error. It frees the chain in either case.
dynpipe_status dynpipe_start_chain(struct dynpipe_chain *chain,
                                   const struct dynpipe_settings *settings,
                                   struct dynpipe_pipeline **pipeline);

// Frees a chain that has not been given to `dynpipe_start_chain`. Null is ignored.
void dynpipe_chain_free(struct dynpipe_chain *chain);

// Fills `*position`, whose `struct_size` must be set.
dynpipe_status dynpipe_checkpoint_position(const struct dynpipe_checkpoint *checkpoint,
                                           struct dynpipe_position *position);

// Calls `take` once, on this thread, with all the bytes of a checkpoint. It first waits for the workers,
// which save the keys while the run goes on.
//
// Only the same `program` can read the bytes, at this `version` or a later one. Raise the version
// whenever the program's results change.
dynpipe_status dynpipe_checkpoint_to_bytes(const struct dynpipe_checkpoint *checkpoint,
                                           const char *program,
                                           uint32_t version,
                                           dynpipe_bytes_callback take,
                                           void *state);

// Reads what `dynpipe_checkpoint_to_bytes` gave, and sets `*checkpoint`, to null on an error.
dynpipe_status dynpipe_checkpoint_from_bytes(const void *bytes,
                                             size_t size,
                                             const char *program,
                                             uint32_t version,
                                             struct dynpipe_checkpoint **checkpoint);

// Frees a checkpoint. Null is ignored.
void dynpipe_checkpoint_free(struct dynpipe_checkpoint *checkpoint);

// Opens a folder, which is made if need be and is locked until `dynpipe_store_free`. Sets `*store`, and
// `*latest` to the newest whole checkpoint, or to null if there has been none. On an error both are null.
//
// `program` and `version` are as for `dynpipe_checkpoint_to_bytes`.
dynpipe_status dynpipe_store_open(const char *folder,
                                  const char *program,
                                  uint32_t version,
                                  struct dynpipe_store **store,
                                  struct dynpipe_checkpoint **latest);

// If `dynpipe_store_open` found the latest checkpoint damaged, and so gave the one before it, this calls
// `on_warning` with the reason.
dynpipe_status dynpipe_store_get_warnings(const struct dynpipe_store *store,
                                          dynpipe_warning_callback on_warning,
                                          void *state);

// Makes a checkpoint the latest, and returns once it is on the disk. So that results do not wait for
// that, call it on a thread of its own. After an error a later save may succeed.
dynpipe_status dynpipe_store_save(struct dynpipe_store *store,
                                  const struct dynpipe_checkpoint *checkpoint);

// Unlocks the folder, and frees the store. Null is ignored.
void dynpipe_store_free(struct dynpipe_store *store);

// In a filter: hands a copy of an item to the next filter, or to the generator.
dynpipe_status dynpipe_pass(struct dynpipe_context *context, const void *item);

// Sends a copy of a result to the next stage, or to `dynpipe_receive`. No other filter sees it.
dynpipe_status dynpipe_emit(struct dynpipe_context *context, const void *result);

// In a generator: adds a filter at the end of the pipe, which gets every later item. It watches
// `keys`, and its timer is set to `wake_at`, which may be `DYNPIPE_NEVER`. If this succeeds, the
// library owns `state`.
dynpipe_status dynpipe_spawn(struct dynpipe_context *context,
                             void *state,
                             const uint64_t *keys,
                             size_t key_count,
                             int64_t wake_at);

// In a filter: asks for the items that have this key, from the next call on.
dynpipe_status dynpipe_watch(struct dynpipe_context *context, uint64_t key);

// In a filter: stops watching a key.
dynpipe_status dynpipe_unwatch(struct dynpipe_context *context, uint64_t key);

// In a filter, or for a key: sets its one timer. Its `mark` gets the first later watermark that has
// reached `time`.
dynpipe_status dynpipe_wake_at(struct dynpipe_context *context, int64_t time);

// The highest watermark so far. It is INT64_MIN before the first, in a window's callbacks, and if
// `context` is null.
int64_t dynpipe_watermark(const struct dynpipe_context *context);

// In a keyed stage: the key of this call, with an alignment of 8. Elsewhere it is null.
const void *dynpipe_key(const struct dynpipe_context *context);

// In a keyed stage: its `shared`. Elsewhere it is null.
void *dynpipe_shared(const struct dynpipe_context *context);

// Whether a batch's worth has been passed or emitted. More is never refused, but is held in memory, so
// a callback with much to say stops here and returns `DYNPIPE_MORE`. A keyed stage cannot, and is
// never full.
bool dynpipe_is_full(const struct dynpipe_context *context);

// Fails the run with a copy of `message`. Returns `DYNPIPE_FAIL`, for the callback to return.
dynpipe_step dynpipe_fail(struct dynpipe_context *context, const char *message);

// Makes a runner, and sets `*runner`, to null on an error. It runs one job at a time. Each job also
// takes null for a runner with the default settings.
dynpipe_status dynpipe_runner_new(const struct dynpipe_settings *settings,
                                  struct dynpipe_runner **runner);

// Sets how many bytes a count of triangles may hold, and the folder for the rest. Zero and null leave
// them as they are: at first most of the free memory, and the system's folder.
dynpipe_status dynpipe_runner_set_memory(struct dynpipe_runner *runner,
                                         uint64_t bytes,
                                         const char *temp_dir);

// From any thread: makes the running job, and every later one, return `DYNPIPE_ERROR_CANCELLED`.
dynpipe_status dynpipe_runner_cancel(struct dynpipe_runner *runner);

// Frees a runner that no call is using. Null is ignored.
void dynpipe_runner_free(struct dynpipe_runner *runner);

// Finds the connected components, and sets `*found`. Then it calls `each`, unless that is null, for
// every vertex, on this thread.
dynpipe_status dynpipe_find_components(struct dynpipe_runner *runner,
                                       const struct dynpipe_graph *graph,
                                       struct dynpipe_components *found,
                                       dynpipe_label_callback each,
                                       void *state);

// Counts the triangles, and sets `*found`. Then it calls `each`, unless that is null, for every
// vertex, on this thread.
dynpipe_status dynpipe_count_triangles(struct dynpipe_runner *runner,
                                       const struct dynpipe_graph *graph,
                                       struct dynpipe_triangles *found,
                                       dynpipe_triangles_callback each,
                                       void *state);

// Finds a minimum spanning forest, and sets `*found`. Then it calls `each`, unless that is null, for
// every edge of the forest, the lightest first, on this thread.
dynpipe_status dynpipe_find_forest(struct dynpipe_runner *runner,
                                   const struct dynpipe_graph *graph,
                                   struct dynpipe_forest *found,
                                   dynpipe_edge_callback each,
                                   void *state);

// Counts the bitriangles, and sets `*found`. The sources are one side of the graph, and the targets
// the other, even where they have the same names.
dynpipe_status dynpipe_count_bitriangles(struct dynpipe_runner *runner,
                                         const struct dynpipe_graph *graph,
                                         struct dynpipe_bitriangles *found);

// Sends copies of an array of items, and sets `*sent` to how many it took. `DYNPIPE_OK` means all.
// `sent` may be null if the timeout is `DYNPIPE_FOREVER`.
//
// There is no room while results go unread, so a thread that also receives must pass a timeout.
dynpipe_status dynpipe_send(struct dynpipe_pipeline *pipeline,
                            const void *items,
                            size_t count,
                            int64_t timeout_ms,
                            size_t *sent);

// Says that event time, in a unit of your choice, has reached `time`, which fires the timers that
// are due and closes windows. It waits for room as `dynpipe_send` does. With a timeout it also finds
// none while `dynpipe_send_checkpoint` has none.
dynpipe_status dynpipe_send_watermark(struct dynpipe_pipeline *pipeline,
                                      int64_t time,
                                      int64_t timeout_ms);

// Sends `DYNPIPE_MARK_ROUND` to every filter and generator. It waits for room as
// `dynpipe_send_watermark` does.
dynpipe_status dynpipe_end_round(struct dynpipe_pipeline *pipeline, int64_t timeout_ms);

// Asks for a checkpoint at this point of the input, which reaches the receiver after the results before
// it. It keeps a copy of `note`, which may be empty, or may say how to find this point again. A chain
// that has a generator gets `DYNPIPE_ERROR_CHECKPOINT`, and runs on.
//
// It waits for room as `dynpipe_send` does. There is none while two earlier checkpoints have yet to be
// completed or received.
dynpipe_status dynpipe_send_checkpoint(struct dynpipe_pipeline *pipeline,
                                       const void *note,
                                       size_t note_size,
                                       int64_t timeout_ms);

// Ends the stream: every filter and generator gets `DYNPIPE_MARK_END`. It never waits.
dynpipe_status dynpipe_finish(struct dynpipe_pipeline *pipeline);

// Waits for a result, writes it and up to `capacity - 1` more that are ready, and sets `*count`.
//
// After the last result it returns `DYNPIPE_END`, or the run's error, on every call.
dynpipe_status dynpipe_receive(struct dynpipe_pipeline *pipeline,
                               void *results,
                               size_t capacity,
                               int64_t timeout_ms,
                               size_t *count);

// Like `dynpipe_receive`, but also returns for a mark, which that skips. It sets `*mark` to the one that
// follows the `*count` results, of which there may be none, or to `DYNPIPE_MARK_NONE`.
//
// For `DYNPIPE_MARK_WATERMARK` it also sets `*watermark`, unless that is null. The end of the stream is
// `DYNPIPE_END`, and not a mark.
dynpipe_status dynpipe_receive_marked(struct dynpipe_pipeline *pipeline,
                                      void *results,
                                      size_t capacity,
                                      int64_t timeout_ms,
                                      size_t *count,
                                      dynpipe_mark *mark,
                                      int64_t *watermark);

// On the thread that receives: sets `*checkpoint` to the latest that it has read past, or to null if
// there is none that has not been taken. Free it with `dynpipe_checkpoint_free`.
dynpipe_status dynpipe_take_checkpoint(struct dynpipe_pipeline *pipeline,
                                       struct dynpipe_checkpoint **checkpoint);

// Stops the run. Calls that wait return, and `dynpipe_receive` ends in `DYNPIPE_ERROR_CANCELLED`.
dynpipe_status dynpipe_cancel(struct dynpipe_pipeline *pipeline);

// Sets `*stats`, during the run or after it.
dynpipe_status dynpipe_get_stats(const struct dynpipe_pipeline *pipeline,
                                 struct dynpipe_stats *stats);

// Calls `on_warning`, on this thread, for each thing so far that looks like a mistake in the program,
// such as two workers that are pinned to one core.
dynpipe_status dynpipe_get_warnings(const struct dynpipe_pipeline *pipeline,
                                    dynpipe_warning_callback on_warning,
                                    void *state);

// Stops the run if it is not over, waits until every state has been freed, and frees the pipeline.
// No other call with it may be running, so a callback must not call this. Null is ignored.
void dynpipe_free(struct dynpipe_pipeline *pipeline);

// Describes the last error that a call on this thread returned, in UTF-8. It is never null, and is
// valid until the thread's next call of dynpipe.
const char *dynpipe_message(void);

// The library's version, such as "0.1.0".
const char *dynpipe_version(void);

// Checks that the library has all that the header declares. Pass `DYNPIPE_INTERFACE_VERSION`.
dynpipe_status dynpipe_check_version(uint32_t interface_version);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DYNPIPE_H */
