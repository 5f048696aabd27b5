package textfile_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/host/textfile"
)

func TestEncodings(t *testing.T) {
	for content, want := range map[string]string{
		"":                      "",
		"µs":                    "µs",
		"\ufeffµs":              "µs",
		"\xff\xfe\xb5\x00s\x00": "µs",
		"\xfe\xff\x00\xb5\x00s": "µs",
		"\ufeffa\n\ufeffb":      "a\nb",
		"\xb5s":                 "\ufffds",
	} {
		text, err := io.ReadAll(textfile.NewReader(strings.NewReader(content)))
		require.NoError(t, err)
		assert.Equal(t, want, string(text), "%q", content)
	}
}
