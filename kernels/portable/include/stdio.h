// Models have all that they may use of <stdio.h> without it; including it is harmless.
