// Models have all that they may use of <string.h> without it; including it is harmless.
#include <stddef.h>
