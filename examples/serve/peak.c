// Serves exp(-sharpness r^2).   cc -O2 -I PREFIX/include peak.c -o peak -lm
#include <dicemill/serve.h>
#include <math.h>

int main(void) {
  dicemill_points batch = {0};
  while (dicemill_next_points(&batch)) {
    for (int64_t i = 0; i < batch.count; i++) {
      const double* x = batch.x + i * batch.axes;
      double square = 0;
      for (int64_t axis = 0; axis < batch.axes; axis++) square += x[axis] * x[axis];
      batch.out[i] = exp(-batch.parameters[0] * square);
    }
  }
}
