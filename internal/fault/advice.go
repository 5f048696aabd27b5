package fault

import (
	"errors"
	"strings"
)

// Advice is an error with what to do about it, for a caller that shows the two apart.
type Advice struct {
	Err error
	Do  string
}

// Advise adds to an error what to do about it.
func Advise(err error, do string) error { return &Advice{err, do} }

func (a *Advice) Error() string { return a.Err.Error() + "; " + a.Do }
func (a *Advice) Unwrap() error { return a.Err }

// Apart returns the text of an error without the advice that it ends in, and that advice, which may be empty.
func Apart(err error) (text, do string) {
	if a, ok := errors.AsType[*Advice](err); ok {
		return strings.TrimSuffix(err.Error(), "; "+a.Do), a.Do
	}
	return err.Error(), ""
}
