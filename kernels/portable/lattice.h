// Points of a randomly shifted rank-1 lattice. Such a rule converges fast on what is smooth and
// periodic, so each axis goes through a transform that makes a smooth model periodic.
//
// DM_LANES and DM_GLOBAL must be defined.
#ifndef DM_LATTICE_H
#define DM_LATTICE_H

#include "mixture.h"
#include "sobol.h"

// A sample with a smaller weight lies next to a bound, or fairly near to several.
#define DM_LATTICE_REMOTE_WEIGHT 1e-3

// The transform is Korobov's, whose weight is a power of t (1 - t): its order. That of order 0
// follows a tent. Each replicate also bends it a little, by chance. Without that, two jumps along
// one axis would have the same distance in all replicates, which could then agree and all be off.
typedef struct {
  // Of the weight; and of the transform's polynomial, after the order's power of t.
  double scale, terms[5];
  double lean, bulge;
} dm_periodising;

DM_INLINE dm_periodising dm_periodising_of(int order, dm_scramble keys) {
  const double lean = keys.filler * 0x1p-31 - 1, bulge = keys.factors[1] * 0x1p-32;
  const dm_periodising tent = {1, {1, 0, 0, 0, 0}, lean / 64, (2 * bulge - 1) / 64};
  const dm_periodising second = {30, {10, -15, 6, 0, 0}, 1.5 * lean, 2 + 5 * bulge};
  const dm_periodising fourth = {630, {126, -420, 540, -315, 70}, 40 * lean, 70 * bulge};
  return order == 0 ? tent : order == 2 ? second : fourth;
}

// One axis. `indices` are the points' own, with their bits reversed, so that each first power of
// two of them is a lattice. The keys' first factor is the generator's component.
DM_INLINE void dm_lattice_points(double* __restrict points, double* __restrict weights,
                                 const dm_u32* __restrict indices, dm_scramble keys, int order) {
  const dm_periodising by = dm_periodising_of(order, keys);
  DM_EACH_LANE {
    const dm_u32 first = indices[lane] * keys.factors[0] + keys.shifts[0];
    const double shifted = dm_open_unit((dm_u64)first << 32 | keys.shifts[1]);
    const double t = order > 0 ? shifted : shifted < 0.5 ? 2 * shifted : 2 - 2 * shifted;
    // From the nearer end, where the terms do not cancel.
    const double near = t < 0.5 ? t : 1 - t, tilt = 1 - 2 * near, both = near * (1 - near);
    const double near2 = order > 0 ? near * near : 1, both2 = order > 0 ? both * both : 1;
    const double near_power = order > 2 ? near2 * near2 : near2;
    const double both_power = order > 2 ? both2 * both2 : both2;
    const double bend = (t < 0.5 ? by.lean : -by.lean) - by.bulge * tilt;
    const double sum =
        by.terms[0] +
        near * (by.terms[1] + near * (by.terms[2] + near * (by.terms[3] + near * by.terms[4])));
    const double place = near_power * near * sum + both_power * both * bend;
    points[lane] = dm_clamp(t < 0.5 ? place : 1 - place, 0x1p-1022, 1 - 0x1p-53);
    weights[lane] *= both_power * (by.scale + (order + 1) * tilt * bend + 2 * by.bulge * both);
  }
}

#endif
