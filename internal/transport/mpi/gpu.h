#include <stdint.h>

// Calls a function like MPIX_Query_cuda_support.
int tutti_ask(uintptr_t function);
// Calls MPIX_GPU_query_support.
int tutti_ask_about(uintptr_t function, int gpu);
