package units

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "8": 8, "8B": 8, "4K": 4096, "4k": 4096, "1.5G": 3 << 29, "128MB": 128 << 20,
		"1GiB": 1 << 30, "4 KiB": 4096, ".5K": 512, "1e6": 1e6, "1T": 1 << 40,
	} {
		got, err := ParseSize(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"": "not a size", "-8": "not a size", "4X": "not a size", "K": "not a size", "1,5G": "not a size", "NaN": "not a size",
		"1.5": "whole number", "1e400": "cannot fit", "99999999T": "cannot fit",
	} {
		_, err := ParseSize(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestSize(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0 B", 1023: "1023 B", 1024: "1 KiB", 4092: "3.996 KiB", 3 << 29: "1.5 GiB"} {
		assert.Equal(t, want, Size(bytes))
	}
}

func TestFigure(t *testing.T) {
	for x, want := range map[float64]string{0.09812: "0.098", 0.5: "0.500", 1.234: "1.23", 9.996: "10.0", 99.96: "100", 25012.7: "25013"} {
		assert.Equal(t, want, Figure(x))
	}
}
