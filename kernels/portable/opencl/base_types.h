// What an OpenCL compiler defines by itself, as far as the check of a model's syntax needs it.
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;

#define as_ulong(value) __builtin_astype((value), ulong)
#define as_double(value) __builtin_astype((value), double)
