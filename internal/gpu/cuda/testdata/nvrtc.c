// Usage: nvrtc LIBRARY SOURCE OPTION...
// Prints the PTX of a source. The package of this NVRTC has no header, so its functions are declared here.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef void *Program;

static void *library;

static void *find(const char *name) {
  void *function = library ? dlsym(library, name) : NULL;
  if (!function) fprintf(stderr, "%s\n", dlerror()), exit(1);
  return function;
}

static void print(FILE *to, Program program, const char *size_name, const char *text_name) {
  int (*get_size)(Program, size_t *) = find(size_name), (*get_text)(Program, char *) = find(text_name);
  size_t size;
  char *text;
  if (get_size(program, &size) || !(text = malloc(size)) || get_text(program, text)) exit(1);
  fputs(text, to);
}

int main(int count, const char **args) {
  library = dlopen(args[1], RTLD_NOW);
  int (*create)(Program *, const char *, const char *, int, const char **, const char **) = find("nvrtcCreateProgram");
  int (*compile)(Program, int, const char **) = find("nvrtcCompileProgram");
  char source[4096];
  Program program;
  snprintf(source, sizeof source, "#include \"%s\"\n", args[2]);
  if (create(&program, source, "module", 0, NULL, NULL)) return 1;
  int failed = compile(program, count - 3, args + 3);
  print(stderr, program, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog");
  if (failed) return 1;
  print(stdout, program, "nvrtcGetPTXSize", "nvrtcGetPTX");
}
