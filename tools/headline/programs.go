package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// plainFolder holds the plain Go program, and its twin in C.
const plainFolder = "tools/plain"

// A library is an MPI, with the plain C program built for it.
type library struct {
	name, program string
	launcher      []string
}

// library returns the MPI of a launcher. The C program is linked with the very file that mpibench loads under that launcher.
func (b *bench) library(ctx context.Context, launcher string) (*library, error) {
	if l := b.libraries[launcher]; l != nil {
		return l, nil
	}
	words, err := launcherWords(launcher)
	if err != nil {
		return nil, err
	}
	probe, err := b.once(ctx, trial{launcher: launcher, ranks: 2, args: "--algo mpi --collective barrier --samples 1"})
	if err != nil {
		return nil, err
	}
	name, file := probe.MPI.Version, probe.MPI.Path
	compiler := compilerOf(words)
	if mpich, err := launcherWords(b.mpich); compiler == nil && err == nil && strings.HasPrefix(filepath.Base(file), "libmpi.so.12") {
		if compiler = compilerOf(mpich); compiler != nil {
			fmt.Fprintf(b.out, "%s comes without mpi.h. It has MPICH's ABI, so the C program is compiled with MPICH's header.\n\n", name)
		}
	}
	if compiler == nil {
		return nil, fmt.Errorf("the C program cannot be built for %s: an mpicc beside %s, or an include/mpi.h in its installation, is %w", name, launcher, errAbsent)
	}
	program := filepath.Join(b.scratch, fmt.Sprint("c", len(b.libraries)))
	// A wrapper may name the compiler of the machine that built it.
	_, err = execute(ctx, []string{"OMPI_CC=cc", "MPICH_CC=cc", "I_MPI_CC=cc"}, append(compiler, "-O2", "-c", "-o", program+".o", filepath.Join(plainFolder, "c", "plain.c")))
	if err == nil {
		_, err = execute(ctx, nil, []string{"cc", "-o", program, program + ".o", file, "-Wl,--allow-shlib-undefined,-rpath," + filepath.Dir(file)})
	}
	if err != nil {
		return nil, fmt.Errorf("the C program cannot be built for %s: %w", name, err)
	}
	b.libraries[launcher] = &library{name, program, words}
	return b.libraries[launcher], nil
}

// compilerOf returns the command that compiles with the mpi.h of a launcher's installation, or nil if it has none.
func compilerOf(launcher []string) []string {
	for _, word := range launcher {
		name := filepath.Base(word)
		wrapper := strings.NewReplacer("mpirun", "mpicc", "mpiexec.hydra", "mpicc", "mpiexec", "mpicc").Replace(name)
		path, err := exec.LookPath(word)
		if wrapper == name || err != nil {
			continue
		}
		if cc, err := exec.LookPath(filepath.Join(filepath.Dir(path), wrapper)); err == nil {
			return []string{cc}
		}
		include := filepath.Join(filepath.Dir(path), "..", "include")
		if _, err := os.Stat(filepath.Join(include, "mpi.h")); err == nil {
			return []string{"cc", "-I" + include}
		}
	}
	return nil
}

// goProgram returns the plain Go program, built against the library of a checkout.
func (b *bench) goProgram(ctx context.Context, checkout string) (string, error) {
	if program := b.goPrograms[checkout]; program != "" {
		return program, nil
	}
	folder, err := filepath.Abs(plainFolder)
	if err != nil {
		return "", err
	}
	files, err := os.ReadDir(folder)
	if err != nil {
		return "", fmt.Errorf("run headline at the root of the checkout: %w", err)
	}
	// Files that are named one by one take their imports from the module in which go runs.
	program := filepath.Join(b.scratch, fmt.Sprint("go", len(b.goPrograms)))
	words := []string{"go", "build", "-C", checkout, "-o", program}
	for _, file := range files {
		if name := file.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			words = append(words, filepath.Join(folder, name))
		}
	}
	if _, err := execute(ctx, nil, words); err != nil {
		return "", err
	}
	b.goPrograms[checkout] = program
	return program, nil
}

// cores counts the physical cores, for each of which Open MPI has one slot. It is 0 where that is unknown.
func cores() int {
	files, _ := filepath.Glob("/sys/devices/system/cpu/cpu*/topology/thread_siblings_list") // the pattern is valid
	siblings := map[string]bool{}
	for _, file := range files {
		if list, err := os.ReadFile(file); err == nil {
			siblings[string(list)] = true
		}
	}
	return len(siblings)
}

// launch runs one of the plain programs.
func (l *library) launch(ctx context.Context, ranks int, program string, args []string) ([]row, error) {
	env := []string{"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"}
	// Open MPI binds no rank once it may oversubscribe, so it is allowed to only where it must.
	if ranks > cores() {
		env = append(env, "OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe")
	}
	output, err := execute(ctx, env, slices.Concat(l.launcher, []string{"-n", strconv.Itoa(ranks), program}, args))
	if err != nil {
		return nil, err
	}
	rows, err := parsePlain(string(output))
	if err != nil {
		return nil, fmt.Errorf("the output of `plain %s` under %s: %w", strings.Join(args, " "), l.name, err)
	}
	return rows, nil
}

// parsePlain reads the output of a plain program. It skips what a library prints before the heading.
func parsePlain(output string) ([]row, error) {
	_, body, _ := strings.Cut(output, "case,bytes,time_us,cpu_us\n")
	reader := csv.NewReader(strings.NewReader(body))
	reader.FieldsPerRecord = 4
	records, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, errors.New("it has no times; is --maxbytes too small?")
	}
	rows := make([]row, len(records))
	for i, fields := range records {
		r := &rows[i]
		r.Collective = fields[0]
		// The last 0 stands in for an empty cpu_us.
		if _, err := fmt.Sscan(strings.Join(append(fields[1:], "0"), " "), &r.Bytes, &r.Time, &r.cpu); err != nil {
			return nil, fmt.Errorf("%q: %w", strings.Join(fields, ","), err)
		}
	}
	return rows, nil
}
