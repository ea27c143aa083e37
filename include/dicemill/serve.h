/* Makes a program a server of points or of tasks. docs/guide/serve.md is the manual.
 *
 *   dicemill_points batch = {0};              dicemill_task task = {0};
 *   while (dicemill_next_points(&batch)) {    while (dicemill_next_task(&task)) {
 *     ... fill batch.out ...                    dicemill_answer(&task, bytes, size);
 *   }                                         }
 *
 * C99 and C++ need nothing but this file. Fortran uses serve.f90, which says how. */
#ifndef DICEMILL_SERVE_H
#define DICEMILL_SERVE_H

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef DICEMILL_SERVE_FORTRAN
#define DICEMILL_SERVE_CALL
#else
#define DICEMILL_SERVE_CALL static inline
#endif

/* Starts as all zeros. */
typedef struct {
  /* Good until the next task is asked for, and not aligned. */
  const char* bytes;
  int64_t size;

  /* The rest is this header's own. */
  int64_t number, taken, filled, room;
  char* buffer;
} dicemill_task;

/* Starts as all zeros. */
typedef struct {
  int64_t count, axes, parameter_count, outputs;
  const double* parameters;
  /* Point after point: its coordinates, then its inputs. */
  const double* x;
  /* For each point, 63 random bits. */
  const int64_t* seeds;
  /* Yours to fill: point after point, its outputs, which start at 0. */
  double* out;

  dicemill_task stream;
} dicemill_points;

static inline void* dicemill_need_(void* memory) {
  if (!memory) {
    fputs("dicemill/serve.h: out of memory\n", stderr);
    exit(1);
  }
  return memory;
}

/* If nobody listens any more, the next read says so. */
static inline void dicemill_write_(const void* head, size_t head_size, const void* body,
                                   size_t body_size) {
  struct iovec parts[2] = {{(void*)head, head_size}, {(void*)body, body_size}};
  while (parts[0].iov_len + parts[1].iov_len > 0) {
    ssize_t left = writev(4, parts, 2);
    if (left < 0 && errno != EINTR) return;
    for (int i = 0; i < 2 && left > 0; i++) {
      const size_t step = (size_t)left < parts[i].iov_len ? (size_t)left : parts[i].iov_len;
      parts[i].iov_base = (char*)parts[i].iov_base + step;
      parts[i].iov_len -= step;
      left -= (ssize_t)step;
    }
  }
}

/* The next `size` bytes, or null at the end. It reads ahead, to save system calls. */
static inline const char* dicemill_read_(dicemill_task* in, int64_t size) {
  if (in->filled - in->taken < size) {
    in->filled -= in->taken;
    memmove(in->buffer, in->buffer + in->taken, (size_t)in->filled);
    in->taken = 0;
    if (size > in->room) {
      in->room = size;
      in->buffer = (char*)dicemill_need_(realloc(in->buffer, (size_t)size));
    }
    while (in->filled < size) {
      const ssize_t got = read(3, in->buffer + in->filled, (size_t)(in->room - in->filled));
      if (got > 0) in->filled += got;
      if (got == 0 || (got < 0 && errno != EINTR)) return NULL;
    }
  }
  in->taken += size;
  return in->buffer + in->taken - size;
}

static inline int dicemill_next_(dicemill_task* task, const char* greeting) {
  if (!task->buffer) {
    if (!getenv("DICEMILL_SERVE") || fcntl(3, F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(4, F_SETFD, FD_CLOEXEC) != 0) {
      fputs("this program is a server: start it by `serve = true`, or a TaskFarm\n", stderr);
      exit(2);
    }
    task->room = 65536;
    task->buffer = (char*)dicemill_need_(malloc((size_t)task->room));
    dicemill_write_(greeting, 8, NULL, 0);
  }
  const char* head = dicemill_read_(task, 16);
  if (head) {
    memcpy(&task->number, head, 8);
    memcpy(&task->size, head + 8, 8);
    task->bytes = dicemill_read_(task, task->size);
    if (task->bytes) return 1;
  }
  free(task->buffer);
  memset(task, 0, sizeof *task);
  return 0;
}

/* Waits for a task. Returns 0 when there are no more. */
DICEMILL_SERVE_CALL int dicemill_next_task(dicemill_task* task) {
  return dicemill_next_(task, "tasks 1\n");
}

/* Call it once for each task. */
DICEMILL_SERVE_CALL void dicemill_answer(const dicemill_task* task, const void* bytes,
                                         size_t size) {
  const int64_t head[2] = {task->number, (int64_t)size};
  dicemill_write_(head, sizeof head, bytes, size);
}

/* Sends the last batch's outputs, and waits for the next. Returns 0 when there are no more. */
DICEMILL_SERVE_CALL int dicemill_next_points(dicemill_points* batch) {
  if (batch->out) {
    dicemill_answer(&batch->stream, batch->out,
                    (size_t)(batch->count * batch->outputs) * sizeof(double));
    free(batch->out);
    batch->out = NULL;
  }
  if (!dicemill_next_(&batch->stream, "points1\n")) return 0;
  /* All that this stream holds is in words of 8 bytes, so they are aligned. */
  const int64_t* sizes = (const int64_t*)(const void*)batch->stream.bytes;
  batch->count = sizes[0];
  batch->axes = sizes[1];
  batch->parameter_count = sizes[2];
  batch->outputs = sizes[3];
  batch->parameters = (const double*)(const void*)(sizes + 4);
  batch->x = batch->parameters + batch->parameter_count;
  batch->seeds = (const int64_t*)(const void*)(batch->x + batch->count * batch->axes);
  batch->out =
      (double*)dicemill_need_(calloc((size_t)(batch->count * batch->outputs), sizeof(double)));
  return 1;
}

#endif
