package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/units"
)

// A namer names layers without what the heading says of them all.
type namer struct{ common dataset.Variant }

func (n namer) name(l dataset.Layer) string { return l.Without(n.common).String() }

func compare(c dataset.Comparison) Section {
	n := namer{dataset.Common(dataset.Layers(c))}
	s := Section{Title: dataset.Join(c.Title(), n.common.String())}
	s.add(Caveat, dataset.Caveats(c)...)
	valid := lo.Filter(c, func(r dataset.Row, _ int) bool { return r.Valid() })
	if len(valid) == 0 {
		return s
	}
	overall := n.leaders(valid)
	s.add(Plain, overall...)
	launch := func(r dataset.Row) [2]string { return [2]string{r.Source, r.Settings} }
	if len(overall) > 0 && len(lo.UniqBy(valid, launch)) > 1 && slices.ContainsFunc(valid, func(r dataset.Row) bool { return r.Launches == 1 }) {
		s.add(Caveat, "The series come from separate launches that were not repeated. Launches can differ by more than their intervals show.")
	}
	if best := n.bestVariants(valid); len(best) < len(valid) {
		s.add(Plain, within("With the best series of each contender", n.leaders(best)))
	}
	if vendor := n.leaders(lo.Filter(valid, func(r dataset.Row, _ int) bool { return r.IsVendor() })); !slices.Equal(vendor, overall) {
		s.add(Plain, within("Among the vendor’s series", vendor))
	}

	ours := lo.Filter(valid, func(r dataset.Row, _ int) bool { return !r.IsVendor() })
	if byTransport := lo.PartitionBy(ours, func(r dataset.Row) string { return r.Layer.Transport }); len(byTransport) > 1 {
		transports := lo.Map(byTransport, func(rows dataset.Comparison, _ int) string { return cmp.Or(rows[0].Layer.Transport, "an unknown one") })
		s.add(Plain, "The transports differ ("+dataset.And(transports)+"), so a gap between contenders on two of them is not the algorithm’s alone.")
		for i, rows := range byTransport {
			if leaders := n.leaders(rows); !slices.Equal(leaders, overall) {
				s.add(Plain, within("On "+transports[i]+" alone", leaders))
			}
		}
	}
	for _, rows := range lo.PartitionBy(ours, func(r dataset.Row) dataset.Layer { return r.Layer }) {
		s.add(againstVendor(n.name(rows[0].Layer), "the vendor", Speedups(rows)))
	}
	if ratios := overBestVendor(valid); len(ratios) > 0 {
		whom := "the best of the vendor’s series"
		if len(lo.UniqBy(valid, func(r dataset.Row) dataset.Variant { return r.Layer.Variant })) > 1 {
			whom += ", which may come from another launch"
		}
		s.add(againstVendor("The best of Tutti at each size", whom, ratios))
	}
	s.add(Plain, n.extremes(valid))
	return s
}

// within says of which part of a comparison the sentences hold, if there are any.
func within(part string, sentences []string) string {
	if len(sentences) == 0 {
		return ""
	}
	return part + ": " + strings.Join(sentences, " ")
}

// bestVariants keeps each contender's fastest row at each size, so that a tie among its own settings does not hide its lead.
func (n namer) bestVariants(rows []dataset.Row) []dataset.Row {
	type call struct {
		name, transport string
		bytes           int64
	}
	variants := lo.PartitionBy(rows, func(r dataset.Row) call { return call{r.Layer.Name, r.Layer.Transport, r.Bytes} })
	return lo.Map(variants, func(rows []dataset.Row, _ int) dataset.Row {
		best := slices.MinFunc(rows, func(a, b dataset.Row) int { return cmp.Compare(a.Time, b.Time) })
		best.Layer.Variant = n.common
		return best
	})
}

// Speedups returns the speed-ups that the rows of one layer have.
func Speedups(rows []dataset.Row) []result.Ratio {
	return lo.FilterMap(rows, func(r dataset.Row, _ int) (result.Ratio, bool) {
		return result.Ratio{Bytes: r.Bytes, Value: r.Speedup, Tie: r.Tied}, r.Speedup > 0
	})
}

// where names the size of a speed-up, unless that is a tie.
func where(r result.Ratio) string {
	if r.Tie {
		return " (a tie)"
	}
	return span(r.Bytes, r.Bytes)
}

