package chart

import (
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/internal/units"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// mostCurves is how many series one figure can show clearly.
const mostCurves = 12

// A page is the part of some rows that one figure shows.
type page struct {
	rows        []dataset.Row
	title, name string // what the page adds to those of the figure
}

// pages splits rows with too many layers, and keeps the variants of a contender together where they fit.
func pages(rows []dataset.Row) []page {
	var sets [][]dataset.Layer
	for _, variants := range lo.PartitionBy(dataset.Layers(rows), func(l dataset.Layer) [2]string { return [2]string{l.Name, l.Transport} }) {
		for part := range slices.Chunk(variants, mostCurves) {
			if len(sets) == 0 || len(sets[len(sets)-1])+len(part) > mostCurves {
				sets = append(sets, nil)
			}
			sets[len(sets)-1] = append(sets[len(sets)-1], part...)
		}
	}
	all := make([]page, len(sets))
	for i, layers := range sets {
		all[i].rows = lo.Filter(rows, func(r dataset.Row, _ int) bool { return slices.Contains(layers, r.Layer) })
		if len(sets) > 1 {
			all[i].title, all[i].name = fmt.Sprintf(" (part %d of %d)", i+1, len(sets)), fmt.Sprintf("part%d", i+1)
		}
	}
	return all
}

// curves returns a curve for each layer that has rows.
func (ls looks) curves(rows []dataset.Row, common dataset.Variant, at func(dataset.Row) point) []curve {
	return lo.Map(dataset.Layers(rows), func(layer dataset.Layer, _ int) curve {
		own := lo.Filter(rows, func(r dataset.Row, _ int) bool { return r.Layer == layer })
		return curve{layer.Without(common).String(), ls[layer], lo.Map(own, func(r dataset.Row, _ int) point { return at(r) })}
	})
}

func bytesOf(r dataset.Row) int64 { return r.Bytes }

func timeAt(r dataset.Row) point {
	return point{float64(r.Bytes), r.Time, r.Low, r.High, flawOf(r.Case)}
}

// A quantity is something to draw against size.
type quantity struct {
	kind         Kind
	title, label string
	has          func(dataset.Row) bool
	at           func(dataset.Row) point
	note         string
}

var quantities = []quantity{
	{Latency, "Latency", "Time per call (µs)", func(r dataset.Row) bool { return !r.RateOnly }, timeAt, ""},
	{
		Bandwidth, "Bus bandwidth", "Bus bandwidth (GB/s)", func(r dataset.Row) bool { return r.BusBW > 0 },
		func(r dataset.Row) point {
			return point{float64(r.Bytes), r.BusBW, r.BusBW * r.Time / r.High, r.BusBW * r.Time / r.Low, flawOf(r.Case)}
		},
		"Bus bandwidth is that of nccl-tests, in decimal GB/s.",
	},
	{
		Speedup, "Speed-up over the vendor", "Vendor’s time ÷ this time", func(r dataset.Row) bool { return r.Speedup > 0 && !r.IsVendor() },
		func(r dataset.Row) point { return point{float64(r.Bytes), r.Speedup, math.NaN(), math.NaN(), nil} },
		"Both times of a ratio come from the same job.",
	},
}

// againstSize draws each quantity that the comparison has.
func (ls looks) againstSize(c dataset.Comparison) []Figure {
	rows, note := []dataset.Row(c), ""
	if sized := lo.Filter(rows, func(r dataset.Row, _ int) bool { return r.Bytes > 0 }); len(sized) > 0 && len(sized) < len(rows) {
		rows, note = sized, "Calls of 0 bytes have no place on the axis."
	}
	var figures []Figure
	for _, q := range quantities {
		shown := lo.Filter(rows, func(r dataset.Row, _ int) bool { return q.has(r) })
		all := pages(shown)
		for _, p := range all {
			f, common := about(q.kind, p.rows)
			f.Name = fileName(q.kind, subjectName(c[0].Subject()), scaleName(c[0].Scale()), p.name)
			f.Title = q.title + ": " + c.Title() + p.title
			f.caveats = dataset.Caveats(c)
			curves := ls.curves(p.rows, common, q.at)
			f.legend, f.notes = keysOf(curves), []string{method(p.rows), barNote(curves), q.note, note}
			// All pages have the same scale.
			q.draw(&f, curves, rising(p.rows, bytesOf), lo.Map(shown, func(r dataset.Row, _ int) point { return q.at(r) }))
			figures = append(figures, f)
		}
	}
	return figures
}

func (q quantity) draw(f *Figure, curves []curve, sizes []int64, all []point) {
	values, single := lo.Map(all, func(p point, _ int) float64 { return p.y }), len(sizes) == 1
	if single {
		values = append(values, lo.FilterMap(all, func(p point, _ int) (float64, bool) { return p.high, p.hasInterval() })...)
	}
	var (
		y      axis
		under  func(area)
		base   float64
		suffix string
	)
	switch {
	case q.kind == Speedup:
		y, under, base, suffix = speedupAxis(q.label, values), shadeLosses, 1, "×"
		f.legend = append(f.legend, key{"slower than the vendor", func(c draw.Canvas, at vg.Point) {
			paint(c, swatch(at).Path(), lossShade, draw.LineStyle{Color: grey, Width: 0.3})
		}})
	case q.kind == Latency && !single:
		y = logAxis(q.label, values)
	default:
		y = linearAxis(q.label, values)
	}
	if !single {
		f.body = func(c draw.Canvas) {
			axes(c, sizeAxis(sizes), y, under, func(a area) {
				a.level(base)
				a.curves(curves)
			})
		}
		return
	}
	x := placeAxis("Message size", []string{units.Size(sizes[0])})
	if sizes[0] == 0 {
		x.label, x.ticks = "", nil
	}
	if slices.ContainsFunc(all, point.hasInterval) {
		f.notes[1] = "Vertical lines are 95% intervals."
	}
	y = y.widen(0.03*base, 0.03) // for the values at the ends of the columns
	f.height, f.body = 190, func(c draw.Canvas) {
		axes(c, x, y, under, func(a area) {
			a.level(base)
			a.columns(curves, base, suffix)
		})
	}
}

// speedupAxis is logarithmic, so that half as fast is as far from 1 as twice as fast, and always shows both sides.
func speedupAxis(label string, values []float64) axis {
	a := logRange(label, append(values, 0.9, 1.1)).widen(0.1, 0.1).withDecades()
	for i, t := range a.ticks {
		if !t.IsMinor() {
			a.ticks[i].Label += "×"
		}
	}
	return a
}

func shadeLosses(a area) {
	paint(a.Canvas, vg.Rectangle{Min: a.Min, Max: a.at(a.x.max, 1)}.Path(), lossShade, draw.LineStyle{})
}

// level draws a line across the axes, unless y is 0.
func (a area) level(y float64) {
	if y != 0 {
		a.StrokeLines(draw.LineStyle{Color: black, Width: 1}, []vg.Point{a.at(a.x.min, y), a.at(a.x.max, y)})
	}
}
