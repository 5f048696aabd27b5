package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/tutti-hpc/tutti/bench/internal/doctor"
	"github.com/tutti-hpc/tutti/bench/internal/launch/machine"
	"github.com/tutti-hpc/tutti/bench/internal/launch/spawn"
	"github.com/tutti-hpc/tutti/internal/job/launcher"
)

func (p *program) doctorCommand() *cobra.Command {
	var ranks rankFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what was found, what was not, and what makes timings unsteady",
		Long: `Doctor describes the machine, tries a small job under each MPI launcher that it finds, names
the GPUs and their libraries, and says what to do about whatever is missing or would make timings
unsteady. Under a launcher it examines that job.

Exit status: 0 fine, also without MPI or a GPU; 1 something that is installed does not work.`,
		Args: noArguments,
	}
	cmd.Flags().StringVar(&ranks.Launcher, "launcher", "", "try this `COMMAND` in place of those on the PATH")
	ranks.declareRelay(cmd.Flags())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// The machine comes first, before the trial jobs add to its load.
		host := machine.Local()
		sections := []doctor.Section{doctor.Machine(host), doctor.Steadiness(host), doctor.Settings(os.Environ())}
		jobs, err := examineJobs(cmd, ranks.where(p, cmd))
		if err != nil || ranks.Relay {
			return err
		}
		sections = append(sections, jobs...)
		// Under a launcher, each rank that tried the first GPU would take some of its memory.
		if spawn.Speaks() {
			sections = append(sections, doctor.GPUs())
		}
		for i, section := range sections {
			if i > 0 {
				fmt.Fprintln(p.stdout)
			}
			fmt.Fprint(p.stdout, section)
		}
		if slices.ContainsFunc(sections, doctor.Section.IsBroken) {
			return finding{errors.New("something does not work; see BROKEN above")}
		}
		return nil
	}
	return cmd
}

func examineJobs(cmd *cobra.Command, where spawn.Where) ([]doctor.Section, error) {
	launch, launched := launcher.Launched()
	if !launched && !where.Relay {
		return doctor.Launchers(cmd.Context(), where)
	}
	findings, err := doctor.Examine(cmd.Context(), where)
	return []doctor.Section{{Title: "This job, under " + launch.Launcher, Findings: findings}}, err
}
