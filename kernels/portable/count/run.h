// What the submitter and a model's counting build agree on.
#ifndef DM_COUNT_RUN_H
#define DM_COUNT_RUN_H

#include "../port.h"

// In filling or copying memory.
#define DM_BYTES_PER_OPERATION 16

typedef struct {
  const double *data, *parameters, *point;
  // Samples that were begun, and their operations.
  dm_u64 samples, operations;
  // Samples in which a result underflowed.
  dm_u64 underflows;
  dm_u64 most_operations;
  void (*give_up)(int status);  // does not return
} dm_counting_run;

// Runs the sample whose address is `run->samples`.
void dm_count_sample(dm_counting_run* run);

#endif
