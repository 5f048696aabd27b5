// Package units reads and writes the quantities that people type and read: sizes and short times.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// MaxSize is the largest size that ParseSize accepts. It is far beyond any
// machine's memory, and leaves room to multiply by a rank count.
const MaxSize = 1 << 46

var sizePattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)(e\+?\d+)? ?(?:([kmgt])(?:i?b)?|b)?$`)

// ParseSize reads a number of bytes such as 8, 4K, 1.5G or 128MB. As in
// nccl-tests, K, M and G are powers of 1024 however they are spelled.
func ParseSize(text string) (int64, error) {
	m := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return 0, fmt.Errorf("%q is not a size; write it like 8, 4K, 1.5G or 128MB", text)
	}
	n, err := strconv.ParseFloat(m[1]+m[2], 64)
	if m[3] != "" {
		n = math.Ldexp(n, 10*(1+strings.Index("kmgt", m[3])))
	}
	switch {
	case err != nil || n > MaxSize:
		return 0, fmt.Errorf("%s cannot fit in memory; the largest size is %s", text, Size(MaxSize))
	case m[3] == "" && n != math.Trunc(n):
		return 0, fmt.Errorf("%s is not a whole number of bytes", text)
	}
	return int64(n), nil
}

// Size writes bytes in the largest binary unit that keeps it at 1 or more,
// with at most four significant digits: "8 B", "4 KiB", "1.5 GiB".
func Size(bytes int64) string {
	n, unit := float64(bytes), 0
	names := [...]string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for n >= 1024 {
		n /= 1024
		unit++
	}
	return strconv.FormatFloat(n, 'g', 4, 64) + " " + names[unit]
}

// Figure writes x with three significant digits, or all of its whole digits if it has more.
func Figure(x float64) string {
	decimals := 0
	for limit := 99.95; math.Abs(x) < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// Count writes n and the noun, in the plural unless n is 1.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
