// From standard normal scores to the values of inputs. An input that is truncated or correlated, or
// whose distribution domain.h lacks, is a standard normal axis to the sampler. A plan, which
// kernels/inputs makes, says what the model gets in its place:
//   3 numbers   how many mixings and look-ups follow, and where the part for paths starts, or 0
//   a mixing    an axis and a count; then as many axes, each with its factor
//   a look-up   an axis, and where its table starts in the plan
//
// DM_LANES, DM_GLOBAL and DM_LOOP must be defined. Arrays of points are [axis][lane].
#ifndef DM_INPUTS_H
#define DM_INPUTS_H

#include "math.h"

// Unrolled in full, these loops would take seconds to compile.
#define DM_ALONG_ROW \
  DM_LOOP(clang loop interleave_count(4) unroll(disable)) for (int lane = 0; lane < lanes; lane++)

enum { DM_MIXINGS, DM_LOOK_UPS, DM_PATHS, DM_PLAN_HEAD };

// The part for paths starts with these numbers. Then it has its splits, and then its mixings.
enum { DM_FIRST_MOVED, DM_ALL_AXES, DM_PATH_MIXINGS, DM_SPLITS, DM_PATHS_HEAD };

// The sum of a stretch of steps, scaled to the variance 1, lies on the axis of its first step. A
// split rotates it and a further score into the like sums of its two parts: a Brownian bridge.
enum { DM_LEFT, DM_RIGHT, DM_SCORE, DM_LEFT_FACTOR, DM_RIGHT_FACTOR, DM_SPLIT_SIZE };

// A table starts with these numbers. Then it has the score at which each piece starts, and then the
// pieces.
enum { DM_TABLE_FORM, DM_PIECES, DM_LAST_SCORE, DM_LEAST, DM_MOST, DM_HAS_LOGS, DM_TABLE_HEAD };

enum {
  DM_STEPS,     // each piece is a value
  DM_CURVE,     // each piece is a polynomial, laid out as below
  DM_STRAIGHT,  // one such piece, of which two terms count, for every score
};

// The polynomial is in (score - centre) * stretch. With a sign, it gives the size's logarithm.
enum { DM_PIECE_CENTRE, DM_PIECE_STRETCH, DM_PIECE_SIGN, DM_PIECE_TERMS };
#define DM_TERMS 10
#define DM_PIECE_SIZE (DM_PIECE_TERMS + DM_TERMS)

DM_INLINE void dm_look_up_quantiles(DM_GLOBAL const double* __restrict table,
                                    double* __restrict row, int lanes) {
  const int count = (int)table[DM_PIECES];
  DM_GLOBAL const double* starts = table + DM_TABLE_HEAD;
  DM_GLOBAL const double* pieces = starts + count;
  int found[DM_LANES];
  DM_ALONG_ROW found[lane] = 0;
  for (int left = count; left > 1; left -= left / 2) {
    DM_ALONG_ROW
    found[lane] += starts[found[lane] + left / 2] <= row[lane] ? left / 2 : 0;
  }
  if ((int)table[DM_TABLE_FORM] == DM_STEPS) {
    DM_ALONG_ROW row[lane] = pieces[found[lane]];
    return;
  }

  double signs[DM_LANES];
  if ((int)table[DM_TABLE_FORM] == DM_STRAIGHT) {
    DM_ALONG_ROW {
      row[lane] = pieces[DM_PIECE_TERMS] + pieces[DM_PIECE_TERMS + 1] * row[lane];
      signs[lane] = pieces[DM_PIECE_SIGN];
    }
  } else {
    DM_ALONG_ROW {
      DM_GLOBAL const double* piece = pieces + found[lane] * DM_PIECE_SIZE;
      const double score = dm_clamp(row[lane], starts[0], table[DM_LAST_SCORE]);
      const double t = (score - piece[DM_PIECE_CENTRE]) * piece[DM_PIECE_STRETCH];
      double sum = piece[DM_PIECE_SIZE - 1];
      for (int at = DM_PIECE_SIZE - 2; at >= DM_PIECE_TERMS; at--) sum = sum * t + piece[at];
      row[lane] = sum;
      signs[lane] = piece[DM_PIECE_SIGN];
    }
  }
  if (table[DM_HAS_LOGS] != 0) {
    DM_ALONG_ROW {
      const double value = signs[lane] * dm_exp(signs[lane] == 0 ? 0 : row[lane]);
      row[lane] = signs[lane] == 0 ? row[lane] : value;
    }
  }
  DM_ALONG_ROW
  row[lane] = dm_clamp(row[lane], table[DM_LEAST], table[DM_MOST]);
}

// Returns what follows these mixings in the plan. `scores` may be `points`.
DM_INLINE DM_GLOBAL const double* dm_mix(DM_GLOBAL const double* next, int mixings,
                                         const double* scores, double* points, int lanes) {
  for (int mixing = 0; mixing < mixings; mixing++) {
    const int axis = (int)next[0], count = (int)next[1];
    next += 2;
    double sums[DM_LANES];
    DM_ALONG_ROW sums[lane] = 0;
    for (int term = 0; term < count; term++, next += 2) {
      const double* row = scores + (int)next[0] * lanes;
      DM_ALONG_ROW sums[lane] += next[1] * row[lane];
    }
    DM_ALONG_ROW points[axis * lanes + lane] = sums[lane];
  }
  return next;
}

DM_INLINE void dm_split_stretch(double* __restrict left, double* __restrict right,
                                const double* __restrict scores, double left_factor,
                                double right_factor, int lanes) {
  DM_ALONG_ROW {
    right[lane] = right_factor * left[lane] - left_factor * scores[lane];
    left[lane] = left_factor * left[lane] + right_factor * scores[lane];
  }
}

// Turns the components of paths into their steps, and puts the axes into the model's order.
DM_INLINE void dm_make_paths(DM_GLOBAL const double* __restrict plan, double* __restrict points,
                             double* __restrict scores, int lanes) {
  const int end = (int)plan[DM_ALL_AXES] * lanes;
  for (int i = (int)plan[DM_FIRST_MOVED] * lanes; i < end; i++) scores[i] = points[i];
  DM_GLOBAL const double* split = plan + DM_PATHS_HEAD;
  DM_GLOBAL const double* mixings = split + (int)plan[DM_SPLITS] * DM_SPLIT_SIZE;
  dm_mix(mixings, (int)plan[DM_PATH_MIXINGS], scores, points, lanes);
  for (; split < mixings; split += DM_SPLIT_SIZE) {
    dm_split_stretch(points + (int)split[DM_LEFT] * lanes, points + (int)split[DM_RIGHT] * lanes,
                     scores + (int)split[DM_SCORE] * lanes, split[DM_LEFT_FACTOR],
                     split[DM_RIGHT_FACTOR], lanes);
  }
}

// `lanes` is the length of a row, and at most DM_LANES. `spare` has room for as many axes again.
DM_INLINE void dm_set_inputs(DM_GLOBAL const double* __restrict plan, double* __restrict points,
                             double* __restrict spare, int lanes) {
  if (plan[DM_PATHS] != 0) dm_make_paths(plan + (int)plan[DM_PATHS], points, spare, lanes);
  DM_GLOBAL const double* next =
      dm_mix(plan + DM_PLAN_HEAD, (int)plan[DM_MIXINGS], points, points, lanes);
  for (int look_up = 0; look_up < (int)plan[DM_LOOK_UPS]; look_up++, next += 2)
    dm_look_up_quantiles(plan + (int)next[1], points + (int)next[0] * lanes, lanes);
}

#endif
