package launcher

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// slurmTask returns the index of the process that Slurm started, or -1 if it is out of sight.
func (l lineage) slurmTask() int {
	id, ok := l[0].env.number("SLURM_TASK_PID")
	return slices.IndexFunc(l, func(p process) bool { return ok && p.id == id })
}

// isSlurmTask reports whether a process that has the variables of a step of so many tasks is one of its ranks.
// An interactive shell has them too, and so has a batch script that was submitted from a step.
func (l lineage) isSlurmTask(tasks int) bool {
	env, task := l[0].env, l.slurmTask()
	// Slurm numbers its own steps, such as salloc's shell, from the top of 32 bits.
	if step, err := strconv.ParseInt(env["SLURM_STEP_ID"], 10, 64); err == nil && (step < 0 || step >= 0xfffffff0) {
		return false
	}
	if task >= 0 && slices.ContainsFunc(l[task:min(task+2, len(l))], process.runsBatchScript) {
		return false
	}
	// The steps that are started from a shell inherit the variable, but not the terminal.
	if env["SLURM_PTY_PORT"] == "" || !l[max(task, 0)].terminal {
		return true
	}
	// The first task of srun --pty has the terminal. Unless somebody types its
	// commands, the other tasks run the same ones, and wait for this rank.
	return tasks > 1 && task >= 0 && !slices.ContainsFunc(l[1:task+1], process.isInteractive)
}

// runsBatchScript reports whether p is the shell of a batch script, the daemon that started that,
// or a broker of Flux, which runs one script for all the tasks of its step.
func (p process) runsBatchScript() bool {
	return strings.HasPrefix(filepath.Base(p.program), "flux-broker") || slices.ContainsFunc(p.args, func(arg string) bool {
		return filepath.Base(arg) == "slurm_script" || strings.HasPrefix(arg, "slurmstepd:") && strings.Contains(arg, ".batch")
	})
}

// isInteractive reports whether p was given options at most, and no script or command to run.
func (p process) isInteractive() bool {
	for i := 1; i < len(p.args); i++ {
		if arg := p.args[i]; arg == "--rcfile" || arg == "--init-file" {
			i++
		} else if !strings.HasPrefix(arg, "-") {
			return false
		}
	}
	return true
}

var slurmStepName = regexp.MustCompile(`^\d+\.\d+$`)

// staleSlurmVariables lists the PMI and PMIx variables that belong to another
// step than this process's, as when a job is started from the shell of srun --pty.
func staleSlurmVariables(env environment, by kind) (names []string) {
	job, ownStep := env["SLURM_JOB_ID"], env["SLURM_STEP_ID"]
	// The parts of a heterogeneous job share one step under different numbers.
	known := by.name == srun && job != "" && ownStep != "" && env["SLURM_HET_SIZE"] == ""
	isOther := func(step string) bool {
		return slurmStepName.MatchString(step) && (by.name == hydra || known && step != job+"."+ownStep)
	}
	if step, ok := strings.CutPrefix(env["PMIX_NAMESPACE"], "slurm.pmix."); ok && isOther(step) {
		for name := range env {
			if strings.HasPrefix(name, "PMIX_") && !strings.HasPrefix(name, "PMIX_MCA_") && !strings.HasPrefix(name, "PMIX_INSTALL_") {
				names = append(names, name)
			}
		}
	}
	// Without -pmi-port, Hydra has set all but PMI_JOBID anew.
	if isOther(env["PMI_JOBID"]) && by.rank != "PMI_RANK" {
		names = append(names, "PMI_FD", "PMI_JOBID", "PMI_RANK", "PMI_SIZE")
	}
	return names
}
