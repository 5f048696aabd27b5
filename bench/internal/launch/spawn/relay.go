package spawn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/launch"
	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/fault"
)

// marker begins each line that rank 0 relays, to tell it from whatever else a launcher or a library prints.
const marker = "mpibench-relay "

// An envelope is one relayed line. One field is set.
type envelope[M any] struct {
	Message *M     `json:"message,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// Fault may come from any rank, just before it aborts the job.
	Fault string `json:"fault,omitempty"`
	// Finished is the number of ranks, sent when all of them have done their work.
	Finished int `json:"finished,omitempty"`
}

// relay runs as a rank that mpibench launched. The ranks exit with 0 even after
// a refusal, so that the launcher adds no complaint of its own.
func (j Job[M]) relay(w io.Writer, options ...collective.RunOption) error {
	post := func(e envelope[M]) error {
		line, err := json.Marshal(e)
		if err == nil {
			_, err = fmt.Fprintf(w, "%s%s\n", marker, line)
		}
		return err
	}
	work := j.Work
	j.Work = func(c *collective.Comm, ranks *lockstep.Ranks, send func(M) error) error {
		ranks.LastWords = func(fault error) { _ = post(envelope[M]{Fault: fault.Error()}) } // The exit status tells if this fails.
		last := envelope[M]{Finished: c.Size()}
		if err := work(c, ranks, send); lockstep.IsRefusal(err) {
			last = envelope[M]{Refusal: err.Error()}
		} else if lockstep.IsFault(err) {
			return errors.Join(err, post(envelope[M]{Fault: err.Error()}))
		} else if err != nil {
			return err
		}
		if err := ranks.Barrier(); err != nil || c.Rank() != 0 {
			return err
		}
		return post(last)
	}
	return j.onRanks(nothing, func(m M) error { return post(envelope[M]{Message: &m}) }, options...)
}

// Launch starts this program on ranks and receives what it relays. With no
// launcher, the ranks are the goroutines of one new process. It does not call Open.
func (j Job[M]) Launch(ctx context.Context, where Where, launcher *launch.Launcher, ranks int) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	command := append([]string{program}, where.Args...)
	words, env, shown := slices.Concat(command, []string{"--engine=local", "--np=" + strconv.Itoa(ranks)}), os.Environ(), "--engine local"
	if launcher != nil {
		var added []string
		words, added = launcher.Exporting(where.Settings).Command(ranks, launch.ThisHost(), command)
		env, shown = launcher.Environ(), launch.Quote(words[:len(words)-len(command)])
		where.Note("launching with " + shown)
		for _, option := range added {
			where.Note("added " + option)
		}
	}

	in := inbox[M]{receive: j.Receive, other: where.Stderr}
	err = launch.Process{Words: words, Env: where.Settings.Apply(env), Line: in.take, Stderr: where.Stderr}.Run(ctx)
	switch {
	case in.err != nil:
		return in.err
	case err != nil:
		return fault.Advise(fmt.Errorf("the job under %s failed (%w)", shown, err), "see its own messages")
	case in.finished == 0:
		return fault.Advise(fmt.Errorf("%s exited with status 0, but the ranks did not finish", shown), seeDoctor)
	case ranks > 0 && in.finished != ranks:
		return fmt.Errorf("%s started a job of %d ranks, not %d", shown, in.finished, ranks)
	}
	return nil
}

// An inbox sorts a launcher's output.
type inbox[M any] struct {
	receive  func(M) error
	other    io.Writer
	finished int
	err      error
}

func (in *inbox[M]) take(line string) error {
	tag, body, relayed := strings.Cut(line, marker)
	if !relayed {
		_, err := io.WriteString(in.other, line)
		return err
	}
	if strings.HasSuffix(strings.TrimSpace(tag), "<stdout>:") {
		// Open MPI's --tag-output tags each fragment of a long line.
		body = strings.ReplaceAll(body, tag, "")
	}
	var e envelope[M]
	switch err := json.Unmarshal([]byte(body), &e); {
	case err != nil:
		in.err = fmt.Errorf("the launcher garbled a result (%w); run it without options that change its output", err)
	case in.finished > 0:
		in.err = fault.Advise(errors.New("the launcher started several separate jobs in place of one"), seeDoctor)
	case e.Message != nil:
		in.err = in.receive(*e.Message)
	case e.Refusal != "":
		// The ranks are ending by themselves.
		in.err = lockstep.Refusal(e.Refusal)
		return nil
	case e.Fault != "":
		in.err = lockstep.Fault(e.Fault)
		return nil
	default:
		in.finished = e.Finished
	}
	return in.err
}

const seeDoctor = "mpibench doctor tries each launcher"
