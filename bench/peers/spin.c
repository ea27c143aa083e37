// The 1 ms task of the peers that start a program for each task.
#include "spin.h"

int main(void) {
  spin_for(1000000);
  return 0;
}
