// The compiler's own needs the C library's.
#include <stdint.h>
