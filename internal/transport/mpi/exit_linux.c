//go:build cgo

// From 4.1 on, MPICH says goodbye to its launcher not in MPI_Finalize but in an
// atexit handler, which a Go program never runs. Hydra then takes the first rank
// that exits for a crash, and kills the others. So the library's handlers are run
// here, as dlclose would run them; dlclose itself is unsafe while its threads live.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>

#include "native.h"

extern void __cxa_finalize(void *dso_handle);

static int finalize_object(struct dl_phdr_info *object, size_t size, void *base) {
  (void)size;
  if (object->dlpi_addr != (uintptr_t)base || !object->dlpi_name[0]) return 0;
  // Handlers are filed under the object's __dso_handle. That symbol is hidden, but
  // it is a word that holds its own address, and no handler is filed under any other.
  for (const ElfW(Phdr) *s = object->dlpi_phdr; s < object->dlpi_phdr + object->dlpi_phnum; s++) {
    if (s->p_type != PT_LOAD || !(s->p_flags & PF_W)) continue;
    uintptr_t begin = object->dlpi_addr + s->p_vaddr, end = begin + s->p_filesz;
    for (void **word = (void **)((begin + 7) & ~7UL); (uintptr_t)(word + 1) <= end; word++)
      if (*word == word) __cxa_finalize(word);
  }
  return 1;
}

void tutti_run_exit_handlers(void *function) {
  Dl_info info;
  if (dladdr(function, &info)) dl_iterate_phdr(finalize_object, info.dli_fbase);
}
