// Tables and histogram bins, as a model sees them. The back end defines dm_state, whose `data`
// holds every table and every edge, and dm_fail_lookup. Sizes and offsets are constants.
#ifndef DM_LOOKUP_H
#define DM_LOOKUP_H

#ifndef DM_DATA
#define DM_DATA(state) ((state)->data)
#define DM_SKIPS_CLEAR_EDGES 0
#endif

// The last of `count` rising values that is at most `at`, or the first if none is.
DM_INLINE int dm_search(DM_GLOBAL const double* values, int count, int stride, double at) {
  int found = 0;
  for (int left = count; left > 1; left -= left / 2) {
    const int middle = found + left / 2;
    found = values[middle * stride] <= at ? middle : found;
  }
  return found;
}

DM_INLINE double dm_table(dm_state* state, int which, int offset, int rows, int columns, dm_i64 row,
                          dm_i64 column) {
  if (row < 0 || row >= rows || column < 0 || column >= columns) {
    return dm_fail_lookup(state, which, (double)row, (double)column);
  }
  return DM_DATA(state)[offset + row * columns + column];
}

// Linear between rows, by column 0; beyond the first and the last row, their values.
DM_INLINE double dm_interpolate(dm_state* state, int which, int offset, int rows, int columns,
                                dm_i64 column, double at) {
  if (column < 0 || column >= columns) return dm_fail_lookup(state, which, 0, (double)column);
  DM_GLOBAL const double* cells = DM_DATA(state) + offset;
  const int row = dm_search(cells, rows, columns, at), next = row + 1 < rows ? row + 1 : row;
  const double from = cells[row * columns], to = cells[next * columns];
  const double low = cells[row * columns + column], high = cells[next * columns + column];
  const double between = low + (high - low) * ((at - from) / (to - from));
  return at != at ? at : at <= from || next == row ? low : between;
}

// Narrows `bin`, found on the earlier axes, by one more axis. -1 is outside, and -2 is NaN.
// Arithmetic on the ends puts each edge within `unevenness` bins of its place. If that is small, a
// multiplication finds the bin to within one, and the edges themselves settle it.
DM_INLINE int dm_narrow(dm_state* state, int bin, int offset, int bins, double unevenness,
                        double at) {
  DM_GLOBAL const double* edges = DM_DATA(state) + offset;
  const int inside = at >= edges[0] && at < edges[bins];
  const double safe = inside ? at : edges[0];
  int found = 0;
  if (unevenness < 0.25) {
    const double place = (safe - edges[0]) * (bins / (edges[bins] - edges[0]));
    found = (int)place;
    found = found < bins ? found : bins - 1;
    const int is_clear = dm_fabs(place - found - 0.5) < 0.499999 - unevenness;
    if (!DM_SKIPS_CLEAR_EDGES || (inside & !is_clear)) {
      found += (safe >= edges[found + 1]) - (safe < edges[found]);
    }
  } else {
    found = dm_search(edges, bins, 1, safe);
  }
  return at != at || bin == -2 ? -2 : inside && bin >= 0 ? bin * bins + found : -1;
}

// A histogram's slots are its bins, then one for all that falls outside.
DM_INLINE void dm_tally(dm_state* state, int histogram, int first_slot, int bins, int bin,
                        double weight) {
  dm_add_tally(state, histogram, first_slot + (bin < 0 ? bins : bin), bin == -2 ? DM_NAN : weight);
}

#endif
