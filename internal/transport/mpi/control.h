// Reading the library's control variables.
#include <stdint.h>

// control.c

// Opens the tool interface, MPI_T. It returns 0 if the library lacks it.
int tutti_controls_open(void *library, int threads);
void tutti_controls_close(void *library);
// These return 0 if there is no such variable. They copy its value, which must be
// one integer of that many bytes, unless value is NULL.
int tutti_control(void *library, const char *name, void *value, int bytes);
int tutti_registered(void *library, const char *name, void *value, int bytes);

// load.c

int tutti_keeping_signals(int (*function)(int, int *), int argument, int *result);
