// Math functions that give the same bits on every CPU and OpenCL device; see
// docs/reference/math.md.
//
// They use only operations whose result IEEE 754 fixes, and have no loops or calls, so that a loop
// over samples can be vectorised after they are inlined.
#ifndef DM_MATH_H
#define DM_MATH_H

#include "math/circular.h"
#include "math/exact.h"
#include "math/exponential.h"
#include "math/gamma.h"
#include "math/hyperbolic.h"
#include "math/inverse_circular.h"
#include "math/logarithm.h"
#include "math/normal.h"
#include "math/power.h"

#endif
