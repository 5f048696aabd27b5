package chart

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/internal/units"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// An axis has a range, which must not be empty, and ticks whose labels do not touch.
type axis struct {
	label    string
	min, max float64
	log      bool
	ticks    []plot.Tick
	noGrid   bool
}

// apply hands over the ticks on a scale from 0 to 1, since gonum/plot pads a logarithmic axis by a misplaced label.
func (a axis) apply(to *plot.Axis) {
	to.Label.Text, to.Min, to.Max, to.Width = a.label, 0, 1, 0
	to.Label.TextStyle.Font.Size, to.Tick.Label.Font.Size = labelPen.size, tickPen.size
	to.Padding, to.Label.Padding, to.Tick.Length = 0, 3, 4
	ticks := lo.Map(a.ticks, func(t plot.Tick, _ int) plot.Tick { return plot.Tick{Value: a.norm(t.Value), Label: t.Label} })
	to.Tick.Marker = plot.ConstantTicks(lo.Filter(ticks, func(t plot.Tick, _ int) bool { return t.Value >= 0 && t.Value <= 1 }))
}

// norm maps the range to that from 0 to 1.
func (a axis) norm(x float64) float64 {
	if a.log {
		return plot.LogScale{}.Normalize(a.min, a.max, x)
	}
	return plot.LinearScale{}.Normalize(a.min, a.max, x)
}

// widen adds shares of the range at its ends.
func (a axis) widen(below, above float64) axis {
	if a.log {
		ratio := a.max / a.min
		a.min, a.max = a.min/math.Pow(ratio, below), a.max*math.Pow(ratio, above)
	} else {
		span := a.max - a.min
		a.min, a.max = a.min-below*span, a.max+above*span
	}
	return a
}

// An area is the space within a pair of axes.
type area struct {
	draw.Canvas
	x, y axis
}

// at returns the place of a value, or the nearest one within the axes.
func (a area) at(x, y float64) vg.Point {
	within := func(ax axis, v float64) float64 { return ax.norm(min(max(v, ax.min), ax.max)) }
	return vg.Point{X: a.X(within(a.x, x)), Y: a.Y(within(a.y, y))}
}

type plotterFunc func(draw.Canvas)

func (f plotterFunc) Plot(c draw.Canvas, _ *plot.Plot) { f(c) }

// axes draws a pair of axes with their grid, between shade, which may be nil, and over.
func axes(c draw.Canvas, x, y axis, shade, over func(area)) {
	p := plot.New()
	p.BackgroundColor = nil
	x.apply(&p.X)
	y.apply(&p.Y)
	grid := plotter.NewGrid()
	grid.Vertical, grid.Horizontal = draw.LineStyle{Color: faint, Width: 0.4}, draw.LineStyle{Color: faint, Width: 0.4}
	if x.noGrid {
		grid.Vertical.Color = nil
	}
	if y.noGrid {
		grid.Horizontal.Color = nil
	}
	p.Add(plotterFunc(func(c draw.Canvas) {
		if shade != nil {
			shade(area{c, x, y})
		}
		grid.Plot(c, p)
		over(area{c, x, y})
		c.SetLineStyle(p.X.Tick.LineStyle)
		c.Stroke(c.Path())
	}))
	// gonum/plot lowers the top for a label near it, which would leave panels of different heights.
	c.Max.Y += c.Max.Y - p.DataCanvas(c).Max.Y
	p.Draw(c)
}

// number writes a tick's value without the noise of its arithmetic.
func number(x float64) string {
	short := strconv.FormatFloat(x, 'g', 6, 64)
	if x != 0 && (x < 1e-4 || x >= 1e8) {
		return short
	}
	rounded, _ := strconv.ParseFloat(short, 64)
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	if whole := len(strconv.Itoa(int(rounded))); whole > 4 {
		for i := whole - 3; i > 0; i -= 3 {
			text = text[:i] + " " + text[i:]
		}
	}
	return text
}

// evenTicks returns some five multiples of a round step.
func evenTicks(low, high float64) []plot.Tick {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/7)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if (high-low)/(step*factor) <= 7 {
			step *= factor
			break
		}
	}
	var ticks []plot.Tick
	for i := math.Ceil(low / step); i*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: number(math.Abs(i * step))})
	}
	return ticks
}

// linearAxis runs from zero to a little above the values.
func linearAxis(label string, values []float64) axis {
	high := max(slices.Max(values), 1e-30) * 1.1
	return axis{label: label, max: high, ticks: evenTicks(0, high)}
}

// logRange spans positive values, and at least a fifth of the least, so that noise does not look like a trend.
func logRange(label string, values []float64) axis {
	low, high := slices.Min(values), slices.Max(values)
	stretch := math.Sqrt(max(1.2*low/high, 1))
	return axis{label: label, min: low / stretch, max: high * stretch, log: true}
}

func logAxis(label string, values []float64) axis {
	return logRange(label, values).widen(0.06, 0.08).withDecades()
}

