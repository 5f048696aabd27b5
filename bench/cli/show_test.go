package cli_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestShowDecodesText(t *testing.T) {
	for _, kind := range []string{"results", "pipeline"} {
		t.Run(kind, func(t *testing.T) {
			text, err := os.ReadFile("../../testdata/" + kind + "/v1.jsonl")
			require.NoError(t, err)
			testscript.Run(t, testscript.Params{Dir: "testdata/show", Setup: func(env *testscript.Env) error {
				write := func(name string, as encoding.Encoding) error {
					content, err := as.NewEncoder().Bytes(text)
					return errors.Join(err, os.WriteFile(filepath.Join(env.WorkDir, name), content, 0o666))
				}
				return errors.Join(write("utf8.jsonl", unicode.UTF8), write("marked.jsonl", unicode.UTF8BOM),
					write("utf16.jsonl", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)))
			}})
		})
	}
}
