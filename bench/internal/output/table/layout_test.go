package table

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAlign(t *testing.T) {
	assert.Equal(t, ""+
		"  name     µs  note\n"+
		"  環        1\n"+
		"  a [m b  100  x y\n",
		Align("lr", [][]string{{"name", "µs", "note"}, {"環", "1"}, {"a\x1b[m\tb", "100", "x\ny"}}))
	assert.Empty(t, Align("lr", nil))
}
