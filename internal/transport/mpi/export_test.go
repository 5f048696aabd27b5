package mpi

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// HeaderCheck returns a C program that exits with 0 only if the mpi.h that it
// is compiled with agrees with all that this package assumes of a family.
func HeaderCheck(family Family) string {
	var c strings.Builder
	c.WriteString(`#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include "dispatch.h"
#define DECLARED(name, parameters) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(MPI_##name), int parameters), #name);
TUTTI_FUNCTIONS(DECLARED, MPI_Comm, MPI_Group, MPI_Datatype, MPI_Op, MPI_Request, MPI_Errhandler, MPI_Status)
#define SAME(a, b) if ((intptr_t)(a) != (intptr_t)(b)) wrong = printf("%s is not %s\n", #a, #b);
int main(void) {
  int wrong = 0;
`)
	same := func(theirs string, ours int) { fmt.Fprintf(&c, "  SAME(%s, %d)\n", theirs, ours) }
	a := abis[family]
	for _, kind := range []string{"Comm", "Group", "Datatype", "Op", "Request", "Errhandler"} {
		same("sizeof(MPI_"+kind+")", map[bool]int{false: 4, true: 8}[a.wide])
	}
	same("sizeof(MPI_Status) <= sizeof(tutti_status)", 1)
	same("MPI_MAX_LIBRARY_VERSION_STRING <= TUTTI_TEXT && MPI_MAX_ERROR_STRING <= TUTTI_TEXT && MPI_MAX_PROCESSOR_NAME <= TUTTI_TEXT", 1)
	same("offsetof(MPI_Status, MPI_SOURCE)", 4*a.sourceWord)
	same("offsetof(MPI_Status, MPI_TAG)", 4*a.sourceWord+4)
	same("MPI_ANY_SOURCE", a.anySource)
	same("MPI_ANY_TAG", a.anyTag)
	same("MPI_TAG_UB", a.tagUBKey)
	same("MPI_IN_PLACE", a.inPlace)
	for level, value := range a.threads {
		same(Threads(level).String(), value)
	}
	handles := slices.AppendSeq(slices.Collect(maps.Values(datatypes)), maps.Values(operators))
	for _, h := range append(handles, commWorld, commSelf, errorsReturn, byteType) {
		if family == OpenMPI {
			fmt.Fprintf(&c, "  SAME(%s, &%s)\n", h.name, h.symbol)
		} else {
			same(h.name, int(object{}.handle(family, h)))
		}
	}
	for i, name := range vendorCollectives {
		same("TUTTI_"+strings.ToUpper(name), i)
	}
	return c.String() + "  return wrong != 0;\n}\n"
}
