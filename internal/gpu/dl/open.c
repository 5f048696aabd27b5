//go:build cgo && linux

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

// Sets text to the library's path, or to why it did not open. That is kept per thread, so it is read in this call.
void *tutti_dl_open(const char *name, char *text, size_t size) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  struct link_map *map;
  if (!library)
    snprintf(text, size, "%s", dlerror());
  else
    snprintf(text, size, "%s", dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : name);
  return library;
}
