// A server for tests. With an argument it serves points, and does wrong in the way that this names;
// without one it serves tasks, and does as each says.
#include <dicemill/serve.h>
#include <math.h>

static void hang(void) {
  for (;;) pause();
}

static void serve_tasks(void) {
  dicemill_task task = {0};
  while (dicemill_next_task(&task)) {
    char text[1000] = "";
    memcpy(text, task.bytes, task.size < 999 ? (size_t)task.size : 999);
    if (strcmp(text, "hang") == 0) hang();
    if (strncmp(text, "fail", 4) == 0) exit(fputs("told to fail\n", stderr) < 0 ? 1 : 3);
    if (strcmp(text, "pid") == 0) {
      dicemill_answer(&task, text, (size_t)sprintf(text, "%d", (int)getpid()));
    } else if (strcmp(text, "large") == 0) {
      static char large[9 << 20];
      dicemill_answer(&task, large, sizeof large);
    } else {
      dicemill_answer(&task, task.bytes, (size_t)task.size);
    }
  }
}

int main(int argc, char** argv) {
  if (argc == 1) {
    serve_tasks();
    return 0;
  }
  const char* flaw = argv[1];
  dicemill_points batch = {0};
  while (dicemill_next_points(&batch)) {
    puts("what it prints does no harm");
    fflush(stdout);
    fputs("its last words\n", stderr);
    if (strcmp(flaw, "batch") == 0 && batch.count > 1) _exit(4);
    if (strcmp(flaw, "slow") == 0 && batch.count > 16) hang();
    if (strcmp(flaw, "twice") == 0) dicemill_answer(&batch.stream, batch.out, 8 * batch.count);
    if (strcmp(flaw, "short") == 0) batch.count--;
    for (int64_t i = 0; i < batch.count; i++) {
      const double* x = batch.x + i * batch.axes;
      batch.out[i] = x[0] / (1 + x[1] * x[1]) * x[2] * batch.parameters[0];
      if (strcmp(flaw, "seeds") == 0) batch.out[i] = (double)batch.seeds[i];
      if (strcmp(flaw, "fragile") == 0 && x[2] < 0.5) abort();
      if (strcmp(flaw, "fragile") == 0 && x[2] > 10.5) batch.out[i] = NAN;
      if (x[0] < 1.9) continue;
      if (strcmp(flaw, "nan") == 0) batch.out[i] = NAN;
      if (strcmp(flaw, "hang") == 0) hang();
      if (strcmp(flaw, "crash") == 0) abort();
    }
  }
}
