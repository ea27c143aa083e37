// Averages exp(-100 r^2) over points that are uniform in a box, with OpenCL and peak.cl.
//   peak-ocl SAMPLES SEED X,Y,Z X,Y,Z PLATFORM DEVICE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORK_ITEMS = 4096, MOST_DEVICES = 64 };

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "peak-ocl: cannot %s\n", what);
  exit(1);
}

static int read_corner(const char *text, cl_double3 *x) {
  return sscanf(text, "%lf,%lf,%lf", &x->s[0], &x->s[1], &x->s[2]) == 3;
}

static cl_device_id find_device(cl_uint platform, cl_uint device) {
  cl_platform_id platforms[MOST_DEVICES];
  cl_device_id devices[MOST_DEVICES];
  cl_uint count = 0;
  clGetPlatformIDs(MOST_DEVICES, platforms, &count);
  require(platform < count && platform < MOST_DEVICES, "find that platform");
  count = 0;
  clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count);
  require(device < count && device < MOST_DEVICES, "find that device");
  return devices[device];
}

static cl_kernel build_kernel(cl_context context) {
  static char text[1 << 16];
  FILE *file = fopen("peak.cl", "r");
  require(file != NULL && fread(text, 1, sizeof text - 1, file) > 0, "read peak.cl");
  fclose(file);
  const char *source = text;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  require(clBuildProgram(program, 0, NULL, "", NULL, NULL) == CL_SUCCESS, "build peak.cl");
  return clCreateKernel(program, "peak", NULL);
}

int main(int argc, char **argv) {
  cl_double3 low = {0}, high = {0};
  if (argc != 7 || !read_corner(argv[3], &low) || !read_corner(argv[4], &high)) {
    fprintf(stderr, "usage: peak-ocl SAMPLES SEED X,Y,Z X,Y,Z PLATFORM DEVICE\n");
    return 2;
  }
  const cl_ulong samples = strtoull(argv[1], NULL, 10), seed = strtoull(argv[2], NULL, 10);
  cl_device_id device = find_device(atoi(argv[5]), atoi(argv[6]));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  require(context != NULL, "open the device");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_kernel kernel = build_kernel(context);

  static double sums[WORK_ITEMS];
  cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof sums, NULL, NULL);
  clSetKernelArg(kernel, 0, sizeof samples, &samples);
  clSetKernelArg(kernel, 1, sizeof seed, &seed);
  clSetKernelArg(kernel, 2, sizeof low, &low);
  clSetKernelArg(kernel, 3, sizeof high, &high);
  clSetKernelArg(kernel, 4, sizeof buffer, &buffer);
  const size_t items = WORK_ITEMS;
  cl_int status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
  require(status == CL_SUCCESS, "start the kernel");
  status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL);
  require(status == CL_SUCCESS, "read the sums");

  double sum = 0;
  for (int i = 0; i < WORK_ITEMS; ++i) sum += sums[i];
  printf("%.17g\n", sum / samples);
  return 0;
}
