// Package units forwards to the package of that name under the module's internal folder.
package units

import "github.com/tutti-hpc/tutti/internal/units"

// MaxSize is [units.MaxSize].
const MaxSize = units.MaxSize

// The functions of the same names in [units].
var (
	ParseSize = units.ParseSize
	Size      = units.Size
	Figure    = units.Figure
)

// Count is [units.Count].
func Count[N int | int64](n N, noun string) string { return units.Count(n, noun) }
