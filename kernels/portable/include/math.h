// Models have all that they may use of <math.h> without it; including it is harmless.