func againstVendor(who, whom string, ratios []result.Ratio) (Tone, string) {
	if len(ratios) == 0 {
		return Plain, ""
	}
	t := result.TrendOf(ratios)
	text := fmt.Sprintf("%s against %s: %s", who, whom, Times(t.GeoMean))
	if t.Sizes > 1 {
		text += fmt.Sprintf(" (geometric mean), from %s%s to %s%s",
			Times(t.Worst.Value), where(t.Worst), Times(t.Best.Value), where(t.Best))
	}
	if t.Ties > 0 && t.Ties < t.Sizes {
		text += ", with a tie at " + units.Count(t.Ties, "size")
	}
	switch {
	case t.Ties == t.Sizes:
		return Plain, text + ". It is a tie."
	case t.Losses == 0 && t.Sizes == 1:
		return Plain, text + "."
	case t.Losses == 0:
		return Plain, text + ". It is slower at no size."
	case t.Sizes == 1:
		return Loss, text + ". It is slower."
	case t.Losses == t.Sizes:
		return Loss, text + ". It is slower at every size."
	}
	var spans []string
	for i := 0; i < len(ratios); i++ {
		if first := i; ratios[i].IsLoss() {
			for i+1 < len(ratios) && ratios[i+1].IsLoss() {
				i++
			}
			spans = append(spans, cmp.Or(strings.TrimSpace(span(ratios[first].Bytes, ratios[i].Bytes)), "at 0 B"))
		}
	}
	return Loss, fmt.Sprintf("%s. It is slower at %d of %d sizes: %s.", text, t.Losses, t.Sizes, dataset.And(spans))
}

// overBestVendor compares the best of each side, if the vendor ran in several ways.
func overBestVendor(rows []dataset.Row) []result.Ratio {
	if len(dataset.Layers(lo.Filter(rows, func(r dataset.Row, _ int) bool { return r.IsVendor() }))) < 2 {
		return nil
	}
	var ratios []result.Ratio
	for _, c := range dataset.Comparison(rows).Contests() {
		if speedup := result.BestSpeedup(lo.Map(c, func(r dataset.Row, _ int) result.Row { return r.Row })); speedup.Value > 0 {
			ratios = append(ratios, speedup)
		}
	}
	return ratios
}

func (n namer) extremes(rows []dataset.Row) string {
	quickest := slices.MinFunc(rows, func(a, b dataset.Row) int { return cmp.Compare(a.Time, b.Time) })
	widest := slices.MaxFunc(rows, func(a, b dataset.Row) int { return cmp.Compare(a.BusBW, b.BusBW) })
	text := fmt.Sprintf("The least time is %s µs, by %s%s.", units.Figure(quickest.Time), n.name(quickest.Layer), span(quickest.Bytes, quickest.Bytes))
	if quickest.RateOnly {
		text = ""
	}
	if widest.BusBW >= 0.001 {
		text += fmt.Sprintf(" Bus bandwidth peaks at %s GB/s, with %s%s.", units.Figure(widest.BusBW), n.name(widest.Layer), span(widest.Bytes, widest.Bytes))
	}
	return strings.TrimSpace(text)
}

// groups ranks the node groups of each job, for each contender at the largest size that they all have.
func groups(rows []dataset.Row) []Section {
	return lo.Map(dataset.Jobs(rows), func(job []dataset.Row, _ int) Section {
		n := namer{dataset.Common(dataset.Layers(job))}
		s := Section{Title: "Node groups: " + dataset.Join(job[0].Job().String(), units.Count(job[0].JobRanks, "rank"), n.common.String())}
		size, _ := dataset.NominalSizes(job)
		for _, own := range lo.PartitionBy(lo.Filter(job, func(r dataset.Row, _ int) bool { return r.Valid() }), dataset.Row.Contender) {
			kinds := func(rows []dataset.Row) int {
				return len(lo.UniqBy(rows, func(r dataset.Row) string { return r.Group }))
			}
			if kinds(own) < 2 {
				continue
			}
			largest := slices.MaxFunc(lo.PartitionBy(own, size), func(a, b []dataset.Row) int {
				return cmp.Or(kinds(a)-kinds(b), cmp.Compare(size(a[0]), size(b[0])))
			})
			slices.SortFunc(largest, func(a, b dataset.Row) int { return cmp.Compare(a.Time, b.Time) })
			times := lo.Map(largest, func(r dataset.Row, _ int) string {
				return fmt.Sprintf("%s %s µs", dataset.Layer{Name: r.Group, Transport: r.Transport}, units.Figure(r.Time))
			})
			for i, r := range largest[1:] {
				if r.Low <= largest[i].High {
					times[i+1] += " (within the noise of " + largest[i].Group + ")"
				}
			}
			who := n.name(dataset.Layer{Name: own[0].Algorithm, Variant: own[0].Layer.Variant})
			s.add(Plain, fmt.Sprintf("%s%s, the fastest first: %s.", who, span(size(largest[0]), size(largest[0])), dataset.Join(times...)))
		}
		if len(s.Findings) > 0 {
			s.add(Caveat, dataset.Caveats(job)...)
		}
		return s
	})
}
