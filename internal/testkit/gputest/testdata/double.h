// What the doubles of CUDA and HIP offer to those of the libraries that run on them.
#ifndef TUTTI_DOUBLE_H
#define TUTTI_DOUBLE_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>

// A step's answer when it must wait for another.
#define TUTTI_DOUBLE_AGAIN (-1)

typedef struct {
  // Puts a step on a stream, and returns 0 or an error code. The step runs when its stream is queried or
  // synchronised, or when a step of another stream waits. It holds no lock and must not block. It returns
  // 0, TUTTI_DOUBLE_AGAIN, or an error code that poisons the device.
  int (*enqueue)(void *stream, int (*step)(void *arg), void *arg);

  // Returns where the host can reach device memory, or NULL unless the bytes lie in one allocation.
  void *(*view)(const void *device_pointer, size_t bytes);

  // These return a device's number, or -1.
  int (*current)(void); // of the calling thread
  int (*stream_device)(void *stream);
  int (*pointer_device)(const void *device_pointer);

  void (*uuid)(int device, char out[16]);
  void *(*alloc)(size_t bytes); // on the current device; NULL if that fails
  void (*free)(void *device_pointer);
} tutti_double;

// Returns the double that the environment names now, or NULL.
static inline const tutti_double *tutti_double_find(int hip) {
  const char *path = getenv(hip ? "TUTTI_HIP_LIB" : "TUTTI_CUDA_LIB");
  void *library = path && *path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
  return library ? (const tutti_double *)dlsym(library, "tutti_double_hooks") : NULL;
}

#endif
