//go:build cgo && linux

package dl

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
void *tutti_dl_open(const char *name, char *text, size_t size);
void tutti_dl_flush_lines(void);
void tutti_dl_print_to_stderr(void);
*/
import "C"

import "unsafe"

// Supported says whether this build can load a library.
const Supported = true

func open(name string) (lib Library, why string) {
	var text [4096]C.char
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	handle := C.tutti_dl_open(cName, &text[0], C.size_t(len(text)))
	if handle == nil {
		return Library{}, C.GoString(&text[0])
	}
	return Library{handle, C.GoString(&text[0])}, ""
}

func symbol(handle unsafe.Pointer, name string) uintptr {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return uintptr(C.dlsym(handle, cName))
}

func flushLines()    { C.tutti_dl_flush_lines() }
func printToStderr() { C.tutti_dl_print_to_stderr() }
