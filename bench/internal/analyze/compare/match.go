package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

// match lays the sides side by side, in the order of the base.
func match(base, fresh []*reading) []Curve {
	for _, r := range slices.Concat(base, fresh) {
		r.key = r.Identity
		r.key.Root = max(r.Root, 0) // OSU does not print it
		if r.vendors || r.Transport == tuning.Local.String() {
			r.key.Transport = "" // there is no other to ask for, though CSV reads as if it had been
		}
	}
	// What was changed on purpose, or is only a name, must not keep the sides apart.
	overlook(base, fresh, func(id *Identity) *string { return &id.Label }, disjoint)
	overlook(base, fresh, func(id *Identity) *string { return &id.Place }, disjoint)
	overlook(base, fresh, func(id *Identity) *string { return &id.Settings }, single)
	overlook(base, fresh, func(id *Identity) *string { return &id.Timing }, single)
	overlook(base, fresh, func(id *Identity) *dataset.Scale { return &id.Scale }, single)
	overlook(base, fresh, func(id *Identity) *string { return &id.Dtype }, unstated)
	overlook(base, fresh, func(id *Identity) *string { return &id.Op }, unstated)
	steps := func(side []*reading) []*reading {
		return lo.Filter(side, func(r *reading, _ int) bool { return r.Pipeline != "" })
	}
	overlook(steps(base), steps(fresh), func(id *Identity) *string { return &id.Algorithm }, single)

	isNew := map[*reading]bool{}
	for _, r := range fresh {
		isNew[r] = true
	}
	var curves []Curve
	for _, all := range lo.PartitionBy(slices.Concat(base, fresh), func(r *reading) Identity { return r.key }) {
		sides := [2]map[int64][]*reading{{}, {}}
		for _, r := range all {
			side := sides[0]
			if isNew[r] {
				side = sides[1]
			}
			side[r.size] = append(side[r.size], r)
		}
		for _, side := range sides {
			for size, launches := range side {
				// Disturbed launches count only if there are no others, or for their wrong data.
				if quiet := lo.Reject(launches, func(r *reading, _ int) bool { return r.busy && !r.wrong }); len(quiet) > 0 {
					side[size] = quiet
				}
			}
		}
		curve := Curve{Identity: all[0].Identity, Cases: matchSizes(all[0].Identity, sides[0], sides[1])}
		for _, c := range curve.Cases {
			curve.Launches = [2]int{max(curve.Launches[0], len(c.base)), max(curve.Launches[1], len(c.fresh))}
		}
		curves = append(curves, curve)
	}
	return curves
}

// overlook drops a field from all keys if the values that it has on the two sides are such.
func overlook[T comparable](base, fresh []*reading, field func(*Identity) *T, such func(a, b []T) bool) {
	value := func(r *reading, _ int) T { return *field(&r.key) }
	if such(lo.Uniq(lo.Map(base, value)), lo.Uniq(lo.Map(fresh, value))) {
		for _, r := range slices.Concat(base, fresh) {
			*field(&r.key) = *new(T)
		}
	}
}

func single[T comparable](a, b []T) bool { return len(a) == 1 && len(b) == 1 }

func disjoint(a, b []string) bool {
	return !slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

func unstated(a, b []string) bool {
	return lo.CountBy(slices.Concat(a, b), func(name string) bool { return name != "" }) == 1
}

// grain is the bytes to a multiple of which nccl-tests rounds a block down, since the end of 2024.
const grain = 16

func matchSizes(id Identity, base, fresh map[int64][]*reading) (cases []Case) {
	unit := int64(grain * max(id.Ranks, 1))
	roundedAlike := func(a, b int64) bool {
		if id.Ranks == 0 {
			return math.Abs(float64(a-b)) < 1e-3*float64(a)
		}
		return a/unit == b/unit && a >= unit
	}
	newSizes := slices.Sorted(maps.Keys(fresh))
	rounds := id.Algorithm == result.NCCL
	// A version that rounds prints smaller sizes as 0, and so cannot measure them.
	coarse := rounds && len(newSizes) > 0 && newSizes[0] < 2*unit && !slices.ContainsFunc(newSizes, func(size int64) bool { return size%unit != 0 })
	unmatched := slices.DeleteFunc(newSizes, func(size int64) bool { return base[size] != nil })
	for _, size := range slices.Sorted(maps.Keys(base)) {
		c := Case{Size: size, base: base[size], fresh: fresh[size]}
		if c.fresh == nil && rounds {
			if i := slices.IndexFunc(unmatched, func(other int64) bool { return roundedAlike(size, other) }); i >= 0 {
				c.fresh = fresh[unmatched[i]]
				unmatched = slices.Delete(unmatched, i, i+1)
			} else if coarse && size < unit && id.Ranks > 1 && result.BusFactor(id.Collective, id.Ranks) < 1 && id.Collective != "allreduce" {
				continue
			}
		}
		cases = append(cases, c)
	}
	for _, size := range unmatched {
		cases = append(cases, Case{Size: size, fresh: fresh[size]})
	}
	slices.SortFunc(cases, func(a, b Case) int { return cmp.Compare(a.Size, b.Size) })
	return cases
}
