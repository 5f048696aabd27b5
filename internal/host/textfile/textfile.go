// Package textfile turns the bytes of a file that a user hands in into text.
package textfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// NewReader returns the text of r in UTF-8, without byte-order marks, of which files that were joined have several.
// A mark at the start tells UTF-16, which Windows PowerShell's ">" writes. A file without one is
// taken as UTF-8, and each byte that cannot be reads as U+FFFD.
func NewReader(r io.Reader) io.Reader {
	marks := runes.Predicate(func(r rune) bool { return r == '\ufeff' })
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(unicode.UTF8.NewDecoder()), runes.Remove(marks)))
}
