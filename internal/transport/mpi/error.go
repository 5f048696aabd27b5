package mpi

import "strings"

// Error is the library's own text for a failure.
type Error string

func (e Error) Error() string { return "MPI: " + string(e) }

// Gist returns the cause alone. MPICH puts it last, below a stack that differs from call to call.
func (e Error) Gist() string {
	text := strings.TrimSpace(string(e))
	i := strings.LastIndex(text, ": ")
	if i < 0 || !strings.Contains(text, "error stack") {
		return text
	}
	// MPI bounds the length of a message, so a deep stack may end within a function's name.
	if cause := text[i+2:]; strings.Contains(cause, " ") {
		return cause
	}
	return "its message ends before the cause"
}

func failure(code int) error {
	switch {
	case code == codeWrongThread:
		return oneThreadError("this call comes from another thread")
	case code <= 0:
		return nil
	}
	return Error(errorText(code))
}
