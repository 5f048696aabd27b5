// Package docs_test runs the commands that the README, the tutorial, the labs and own-algorithms.md print.
//
// Each line of an sh block is a command, which must succeed. A page is one shell
// session, which begins in a stand-in for the checkout and builds the labs'
// solutions. Comments just above a block, which a reader does not see, say otherwise:
//
//	<!-- test: skip -->          the commands are not run
//	<!-- test: add -e 64 -->     they get more arguments, to be quick
//	<!-- test: fails -->         they must exit with 1, and build the starter code
//	<!-- test: output -->        the block is part of what the command before it prints
//	<!-- test: file main.go -->  the block is saved under that name
//
// The first three may end in "for TEXT", to apply only to the commands that begin
// with that text, as in <!-- test: skip for make test -->. A command that begins
// with mpirun runs under Open MPI, and is left out if that is not installed.
package docs_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A step is a command of a page.
type step struct {
	command string
	fails   bool
	output  string
}

// A mark is one comment above a block.
type mark struct{ verb, argument, prefix string }

var (
	blockPattern = regexp.MustCompile("(?ms)^((?:<!-- test:[^\n]*\n+)*)```(\\w*)\n(.*?)^```$")
	markPattern  = regexp.MustCompile(`^<!-- test: (skip|add|fails|output|file) ??(.*?)(?: for (.+))? -->$`)
	remark       = regexp.MustCompile(`(^|\s+)#.*`)
)

func parse(page string) (steps []step, err error) {
	page = strings.ReplaceAll(page, "\r\n", "\n")
	unread := strings.Count(page, "<!-- test:")
	for _, block := range blockPattern.FindAllStringSubmatch(page, -1) {
		var marks []mark
		for _, line := range strings.FieldsFunc(block[1], func(r rune) bool { return r == '\n' }) {
			if m := markPattern.FindStringSubmatch(line); m != nil {
				marks, unread = append(marks, mark{m[1], strings.TrimSpace(m[2]), m[3]}), unread-1
			}
		}
		switch language, text := block[2], block[3]; {
		case language == "sh":
			more, err := commands(text, marks)
			if err != nil {
				return nil, err
			}
			steps = append(steps, more...)
		case marks == nil:
		case marks[0].verb == "file":
			steps = append(steps, step{command: fmt.Sprintf("cat >%s <<'END'\n%sEND", marks[0].argument, text)})
		case marks[0].verb == "output" && steps != nil:
			steps[len(steps)-1].output = text
		default:
			unread++
		}
	}
	if unread > 0 {
		return nil, fmt.Errorf("%d marks are misspelt, or not above a block that they suit", unread)
	}
	return steps, nil
}

func commands(text string, marks []mark) (steps []step, err error) {
	used := map[mark]bool{}
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\\\n", ""), "\n") {
		s := step{command: remark.ReplaceAllString(line, "")}
		run := s.command != ""
		for _, m := range marks {
			if line == "" || !strings.HasPrefix(line, m.prefix) {
				continue
			}
			switch used[m] = true; m.verb {
			case "skip":
				run = false
			case "add":
				s.command += " " + m.argument
			case "fails":
				s.fails = true
			default:
				used[m] = false
			}
		}
		if run {
			steps = append(steps, s)
		}
	}
	for _, m := range marks {
		if !used[m] {
			return nil, fmt.Errorf("the mark %q applies to none of\n%s", m.verb+" for "+m.prefix, text)
		}
	}
	return steps, nil
}

func TestMarks(t *testing.T) {
	parseFenced := func(page string) ([]step, error) { return parse(strings.ReplaceAll(page, "~~~", "```")) }
	steps, err := parseFenced(`
<!-- test: skip for make -->
<!-- test: add -e 8 for run a -->
<!-- test: fails for run b -->
~~~sh
make test
run a # why
run \
b
~~~
<!-- test: output -->
~~~text
no
~~~
~~~go
unmarked
~~~`)
	require.NoError(t, err)
	assert.Equal(t, []step{{command: "run a -e 8"}, {command: "run b", fails: true, output: "no\n"}}, steps)

	for _, marks := range []string{"<!-- test: skp -->", "<!-- test: skip for walk -->", "<!-- test: skip -->\ntext", "<!-- test: output -->"} {
		_, err := parseFenced(marks + "\n~~~sh\nrun\n~~~")
		assert.Error(t, err, marks)
	}
}
