// A master and its workers as one writes them with MPI: rank 0 sends a task in each message, and
// the next one to whoever answers. It is C so that nothing needs MPI's headers where they are not.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

enum { task_tag, stop_tag, most_round_trips = 1 << 22 };

static const double warm_up_seconds = 0.3;
static const double measured_seconds = 1.5;
/// Tasks that a worker holds at once, so that it does not wait for the master.
static const int noop_window = 1024;
static const int spin_window = 8;

typedef struct {
  int workers;
  int64_t submitted;
  int64_t answered;
  /// The sum of the numbers of the tasks that are under way.
  int64_t owed;
} Master;

static void work(void) {
  for (;;) {
    int64_t task[2];  // its number, and the nanoseconds to spin
    MPI_Status status;
    MPI_Recv(task, 2, MPI_INT64_T, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    if (status.MPI_TAG == stop_tag) return;
    spin_for(task[1]);
    MPI_Send(task, 1, MPI_INT64_T, 0, task_tag, MPI_COMM_WORLD);
  }
}

static void submit(Master* master, int worker, int64_t spin_nanoseconds) {
  const int64_t task[2] = {++master->submitted, spin_nanoseconds};
  master->owed += task[0];
  MPI_Send(task, 2, MPI_INT64_T, worker, task_tag, MPI_COMM_WORLD);
}

/// Returns the worker that answered.
static int collect(Master* master) {
  int64_t number;
  MPI_Status status;
  MPI_Recv(&number, 1, MPI_INT64_T, MPI_ANY_SOURCE, task_tag, MPI_COMM_WORLD, &status);
  master->owed -= number;
  ++master->answered;
  return status.MPI_SOURCE;
}

/// Tasks per second, from the first one's start to the last one's answer.
static double stream(Master* master, int64_t spin_nanoseconds, int window, double seconds) {
  const double start = MPI_Wtime();
  const int64_t first = master->submitted;
  for (int i = 0; i < window * master->workers; ++i) {
    submit(master, 1 + i % master->workers, spin_nanoseconds);
  }
  while (MPI_Wtime() - start < seconds) submit(master, collect(master), spin_nanoseconds);
  while (master->answered < master->submitted) collect(master);
  return (master->submitted - first) / (MPI_Wtime() - start);
}

static double rate(Master* master, int64_t spin_nanoseconds, int window) {
  stream(master, spin_nanoseconds, window, warm_up_seconds);
  return stream(master, spin_nanoseconds, window, measured_seconds);
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median_round_trip(Master* master, double seconds) {
  static double times[most_round_trips];
  int count = 0;
  for (const double start = MPI_Wtime(); MPI_Wtime() - start < seconds && count < most_round_trips;
       ++count) {
    const double before = MPI_Wtime();
    submit(master, 1 + count % master->workers, 0);
    collect(master);
    times[count] = MPI_Wtime() - before;
  }
  qsort(times, count, sizeof *times, ascending);
  return times[count / 2];
}

/// Returns the exit status.
static int measure(Master* master, const char* name) {
  if (master->workers > 0 && strcmp(name, "noop") == 0) {
    printf("{\"tasks_per_second\": %.0f}\n", rate(master, 0, noop_window));
  } else if (master->workers > 0 && strcmp(name, "spin") == 0) {
    printf("{\"efficiency\": %.4f}\n", rate(master, 1000000, spin_window) * 1e-3 / master->workers);
  } else if (master->workers > 0 && strcmp(name, "roundtrip") == 0) {
    median_round_trip(master, warm_up_seconds);
    printf("{\"microseconds\": %.2f}\n", median_round_trip(master, measured_seconds) * 1e6);
  } else {
    fputs("usage: mpirun -np 3 bench_mpi noop | roundtrip | spin\n", stderr);
    return 2;
  }
  if (master->owed == 0) return 0;
  fputs("the answers do not match the tasks\n", stderr);
  return 2;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size, status = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0) {
    Master master = {.workers = size - 1};
    status = measure(&master, argc == 2 ? argv[1] : "");
    for (int worker = 1; worker < size; ++worker) {
      MPI_Send(NULL, 0, MPI_INT64_T, worker, stop_tag, MPI_COMM_WORLD);
    }
  } else {
    work();
  }
  MPI_Finalize();
  return status;
}
