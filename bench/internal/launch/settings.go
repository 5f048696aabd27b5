package launch

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// A Setting gives an environment variable a value, or unsets it if the value is empty.
type Setting struct{ Name, Value string }

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// ParseSetting reads NAME=VALUE. The value is taken as it is, with any commas, spaces and further equals signs.
func ParseSetting(text string) (Setting, error) {
	name, value, found := strings.Cut(text, "=")
	switch {
	case !found:
		return Setting{}, fmt.Errorf("%q is not NAME=VALUE; NAME= with no value unsets the variable", text)
	case !variableName.MatchString(name):
		return Setting{}, fmt.Errorf("%q is not the name of a variable, which has letters, digits and _ and begins with no digit", name)
	case !utf8.ValidString(value):
		return Setting{}, fmt.Errorf("the value of %s is not UTF-8 text", name)
	}
	return Setting{name, value}, nil
}

func (s Setting) String() string { return s.Name + "=" + s.Value }

// MarshalText writes NAME=VALUE.
func (s Setting) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is ParseSetting.
func (s *Setting) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSetting(string(text))
	return err
}

// Settings are changes to the environment, each of another variable.
type Settings []Setting

// String writes the settings as one would type them before a command.
func (s Settings) String() string {
	words := make([]string, len(s))
	for i, setting := range s {
		if words[i] = setting.Name + "="; setting.Value != "" {
			words[i] += Quote([]string{setting.Value})
		}
	}
	return strings.Join(words, " ")
}

// Has reports whether one of the settings is of the named variable.
func (s Settings) Has(name string) bool {
	return slices.ContainsFunc(s, func(setting Setting) bool { return setting.Name == name })
}

// Apply returns environ with the settings made.
func (s Settings) Apply(environ []string) []string {
	environ = slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return s.Has(name)
	})
	for _, setting := range s {
		if setting.Value != "" {
			environ = append(environ, setting.String())
		}
	}
	return environ
}

// Adopt puts the settings in force in this process, before it has started MPI.
//
// Launchers differ in what they pass to other nodes, and a login there may set
// what was to be unset. So a rank that finds its environment wrong starts itself
// again in the right one, which also serves the variables that the loader and Go's runtime read.
func (s Settings) Adopt() error {
	// A preloaded library may change a variable at every start, so once is enough.
	const restarted = "MPIBENCH_RESTARTED"
	if os.Getenv(restarted) != "" || !slices.ContainsFunc(s, func(setting Setting) bool {
		value, set := os.LookupEnv(setting.Name)
		return value != setting.Value || set && value == ""
	}) {
		return nil
	}
	return fmt.Errorf("cannot put %v in force on a rank: %w", s, restart(append(s.Apply(os.Environ()), restarted+"=1")))
}

// Exporting returns the launcher with the options that it needs to pass the settings to other nodes.
// Hydra and srun pass on their whole environment.
func (l Launcher) Exporting(settings Settings) Launcher {
	l.Words = slices.Clone(l.Words)
	for _, setting := range settings {
		if l.MPI.Family == mpi.OpenMPI && setting.Value != "" && !strings.HasPrefix(setting.Name, "OMPI_") {
			l.Words = append(l.Words, "-x", setting.Name)
		}
	}
	return l
}
