// A master and its workers as one writes them with MPI: rank 0 sends an array of tasks in each
// message, and the next array to whoever answers. The cases are those of workload.hpp. It is C so
// that nothing needs MPI's headers where they are not installed.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

enum { largest_batch = 16384, most_batches = 2048, most_tasks = 65536, most_round_trips = 1 << 20 };
/// The tag of a batch and of its answers is the batch's slot. This tag is no slot's.
enum { stop_tag = most_batches };

static const double warm_up_seconds = 0.1;

typedef struct {
  int64_t number;
  int64_t spin_nanoseconds;
} Task;

/// A stream of equal tasks, with a fixed number of batches under way.
typedef struct {
  int batch_size;
  int batches;
  int64_t spin_nanoseconds;
} Stream;

/// Each batch under way has a slot: a part of `tasks`, a request, and a worker.
typedef struct {
  int workers;
  Task tasks[most_tasks];
  MPI_Request requests[most_batches];
  int64_t submitted;
  int64_t answered;
  /// The sum of the numbers of the tasks that are under way.
  int64_t owed;
} Master;

static int64_t answers[largest_batch];

static void work(void) {
  static Task tasks[largest_batch];
  for (;;) {
    MPI_Status status;
    MPI_Recv(tasks, 2 * largest_batch, MPI_INT64_T, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    if (status.MPI_TAG == stop_tag) return;
    int words;
    MPI_Get_count(&status, MPI_INT64_T, &words);
    for (int i = 0; i < words / 2; ++i) {
      spin_for(tasks[i].spin_nanoseconds);
      answers[i] = tasks[i].number;
    }
    MPI_Send(answers, words / 2, MPI_INT64_T, 0, status.MPI_TAG, MPI_COMM_WORLD);
  }
}

/// A blocking send of a large batch would deadlock with a worker that is sending its answers.
static void submit(Master* master, Stream stream, int slot) {
  Task* tasks = master->tasks + (size_t)slot * stream.batch_size;
  for (int i = 0; i < stream.batch_size; ++i) {
    tasks[i] = (Task){++master->submitted, stream.spin_nanoseconds};
    master->owed += tasks[i].number;
  }
  MPI_Isend(tasks, 2 * stream.batch_size, MPI_INT64_T, 1 + slot % master->workers, slot,
            MPI_COMM_WORLD, &master->requests[slot]);
}

/// Takes the answers to one batch, and returns its slot, which is now free.
static int collect(Master* master, Stream stream) {
  MPI_Status status;
  MPI_Recv(answers, stream.batch_size, MPI_INT64_T, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
           &status);
  MPI_Wait(&master->requests[status.MPI_TAG], MPI_STATUS_IGNORE);
  for (int i = 0; i < stream.batch_size; ++i) master->owed -= answers[i];
  master->answered += stream.batch_size;
  return status.MPI_TAG;
}

/// Returns the tasks per second, from the first submission to the last answer.
static double run_for(Master* master, Stream stream, double seconds) {
  const double start = MPI_Wtime();
  const int64_t first = master->submitted;
  for (int slot = 0; slot < stream.batches; ++slot) submit(master, stream, slot);
  while (MPI_Wtime() - start < seconds) submit(master, stream, collect(master, stream));
  while (master->answered < master->submitted) collect(master, stream);
  return (double)(master->submitted - first) / (MPI_Wtime() - start);
}

static double tasks_per_second(Master* master, Stream stream, double seconds) {
  run_for(master, stream, warm_up_seconds);
  return run_for(master, stream, seconds);
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median_round_trip(Master* master, double seconds) {
  static double times[most_round_trips];
  const Stream one = {1, 1, 0};
  int count = 0;
  for (const double start = MPI_Wtime(); MPI_Wtime() - start < seconds && count < most_round_trips;
       ++count) {
    const double before = MPI_Wtime();
    submit(master, one, count % master->workers);
    collect(master, one);
    times[count] = MPI_Wtime() - before;
  }
  qsort(times, count, sizeof *times, ascending);
  return times[count / 2];
}

/// Prints the figures as a JSON object. Returns what went wrong, or NULL.
static const char* measure(Master* master) {
  if (master->workers == 0) return "usage: mpirun -np 3 bench_mpi";
  median_round_trip(master, warm_up_seconds);
  printf("{\"microseconds\": %.2f", median_round_trip(master, 0.3) * 1e6);
  const Stream noops[] = {{1, 2048, 0}, {256, 256, 0}, {2048, 32, 0}, {16384, 4, 0}};
  for (size_t i = 0; i < sizeof noops / sizeof *noops; ++i) {
    printf(", \"batches_of_%d\": %.0f", noops[i].batch_size,
           tasks_per_second(master, noops[i], 0.3));
  }
  const double spins = tasks_per_second(master, (Stream){16, 16, 1000000}, 0.7);
  printf(", \"efficiency\": %.4f}\n", spins * 1e-3 / master->workers);
  return master->owed == 0 ? NULL : "the answers do not match the tasks";
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* failure = NULL;
  if (rank == 0) {
    static Master master;
    master.workers = size - 1;
    failure = measure(&master);
    for (int worker = 1; worker < size; ++worker) {
      MPI_Send(NULL, 0, MPI_INT64_T, worker, stop_tag, MPI_COMM_WORLD);
    }
  } else {
    work();
  }
  MPI_Finalize();
  if (failure == NULL) return 0;
  fprintf(stderr, "%s\n", failure);
  return 2;
}
