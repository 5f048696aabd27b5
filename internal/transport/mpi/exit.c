//go:build cgo && unix

// Newer MPICH says goodbye to its launcher not in MPI_Finalize but in an atexit
// handler, which a Go program never runs. Hydra then takes the first rank that
// exits for a crash, and kills the others.
//
// The ELF ABI lists a library's termination functions in DT_FINI_ARRAY, and the
// C++ ABI has one of them run that library's atexit handlers, once. dlclose calls
// them too, but not while the program or a profiler links the library, and it
// unmaps code that other threads may be running.
#define _GNU_SOURCE
#include "native.h"

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>

void tutti_terminate_library(uintptr_t function) {
  Dl_info info;
  struct link_map *map;
  void *library = dladdr((void *)function, &info) ? tutti_find(info.dli_fname) : NULL;
  if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map)) return;
  void (**terminators)(void) = NULL;
  size_t n = 0;
  for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_FINI_ARRAY) terminators = (void *)(map->l_addr + entry->d_un.d_ptr);
    if (entry->d_tag == DT_FINI_ARRAYSZ) n = entry->d_un.d_val / sizeof *terminators;
  }
  while (n > 0) terminators[--n]();
}
#else
// Elsewhere Go exits through the C library.
void tutti_terminate_library(uintptr_t function) { (void)function; }
#endif
