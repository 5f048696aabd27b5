// Package sweep runs one job for each combination of rank count and settings,
// and keeps the results in a folder from which a sweep that was cut short goes on.
package sweep

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/launch"
	"github.com/tutti-hpc/tutti/bench/internal/sweep/preset"
	"github.com/tutti-hpc/tutti/internal/units"
)

// MaxJobs bounds a sweep, whose manifest is written anew for each job.
const MaxJobs = 10000

// maxFolderName leaves room for a number, within what every file system takes.
const maxFolderName = 120

// Plan is what a sweep measures. Two commands are the same sweep if their plans are equal.
type Plan struct {
	// Flags say what each job measures, as --name=value in the order of their names.
	Flags []string `json:"flags"`
	// Launcher is empty for in-process ranks.
	Launcher []string `json:"launcher"`
	// Ranks lists the rank counts; 0 leaves the count to the launcher.
	Ranks []int `json:"ranks"`
	// Env lists the values to try. Those of one name are alternatives.
	Env    []launch.Setting `json:"env"`
	Preset string           `json:"preset,omitempty"`
	// Library is the version of the MPI whose algorithms the preset forces.
	Library string `json:"library,omitempty"`
	Repeat  int    `json:"repeat"`
}

// A Combination is what the repeats of a job have in common.
type Combination struct {
	Folder string `json:"folder"`
	Ranks  int    `json:"ranks"`
	// Settings name the combination in the results. Support is what a preset sets besides.
	Settings launch.Settings `json:"settings,omitempty"`
	Support  launch.Settings `json:"support,omitempty"`
	// Collectives, if not nil, replace those of the flags.
	Collectives []string `json:"collectives,omitempty"`
}

// Job is one launch, and how it went.
type Job struct {
	Combination
	Repeat int   `json:"repeat"`
	State  State `json:"state"`
	// Attempts lists each time that it was started, the latest last.
	Attempts []Attempt `json:"attempts,omitempty"`
}

func (j *Job) String() string {
	parts := []string{units.Count(j.Ranks, "rank"), j.Settings.String(), "repeat " + strconv.Itoa(j.Repeat)}
	if j.Ranks == 0 {
		parts[0] = "the launcher's ranks"
	}
	if j.Repeat == 1 {
		parts = parts[:2]
	}
	return strings.Join(lo.Compact(parts), ", ")
}

// Jobs crosses the rank counts, the values of each variable, the variants of the preset, if any, and the repeats.
func (p Plan) Jobs(variants []preset.Variant) ([]*Job, error) {
	if variants == nil {
		variants = []preset.Variant{{}}
	}
	for _, v := range variants {
		for _, setting := range p.Env {
			if v.Settings.Has(setting.Name) || v.Support.Has(setting.Name) {
				return nil, fmt.Errorf("--preset %s sets %s itself; leave it out of --env", p.Preset, setting.Name)
			}
		}
	}
	environments, fits := cross(p.Env, MaxJobs/(len(p.Ranks)*len(variants)*p.Repeat))
	if !fits {
		return nil, fmt.Errorf("that is more than %d jobs; sweep fewer values, or repeat less", MaxJobs)
	}
	var jobs []*Job
	taken := map[string]bool{}
	for _, ranks := range p.Ranks {
		for _, settings := range environments {
			for _, v := range variants {
				c := Combination{Ranks: ranks, Settings: slices.Concat(settings, v.Settings), Support: v.Support, Collectives: v.Collectives}
				c.Folder = c.freeName(taken)
				for repeat := range p.Repeat {
					jobs = append(jobs, &Job{Combination: c, Repeat: repeat + 1, State: Pending})
				}
			}
		}
	}
	return jobs, nil
}

// cross returns every way to choose one value for each name, unless there are more than limit.
func cross(values []launch.Setting, limit int) (all []launch.Settings, fits bool) {
	all = []launch.Settings{nil}
	for _, first := range values {
		if all[0].Has(first.Name) || len(all) > limit {
			continue
		}
		var longer []launch.Settings
		for _, settings := range all {
			for _, value := range values {
				if value.Name == first.Name {
					longer = append(longer, append(slices.Clone(settings), value))
				}
			}
		}
		all = longer
	}
	return all, len(all) <= limit
}

var unsafeInName = regexp.MustCompile(`[^\w-]+`)

// freeName names the folder after the combination, in characters that mean nothing to a file system
// or a shell. Names that would then be the same, if only on a system that ignores case, are numbered.
func (c Combination) freeName(taken map[string]bool) string {
	base := "np" + strconv.Itoa(c.Ranks)
	if c.Ranks == 0 {
		base = "all"
	}
	for _, setting := range c.Settings {
		base += "_" + setting.Name + "-" + unsafeInName.ReplaceAllString(cmp.Or(setting.Value, "unset"), "_")
	}
	base = base[:min(len(base), maxFolderName)]
	name := base
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	taken[strings.ToLower(name)] = true
	return name
}

// difference says how the plan of a folder differs from p, or nothing if p may go on with it. p may add repeats.
func (p Plan) difference(folder Plan) string {
	differ := func(what, was, is string) string {
		if was == is {
			return ""
		}
		return fmt.Sprintf("%s %s there and %s here", what, cmp.Or(was, "none"), cmp.Or(is, "none"))
	}
	only := func(flags, others []string) string {
		return launch.Quote(lo.Without(flags, others...))
	}
	return cmp.Or(
		differ("the flags that differ are", only(folder.Flags, p.Flags), only(p.Flags, folder.Flags)),
		differ("the launcher is", launch.Quote(folder.Launcher), launch.Quote(p.Launcher)),
		differ("--np is", fmt.Sprint(folder.Ranks), fmt.Sprint(p.Ranks)),
		differ("--env is", launch.Settings(folder.Env).String(), launch.Settings(p.Env).String()),
		differ("--preset is", folder.Preset, p.Preset),
		differ("the library is", folder.Library, p.Library),
		differ("--repeat is", strconv.Itoa(max(folder.Repeat, p.Repeat)), strconv.Itoa(p.Repeat)),
	)
}

// order returns the jobs that are still to run. With repeats they run in rounds, each of which has every
// combination in a new random order: a drift of the machine then favours none, and a sweep cut short is still balanced.
func order(jobs []*Job, repeats int) []*Job {
	queue := slices.DeleteFunc(slices.Clone(jobs), func(j *Job) bool { return j.State.Finished() })
	if repeats > 1 {
		rand.Shuffle(len(queue), func(a, b int) { queue[a], queue[b] = queue[b], queue[a] })
		slices.SortStableFunc(queue, func(a, b *Job) int { return a.Repeat - b.Repeat })
	}
	return queue
}
