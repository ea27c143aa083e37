// Models have all that they may use of <stdlib.h> without it; including it is harmless.
#include <stddef.h>
