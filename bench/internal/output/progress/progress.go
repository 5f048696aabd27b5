// Package progress shows on a terminal how far a job has come.
package progress

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/schollz/progressbar/v3"
	"github.com/tutti-hpc/tutti/internal/job/launcher"
	"golang.org/x/term"
)

// Bar is a line that is redrawn as steps finish. It draws only when it is told
// to, so that nothing runs beside the ranks while they are timed. A nil Bar does nothing.
type Bar struct {
	bar *progressbar.ProgressBar
	// pause gives a launcher, which forwards standard output and standard
	// error in no fixed order, the time to pass on one before the other is written.
	pause time.Duration
}

// OnTerminal returns a bar on standard error if that ends up on a terminal, and nil otherwise.
func OnTerminal() *Bar {
	switch _, launched := launcher.Launched(); {
	case os.Getenv("TERM") == "dumb":
	case term.IsTerminal(int(os.Stderr.Fd())):
		return new(Bar)
	case launched && launcherHasTerminal():
		return &Bar{pause: 3 * time.Millisecond}
	}
	return nil
}

// launcherHasTerminal looks at the standard error of the parent process, or of its parent if it is Hydra's proxy.
func launcherHasTerminal() bool {
	launcher := os.Getppid()
	if parent, err := procfs.NewProc(launcher); err == nil {
		if stat, _ := parent.Stat(); stat.Comm == "hydra_pmi_proxy" {
			launcher = stat.PPID
		}
	}
	// procfs lists the targets of a process's descriptors, but not which is whose.
	device, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/2", launcher))
	return strings.HasPrefix(device, "/dev/pts/") || strings.HasPrefix(device, "/dev/tty")
}

// Show draws the bar with done of total steps finished.
func (b *Bar) Show(done, total int, text string) {
	if b == nil || total < 1 {
		return
	}
	if b.bar == nil || b.bar.GetMax() != total {
		b.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(24), progressbar.OptionShowCount(),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
	}
	time.Sleep(b.pause)
	// A bar that cannot be drawn is no reason to stop the job.
	_ = b.bar.Set(done)
	b.bar.Describe(text)
}

// Hide erases the bar, to make way for other output. Show brings it back.
func (b *Bar) Hide() {
	if b != nil && b.bar != nil {
		_ = b.bar.Clear()
		time.Sleep(b.pause)
	}
}
