// A library whose exit handler adds a dot to the file PATH.
#include <stdio.h>
#include <stdlib.h>

void anchor(void) {}

static void leave(void) {
  FILE *file = fopen(PATH, "a");
  if (!file) return;
  fputc('.', file);
  fclose(file);
}

__attribute__((constructor)) static void arrive(void) { atexit(leave); }
