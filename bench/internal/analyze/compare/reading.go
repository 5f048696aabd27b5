package compare

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

// An Identity is what the cases of a curve have in common. Its Transport is the one that was asked for.
type Identity struct {
	dataset.Subject
	dataset.Scale
	Algorithm, Transport, Buffers, Timing, Settings, Label string
	// Place tells apart the logs in a folder that do not say how they differ, like ring/1.log and tree/1.log.
	Place string
	// Pipeline describes the model and the batch of a training step, and is empty for a collective.
	Pipeline string
	Batch    int
}

// Title describes the call and its contender.
func (id Identity) Title() string {
	contender := id.Algorithm
	if id.Transport != "" {
		contender += " (" + id.Transport + ")"
	}
	scale := ""
	if id.Ranks > 0 {
		scale = id.Scale.String()
	}
	subject := cmp.Or(id.Pipeline, dataset.Join(id.Subject.String(), scale))
	return dataset.Join(subject, id.Settings, id.Label, id.Place) + ": " + contender
}

// A reading is what one launch measured of one case. Times are in microseconds, and low and high may be NaN.
type reading struct {
	Identity
	key             Identity // the part of it that sides are matched by
	size            int64
	time, low, high float64
	samples         []float64
	barrier         float64 // 0 if it is not known
	wrong, busy     bool
	// byMPI says that the call sent its messages through the vendor's library.
	byMPI bool
	// vendors says that it is the vendor's own call.
	vendors bool
	// yardstick is the vendor's call at the same point of the same launch, or nil.
	yardstick *reading
	// serves says that it is the yardstick of a curve.
	serves bool
}

func readingsOf(side Side) []*reading {
	type point struct {
		result.Series
		source string
		launch *dataset.Launch
		size   int64
		turn   int // a CSV may hold a point several times
	}
	type contender struct {
		point
		algorithm, transport string
	}
	var readings []*reading
	turns, ours, vendors := map[contender]int{}, map[*reading]point{}, map[point]*reading{}
	for _, row := range side.Raw {
		r := &reading{size: row.Bytes, time: row.Time, low: row.Low, high: row.High, samples: row.Samples, barrier: row.Barrier}
		r.wrong, r.byMPI, r.vendors = row.IsWrong(), row.Transport == tuning.P2P.String(), row.IsVendor()
		r.busy = row.Busy
		r.Identity = Identity{
			Subject: row.Subject(), Scale: row.Scale(), Algorithm: row.Algorithm, Transport: row.Requested,
			Buffers: row.Buffers, Timing: row.Timing, Settings: row.Settings, Label: row.Label,
		}
		if row.Tool != "" && row.Label == "" {
			r.Place = placeOf(side.Path, row.Source)
		}
		at := point{Series: row.Series, source: row.Source, launch: row.Launch, size: row.Bytes}
		c := contender{at, row.Algorithm, row.Requested}
		at.turn, turns[c] = turns[c], turns[c]+1
		if !row.IsVendor() {
			ours[r] = at
		} else if !r.wrong && (vendors[at] == nil || r.Algorithm == result.NCCL) {
			vendors[at] = r
		}
		readings = append(readings, r)
	}
	for r, at := range ours {
		r.yardstick = vendors[at]
	}
	for _, s := range side.RawSteps {
		if s.IterationMS > 0 {
			readings = append(readings, stepReading(s))
		}
	}
	return readings
}

func stepReading(s dataset.Step) *reading {
	id := Identity{Algorithm: s.Backend, Label: s.Label, Batch: s.Batch, Pipeline: fmt.Sprintf("pipeline, %v, batch %d", s.Pipeline(), s.Batch)}
	id.Collective, id.Device, id.Root = dataset.Microbatching, s.Device, result.NoRoot
	r := &reading{Identity: id, size: int64(s.Microbatch), time: 1e3 * s.IterationMS, low: math.NaN(), high: math.NaN(), wrong: s.IsWrong()}
	if s.LowMS > 0 {
		r.low, r.high = 1e3*s.LowMS, 1e3*s.HighMS
	}
	return r
}

// numbering matches what tells the repeats of one thing apart: digits, or a last letter that stands alone.
var numbering = regexp.MustCompile(`\d+|(^|[/_.-])[a-z]$`)

func placeOf(root, source string) string {
	path, err := filepath.Rel(root, source)
	if err != nil || path == "." {
		return ""
	}
	path = strings.TrimSuffix(filepath.ToSlash(path), ".gz")
	return numbering.ReplaceAllString(strings.TrimSuffix(path, filepath.Ext(path)), "$1*")
}
