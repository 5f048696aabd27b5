//go:build cgo && linux

package gputest

/*
#include <stdint.h>
#include <stdlib.h>
static long ask(uintptr_t control, const char *request) { return ((long (*)(const char *))control)(request); }
*/
import "C"

import "unsafe"

func ask(control uintptr, request string) int {
	text := C.CString(request)
	defer C.free(unsafe.Pointer(text))
	return int(C.ask(C.uintptr_t(control), text))
}
