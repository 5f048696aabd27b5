package launcher

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// An environment maps variables to their values.
type environment map[string]string

func newEnvironment(entries []string) environment {
	env := environment{}
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok {
			env[name] = value
		}
	}
	return env
}

// number returns the value of a variable, if that is a count or an index.
func (e environment) number(name string) (int, bool) {
	n, err := strconv.Atoi(e[name])
	if err != nil || n < 0 {
		return 0, false
	}
	return n, true
}

// A process is what can be seen of a running program. Of another user's, such as a daemon of root, little can.
type process struct {
	id       int
	program  string // its path
	args     []string
	env      environment // for an ancestor, as it was when the program started
	terminal bool        // it has a controlling terminal
}

// A lineage is this process, its parent, and so on. Launchers pass on the
// variables of the launchers around them, so only a lineage tells which is the innermost.
type lineage []process

// ownLineage goes as far as /proc shows.
func ownLineage(env environment) lineage {
	line := lineage{{id: os.Getpid(), env: env}}
	if tty, err := os.Open("/dev/tty"); err == nil {
		line[0].terminal = true
		tty.Close()
	}
	for id := os.Getppid(); id > 0; {
		dir := "/proc/" + strconv.Itoa(id)
		read := func(name string) string {
			text, _ := os.ReadFile(dir + "/" + name)
			return string(text)
		}
		list := func(name string) []string {
			return strings.FieldsFunc(read(name), func(r rune) bool { return r == 0 })
		}
		var (
			stat                        = read("stat")
			state                       string
			parent, group, session, tty int
		)
		// The fields follow the program's name, which may hold any character.
		if _, err := fmt.Sscan(stat[strings.LastIndexByte(stat, ')')+1:], &state, &parent, &group, &session, &tty); err != nil {
			break
		}
		program, _ := os.Readlink(dir + "/exe")
		line = append(line, process{id, program, list("cmdline"), newEnvironment(list("environ")), tty != 0})
		id = parent
	}
	return line
}

// age counts the ancestors through which the variables have come down unchanged.
func (l lineage) age(variables ...string) int {
	for i, p := range l[1:] {
		for _, name := range variables {
			if p.env[name] != l[0].env[name] {
				return i
			}
		}
	}
	return len(l) - 1
}
