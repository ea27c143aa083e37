// From standard normal scores to the values of inputs. An input that is truncated or correlated, or
// whose distribution domain.h lacks, is a standard normal axis to the sampler. A plan, which
// kernels/inputs makes, says what the model gets in its place:
//   2 numbers   how many mixings and look-ups follow
//   a mixing    an axis and a count; then as many axes, each with its factor
//   a look-up   an axis, and where its table starts in the plan
//
// DM_LANES and DM_GLOBAL must be defined. Arrays of points are [axis][lane].
#ifndef DM_INPUTS_H
#define DM_INPUTS_H

#include "math.h"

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
  for (int lane = 0; lane < lanes; lane++) found[lane] = 0;
  for (int left = count; left > 1; left -= left / 2) {
    for (int lane = 0; lane < lanes; lane++)
      found[lane] += starts[found[lane] + left / 2] <= row[lane] ? left / 2 : 0;
  }
  if ((int)table[DM_TABLE_FORM] == DM_STEPS) {
    for (int lane = 0; lane < lanes; lane++) row[lane] = pieces[found[lane]];
    return;
  }

  double signs[DM_LANES];
  if ((int)table[DM_TABLE_FORM] == DM_STRAIGHT) {
    for (int lane = 0; lane < lanes; lane++) {
      row[lane] = pieces[DM_PIECE_TERMS] + pieces[DM_PIECE_TERMS + 1] * row[lane];
      signs[lane] = pieces[DM_PIECE_SIGN];
    }
  } else {
    for (int lane = 0; lane < lanes; lane++) {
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
    for (int lane = 0; lane < lanes; lane++) {
      const double value = signs[lane] * dm_exp(signs[lane] == 0 ? 0 : row[lane]);
      row[lane] = signs[lane] == 0 ? row[lane] : value;
    }
  }
  for (int lane = 0; lane < lanes; lane++)
    row[lane] = dm_clamp(row[lane], table[DM_LEAST], table[DM_MOST]);
}

// `lanes` is the length of a row, and at most DM_LANES.
DM_INLINE void dm_set_inputs(DM_GLOBAL const double* __restrict plan, double* __restrict points,
                             int lanes) {
  DM_GLOBAL const double* next = plan + 2;
  for (int mixing = 0; mixing < (int)plan[0]; mixing++) {
    const int axis = (int)next[0], count = (int)next[1];
    next += 2;
    double sums[DM_LANES];
    for (int lane = 0; lane < lanes; lane++) sums[lane] = 0;
    for (int term = 0; term < count; term++, next += 2) {
      const double* scores = points + (int)next[0] * lanes;
      for (int lane = 0; lane < lanes; lane++) sums[lane] += next[1] * scores[lane];
    }
    for (int lane = 0; lane < lanes; lane++) points[axis * lanes + lane] = sums[lane];
  }
  for (int look_up = 0; look_up < (int)plan[1]; look_up++, next += 2)
    dm_look_up_quantiles(plan + (int)next[1], points + (int)next[0] * lanes, lanes);
}

#endif