// withDecades labels the roundest numbers of which the range has enough.
func (a axis) withDecades() axis {
	first, last := int(math.Floor(math.Log10(a.min))), int(math.Ceil(math.Log10(a.max)))
	stride := (last-first)/9 + 1
	for _, labelled := range [][]float64{{1}, {1, 2, 5}, {1, 1.5, 2, 3, 5, 7}} {
		a.ticks = nil
		for exponent := first; exponent <= last; exponent++ {
			for _, mantissa := range []float64{1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9} {
				switch value := mantissa * math.Pow10(exponent); {
				case value < a.min || value > a.max:
				case slices.Contains(labelled, mantissa) && exponent%stride == 0:
					a.ticks = append(a.ticks, plot.Tick{Value: value, Label: number(value)})
				case mantissa != 1.5 && stride == 1:
					a.ticks = append(a.ticks, plot.Tick{Value: value})
				}
			}
		}
		if count := lo.CountBy(a.ticks, func(t plot.Tick) bool { return !t.IsMinor() }); count >= 4 || count == 3 && len(labelled) == 1 {
			return a
		}
	}
	a.ticks = evenTicks(a.min, a.max)
	return a
}

// thinned keeps every label, or every second, fourth and so on, so that none touch on an axis of that length.
func (a axis) thinned(length vg.Length) axis {
	for stride := 1; ; stride *= 2 {
		ticks, labels, free, touch := slices.Clone(a.ticks), 0, vg.Length(math.Inf(-1)), false
		for i := len(ticks) - 1; i >= 0; i-- {
			if ticks[i].IsMinor() {
				continue
			}
			if labels++; (labels-1)%stride != 0 {
				ticks[i].Label = ""
				continue
			}
			x, half := vg.Length(1-a.norm(ticks[i].Value))*length, tickPen.width(ticks[i].Label)/2
			touch, free = touch || x-half < free, x+half+4
		}
		if !touch {
			a.ticks = ticks
			return a
		}
	}
}

// sizeNames writes exact bytes where rounding would make two sizes look alike.
func sizeNames(sizes []int64) []string {
	if len(lo.UniqBy(sizes, units.Size)) < len(sizes) {
		return lo.Map(sizes, func(size int64, _ int) string { return fmt.Sprintf("%d B", size) })
	}
	return lo.Map(sizes, func(size int64, _ int) string { return units.Size(size) })
}

// sizeAxis is logarithmic over rising sizes above zero, with labels at powers of two if it spans several.
func sizeAxis(sizes []int64) axis {
	values := lo.Map(sizes, func(size int64, _ int) float64 { return float64(size) })
	a := axis{label: "Message size", min: values[0], max: values[len(values)-1], log: true}
	if a.max < a.min*1.0001 {
		a = logRange(a.label, values)
	}
	a = a.widen(0.035, 0.035)
	first, last := int(math.Ceil(math.Log2(a.min))), int(math.Floor(math.Log2(a.max)))
	if last-first < 2 && len(sizes) > 8 {
		unit := int64(1) << (max(first, 0) / 10 * 10)
		_, name, _ := strings.Cut(units.Size(unit), " ")
		a.ticks = lo.Map(evenTicks(a.min/float64(unit), a.max/float64(unit)), func(t plot.Tick, _ int) plot.Tick {
			return plot.Tick{Value: t.Value * float64(unit), Label: t.Label + " " + name}
		})
		return a.thinned(axesWidth)
	}
	if last-first < 2 {
		for i, name := range sizeNames(sizes) {
			a.ticks = append(a.ticks, plot.Tick{Value: values[i], Label: name})
		}
		return a.thinned(axesWidth)
	}
	stride := int(math.Ceil(math.Log2(a.max/a.min) * float64((tickPen.width("512 MiB")+3)/axesWidth)))
	// Where sizes leave out powers of two, the labels go to some that were measured.
	anchor := 0
	exponents := lo.Map(values, func(v float64, _ int) int { return int(math.Round(math.Log2(v))) })
	if n := len(exponents); n > 1 && exponents[n-1]-exponents[n-2] > 1 {
		step := exponents[n-1] - exponents[n-2]
		anchor, stride = exponents[n-1], (stride+step-1)/step*step
	}
	for exponent := max(first, 0); exponent <= min(last, 62); exponent++ {
		tick := plot.Tick{Value: math.Ldexp(1, exponent)}
		if (exponent-anchor)%stride == 0 {
			tick.Label = units.Size(1 << exponent)
		}
		a.ticks = append(a.ticks, tick)
	}
	return a
}

// countAxis is logarithmic, with a tick at each of the rising counts. Where not all labels fit, powers of two keep theirs.
func countAxis(label string, counts []int, length vg.Length) axis {
	a := logRange(label, lo.Map(counts, func(n int, _ int) float64 { return float64(n) })).widen(0.08, 0.08)
	a.ticks = lo.Map(counts, func(n int, _ int) plot.Tick { return plot.Tick{Value: float64(n), Label: strconv.Itoa(n)} })
	thin := a.thinned(length)
	if powers := lo.Filter(counts, func(n int, _ int) bool { return n&(n-1) == 0 }); len(powers) > 2 && !slices.Equal(thin.ticks, a.ticks) {
		for i, n := range counts {
			if !slices.Contains(powers, n) {
				a.ticks[i].Label = ""
			}
		}
		return a.thinned(length)
	}
	return thin
}

// placeAxis has a place of width 1 around 0, 1, 2 and so on for each name.
func placeAxis(label string, names []string) axis {
	a := axis{label: label, min: -0.5, max: float64(len(names)) - 0.5, noGrid: true}
	for i, name := range names {
		a.ticks = append(a.ticks, plot.Tick{Value: float64(i), Label: printable(name, 40)})
	}
	return a
}

// rising returns the places that the items have on an axis, each once.
func rising[T any, N int | int64](items []T, place func(T) N) []N {
	return slices.Sorted(maps.Keys(lo.KeyBy(items, place)))
}
