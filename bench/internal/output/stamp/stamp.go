// Package stamp marks the files that mpibench draws with a digest of their
// content, so that it can replace those, and only those, that nobody has edited.
package stamp

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
)

const (
	// Length is the length of a stamp.
	Length = len(prefix) + 2*sha256.Size
	prefix = "mpibench sha256 "
	// maxTail is the most that a format needs after its stamp.
	maxTail = 32
	// maxSize is above the size of any plot or report.
	maxSize = 1 << 30
)

// Append appends the stamp of content. The caller puts it where the format allows a comment, last in the file.
func Append(content []byte) []byte {
	return fmt.Appendf(content, "%s%x", prefix, sha256.Sum256(content))
}

// Markup returns HTML or SVG with its stamp in a closing comment.
func Markup(content []byte) []byte {
	return append(Append(append(content, "<!-- "...)), " -->\n"...)
}

// Intact reports whether path is a plain file that ends in its own stamp.
func Intact(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return false
	}
	content, err := os.ReadFile(path)
	at := bytes.LastIndex(content, []byte(prefix))
	if err != nil || at < 0 || len(content) < at+Length || !bytes.HasPrefix(content, Append(content[:at:at])) {
		return false
	}
	tail := content[at+Length:]
	if bytes.HasSuffix(content[:at], []byte("<!-- ")) {
		return string(tail) == " -->\n"
	}
	return len(tail) <= maxTail
}
