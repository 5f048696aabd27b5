//go:build cgo && linux

#include <stdio.h>

void tutti_dl_flush_lines(void) {
  fflush(stdout);
  setvbuf(stdout, NULL, _IOLBF, 0);
}

// Only glibc lets stdout be assigned, and the vendors' libraries load with no other.
void tutti_dl_print_to_stderr(void) {
#ifdef __GLIBC__
  fflush(stdout);
  stdout = stderr;
#endif
}
