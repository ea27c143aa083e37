// Why a sample has no result.
#ifndef DM_FAULT_H
#define DM_FAULT_H

enum {
  DM_NO_FAULT,
  DM_BAD_OUTPUT,  // `which` output was `first`, which is not finite, or is not once weighted
  DM_BAD_TALLY,   // a position or weight for the histogram that holds slot `which` was not finite
  DM_BAD_INDEX,   // table `which` has no row `first` or no column `second`
  DM_CRASH,       // with signal `which`
  DM_TIMEOUT,
  DM_FAILED,  // the model's call of fail_sample that has the number `which`
};

typedef struct {
  int kind, which;
  double first, second;
} dm_fault;

#endif
