// Logs how long each MPI rank computes in each step, for `dicemill imbalance`. The heavy part of the
// work moves to the next rank at every step, so the ranks' totals look even.
//   mpicc -O2 moving_load.c -o moving_load -lm && mpirun -n 2 ./moving_load
//   cat timings-*.csv | dicemill imbalance -
#include <math.h>
#include <mpi.h>
#include <stdio.h>

static double compute(long terms) {
  double sum = 0;
  for (long i = 1; i <= terms; ++i) sum += sin((double)i) / (double)i;
  return sum;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  // A file for each rank: lines that several write to one stream can run into each other.
  char name[32];
  snprintf(name, sizeof name, "timings-%d.csv", rank);
  FILE *timings = fopen(name, "w");
  if (timings == NULL) {
    perror(name);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  fprintf(timings, "step,rank,seconds\n");

  double waited = 0;
  for (int step = 0; step < 8; ++step) {
    const double start = MPI_Wtime();
    double sum = compute(step % ranks == rank ? 6000000 : 2000000);
    const double end = MPI_Wtime();  // before the call that waits for the other ranks
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    waited += MPI_Wtime() - end;
    fprintf(timings, "%d,%d,%.9f\n", step, rank, end - start);
  }

  // To compare with the imbalance, which is worked out from the computing times alone.
  MPI_Allreduce(MPI_IN_PLACE, &waited, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("a rank waited %.4f s on average\n", waited / ranks);

  const int failed = fclose(timings) != 0;
  if (failed) perror(name);
  MPI_Finalize();
  return failed;
}
