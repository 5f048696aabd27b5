//go:build cgo && unix

// The two shapes of the functions that say whether a library takes device buffers.
#include "gpu.h"

int tutti_ask(uintptr_t function) { return ((int (*)(void))function)(); }

int tutti_ask_about(uintptr_t function, int gpu) {
  int supported = 0;
  return ((int (*)(int, int *))function)(gpu, &supported) == 0 && supported;
}
