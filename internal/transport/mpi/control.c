//go:build cgo && unix

// The functions are looked up here, not with the others, since a library can do without them.
#include "control.h"

#include <dlfcn.h>
#include <string.h>

int tutti_controls_open(void *library, int threads) {
  int (*init)(int, int *) = dlsym(library, "MPI_T_init_thread");
  int provided;
  return init && !tutti_keeping_signals(init, threads, &provided);
}

void tutti_controls_close(void *library) {
  int (*finalize)(void) = dlsym(library, "MPI_T_finalize");
  if (finalize) finalize();
}

// A variable's handle is a pointer in every ABI.
int tutti_control(void *library, const char *name, void *value, int bytes) {
  int (*find)(const char *, int *) = dlsym(library, "MPI_T_cvar_get_index");
  int (*bind)(int, void *, void **, int *) = dlsym(library, "MPI_T_cvar_handle_alloc");
  int (*read)(void *, void *) = dlsym(library, "MPI_T_cvar_read");
  int (*release)(void **) = dlsym(library, "MPI_T_cvar_handle_free");
  int index, count;
  void *handle;
  uint64_t room[2];
  if (!find || !bind || !read || !release || find(name, &index) || bind(index, NULL, &handle, &count)) return 0;
  int found = !value || (count == 1 && !read(handle, room));
  if (found && value) memcpy(value, room, bytes);
  release(&handle);
  return found;
}

// This asks Open MPI's registry, which is what its MPI_T reads.
int tutti_registered(void *library, const char *name, void *value, int bytes) {
  int (*find)(const char *, int *) = dlsym(library, "mca_base_var_find_by_name");
  int (*locate)(int, const void **, void *, void *) = dlsym(library, "mca_base_var_get_value");
  int index;
  const void *storage = NULL;
  if (!find || !locate || find(name, &index) || locate(index, &storage, NULL, NULL) || !storage) return 0;
  if (value) memcpy(value, storage, bytes);
  return 1;
}
