// The compiler's own has a long double in it, which models may not.
#define NULL 0
#define offsetof(type, member) __builtin_offsetof(type, member)
typedef unsigned long size_t;
typedef long ptrdiff_t;
