//go:build !cgo || !unix

package mpi

func (object) withControls(Library, func(controls)) { panic(errNoCgo) }
