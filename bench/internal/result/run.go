package result

// A Heading is the header of one kind of run: of collectives, or of a pipeline.
type Heading interface {
	// Stored says how the kind is stored. It is the same for every header of the kind.
	Stored() Format
	Outline() Outline
}

// A Measurement is a case of one kind of run. C is the type itself.
type Measurement[C any] interface {
	// Blank returns the case that a record with no fields stands for.
	Blank() C
	// Validate refuses a stored case that no run can have made.
	Validate() error
	// Rivals reports whether two cases differ only in the contender.
	Rivals(C) bool
	Status() Status
}

// An Outline is what every kind of run can say of itself.
type Outline struct {
	// One command can launch several runs. This is number Launch of Launches, from 1.
	Launch, Launches int
	// Job is like "8 ranks", and Checked names what a check can find wrong, like "data".
	Job, Checked string
	// Planned is how many comparisons the run set out to make or, with ByCase, how many cases.
	Planned int
	ByCase  bool
	// Caveats says, in a sentence each, what makes the times less than they seem.
	Caveats []string
}

// Done returns how much of Planned so many comparisons and cases are.
func (o Outline) Done(points, cases int) int {
	if o.ByCase {
		return cases
	}
	return points
}

// A Status is how a case of any kind went.
type Status struct {
	// Contender is like "ring for allreduce", and Point like "allreduce 8 B".
	Contender, Point string
	// Skipped is why the contender could not run, and Failed says that this is a fault of its own.
	Skipped string
	Failed  bool
	// Wrong describes the wrong data, if there was any.
	Wrong            string
	OverBudget, Busy bool
}

// RunOf is what one launch measured.
type RunOf[H Heading, C Measurement[C]] struct {
	Header H
	Cases  []C
	End    *End // nil if the run was cut short
}

// End closes a run that every rank finished.
type End struct {
	Cases   int     `json:"cases"`
	Seconds float64 `json:"seconds"`
}

// Points groups the run's cases into comparisons: neighbours that differ only in the contender.
func (r RunOf[H, C]) Points() [][]C {
	var points [][]C
	start := 0
	for i, c := range r.Cases {
		if i == len(r.Cases)-1 || !c.Rivals(r.Cases[i+1]) {
			points = append(points, r.Cases[start:i+1])
			start = i + 1
		}
	}
	return points
}

// A SinkOf takes runs as they are measured: for each a header, its comparisons
// and, unless it is cut short, an end.
type SinkOf[H Heading, C Measurement[C]] interface {
	Begin(H) error
	Point([]C) error
	End(End) error
}

// Replay passes the run to sink.
func (r RunOf[H, C]) Replay(sink SinkOf[H, C]) error {
	if err := sink.Begin(r.Header); err != nil {
		return err
	}
	for _, point := range r.Points() {
		if err := sink.Point(point); err != nil {
			return err
		}
	}
	if r.End == nil {
		return nil
	}
	return sink.End(*r.End)
}

// An EventOf is one call of a sink, as a value that can pass between processes. One field is set.
type EventOf[H Heading, C Measurement[C]] struct {
	Header *H   `json:"header,omitempty"`
	Point  []C  `json:"point,omitempty"`
	End    *End `json:"end,omitempty"`
}

// Deliver makes the call that the event stands for.
func (e EventOf[H, C]) Deliver(sink SinkOf[H, C]) error {
	switch {
	case e.Header != nil:
		return sink.Begin(*e.Header)
	case e.End != nil:
		return sink.End(*e.End)
	default:
		return sink.Point(e.Point)
	}
}

// A CollectorOf is the sink that keeps the runs in memory.
type CollectorOf[H Heading, C Measurement[C]] struct{ Runs []RunOf[H, C] }

// Begin starts a run.
func (c *CollectorOf[H, C]) Begin(h H) error {
	c.Runs = append(c.Runs, RunOf[H, C]{Header: h})
	return nil
}

// Point takes one comparison.
func (c *CollectorOf[H, C]) Point(cases []C) error {
	run := &c.Runs[len(c.Runs)-1]
	run.Cases = append(run.Cases, cases...)
	return nil
}

// End finishes a run.
func (c *CollectorOf[H, C]) End(e End) error {
	c.Runs[len(c.Runs)-1].End = &e
	return nil
}
