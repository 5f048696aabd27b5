// Package textfile turns the bytes of a file that a user hands in into text.
package textfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns the text of r in UTF-8, without the byte-order mark that it may begin with.
// That mark tells UTF-16, which Windows PowerShell's ">" writes. A file without one is
// taken as UTF-8, and each byte that cannot be reads as U+FFFD.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}
