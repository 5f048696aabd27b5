package result

// Pool makes one run of the finished launches of each combination of a sweep, and leaves other runs as they are.
// The samples of a pooled case are the medians of its launches, since launches differ more than the samples of one do.
func Pool(runs []Run) []Run {
	var combinations [][]Run
	index := map[combination]int{}
	for _, run := range runs {
		if run.Header.Repeat == 0 || run.End == nil || len(run.Cases) == 0 {
			combinations = append(combinations, []Run{run})
			continue
		}
		h := run.Header
		key := combination{run.Cases[0].Series, h.Ranks, h.Method(), h.Timing, h.Machine.CPU, Library{}, GPU{}}
		if h.MPI != nil {
			key.library = *h.MPI
		}
		if h.GPU != nil {
			key.gpu = *h.GPU
		}
		if _, known := index[key]; !known {
			index[key], combinations = len(combinations), append(combinations, nil)
		}
		combinations[index[key]] = append(combinations[index[key]], run)
	}
	pooled := make([]Run, len(combinations))
	for i, repeats := range combinations {
		pooled[i] = pool(repeats)
	}
	return pooled
}

// A combination is what repeats have in common. A sweep that was resumed on another machine, MPI or GPU has more of them.
type combination struct {
	first       Series
	ranks       int
	method      Method
	timing, cpu string
	library     Library
	gpu         GPU
}

func pool(repeats []Run) Run {
	if len(repeats) == 1 {
		return repeats[0]
	}
	type key struct {
		Series
		bytes                int64
		algorithm, transport string
	}
	pooled := Run{Header: repeats[0].Header, End: repeats[0].End}
	pooled.Header.Repeat, pooled.Header.Pooled = 0, len(repeats)
	index := map[key]int{}
	for _, run := range repeats {
		for _, c := range run.Cases {
			k := key{c.Series, c.Bytes, c.Algorithm, c.Requested}
			if _, known := index[k]; !known {
				index[k] = len(pooled.Cases)
				pooled.Cases = append(pooled.Cases, c)
				pooled.Cases[index[k]].Samples, pooled.Cases[index[k]].Pooled = nil, true
			}
			into := &pooled.Cases[index[k]]
			// Disturbed launches count only if there are no others.
			if into.Busy && !c.Busy && c.Skipped == "" {
				into.Samples, into.Busy, into.Barrier = nil, false, c.Barrier
			}
			if c.Skipped == "" && c.Busy == into.Busy {
				into.Samples = append(into.Samples, Median(c.Samples))
			}
			if c.Failed {
				into.Failed, into.Skipped = true, c.Skipped
			}
			if into.OverBudget = into.OverBudget || c.OverBudget; c.IsWrong() {
				into.Wrong = c.Wrong
			}
		}
	}
	return pooled
}
