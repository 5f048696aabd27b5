package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tutti-hpc/tutti/bench/internal/launch/spawn"
	"github.com/tutti-hpc/tutti/bench/internal/output/progress"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/bench/internal/sweep/preset"
	"github.com/tutti-hpc/tutti/internal/units"
)

// quotedLines is how many lines from each end of a failed job's output are shown at once.
const quotedLines = 5

// Runner says how to run a sweep's jobs.
type Runner struct {
	// Launch runs a job until it ends or ctx is done. It passes on what the ranks report,
	// and writes all else that they and the launcher print to log, from any goroutine.
	Launch func(ctx context.Context, j *Job, log io.Writer, receive func(result.Event) error) error
	// Limit is how long a job may take; 0 is for ever.
	Limit time.Duration
	Bar   *progress.Bar // may be nil
	// Journal, if not nil, also gets what the jobs report, as it comes. Its runs are numbered among all jobs.
	Journal result.Sink
}

var errTimeLimit = errors.New("time limit")

// Run makes one attempt at each unfinished job. A job that fails is recorded, and is no
// error. Run stops early only if ctx is done, with spawn.ErrInterrupted, or if the folder cannot be written.
func (f *Folder) Run(ctx context.Context, r Runner) error {
	queue := order(f.Jobs, f.Plan.Repeat)
	finished := len(f.Jobs) - len(queue)
	if finished > 0 {
		f.note(fmt.Sprintf("resuming: %d of %s finished earlier", finished, units.Count(len(f.Jobs), "job")))
	}
	for i, j := range queue {
		if ctx.Err() != nil {
			break
		}
		name := fmt.Sprintf("job %d of %d (%v)", finished+i+1, len(f.Jobs), j)
		if err := f.attempt(ctx, r, j, name); err != nil {
			return fmt.Errorf("storing the sweep: %w", err)
		}
		f.tell(j, name)
	}
	if ctx.Err() != nil {
		return spawn.ErrInterrupted
	}
	return nil
}

// attempt runs a job once, and records how that went.
func (f *Folder) attempt(ctx context.Context, r Runner, j *Job, name string) error {
	start, number := time.Now(), len(j.Attempts)+1
	j.Attempts = append(j.Attempts, Attempt{Started: start.UTC().Truncate(time.Second), Log: j.attemptFile(number, ".log")})
	j.settle(Running, "")
	if err := errors.Join(os.MkdirAll(f.Path(j.Folder), 0o777), f.save()); err != nil {
		return err
	}
	log, err := os.OpenFile(f.Path(j.latest().Log), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer log.Close()
	partial, err := os.Create(f.Path(j.attemptFile(number, ".partial")))
	if err != nil {
		return err
	}
	defer partial.Close()

	limited := ctx
	if r.Limit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, r.Limit, errTimeLimit)
		defer cancel()
	}
	in := intake{folder: f, job: j, store: result.Writer{To: partial}, journal: r.Journal, bar: r.Bar, name: name}
	r.Bar.Show(0, 1, name)
	err = r.Launch(limited, j, log, in.take)
	r.Bar.Hide()

	j.latest().Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	switch {
	case in.unstored != nil:
		return in.unstored
	case err == nil && in.run.End != nil:
		if err := errors.Join(partial.Sync(), partial.Close()); err != nil {
			return err
		}
		if err := os.Rename(partial.Name(), f.Path(j.result())); err != nil {
			return err
		}
		f.finish(j, in.run)
	case ctx.Err() != nil:
		j.settle(Interrupted, "the sweep was interrupted")
	case limited.Err() != nil:
		j.settle(TimedOut, fmt.Sprintf("it was still running after %v, which --job-timeout can raise", r.Limit))
	case err != nil && preset.Rejected(f.output(j)) && f.Plan.Library != "":
		j.settle(Skipped, "the library rejects this algorithm in a call that it makes itself")
	case err != nil:
		j.settle(Failed, err.Error())
	default:
		j.settle(Failed, "the ranks ended without a result")
	}
	if in.run.Header.Ranks == 0 {
		_, _ = partial.Close(), os.Remove(partial.Name()) // An empty file does no harm if it stays.
	}
	return f.save()
}

// tell says how a job's attempt ended, with some of its output if it failed.
func (f *Folder) tell(j *Job, name string) {
	attempt := j.latest()
	text := fmt.Sprintf("%s: %s, %.1f s", name, j.State, attempt.Seconds)
	if attempt.Reason != "" {
		text += ": " + attempt.Reason
	}
	if output := f.output(j); output != "" && (j.State == Failed || j.State == TimedOut) {
		lines := strings.Split(output, "\n")
		if skipped := len(lines) - 2*quotedLines; skipped > 1 {
			lines = slices.Replace(lines, quotedLines, quotedLines+skipped, "...")
		}
		text += "\n  | " + strings.Join(lines, "\n  | ")
	}
	f.note(text)
}

// output returns what the job's latest attempt printed, if that can be read.
func (f *Folder) output(j *Job) string {
	content, _ := os.ReadFile(f.Path(j.latest().Log))
	return strings.TrimSpace(string(content))
}

// An intake stores what one attempt reports.
type intake struct {
	folder  *Folder
	job     *Job
	store   result.Sink
	journal result.Sink // may be nil
	bar     *progress.Bar
	name    string

	run      result.Run
	points   int
	unstored error
}

func (in *intake) take(e result.Event) error {
	switch h := e.Header; {
	case h != nil:
		if want := in.folder.Plan.Library; want != "" && (h.MPI == nil || h.MPI.Version != want) {
			return fmt.Errorf("the preset forces the algorithms of %s, but the ranks run another MPI; name theirs in TUTTI_MPI_LIB", want)
		}
		h.Command, h.Launch, h.Launches, h.Repeat = in.folder.Command, 1, 1, in.job.Repeat
		in.run.Header = *h
	case e.End != nil:
		in.run.End = e.End
	default:
		in.run.Cases, in.points = append(in.run.Cases, e.Point...), in.points+1
	}
	in.bar.Show(in.points, in.run.Header.Points, in.name)
	in.unstored = cmp.Or(e.Deliver(in.store), in.copyToJournal(e))
	return in.unstored
}

// copyToJournal numbers the runs, so that a reader can tell if some are missing.
func (in *intake) copyToJournal(e result.Event) error {
	if in.journal == nil {
		return nil
	}
	if e.Header != nil {
		in.folder.journalled++
		h := *e.Header
		h.Launch, h.Launches, e.Header = in.folder.journalled, len(in.folder.Jobs), &h
	}
	return e.Deliver(in.journal)
}
