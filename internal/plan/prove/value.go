package prove

import "strconv"

// value is what an element holds: an input element, or two values combined.
// Values are interned, so equal expressions are equal numbers.
type value int32

// undefined is the value of an element that nothing has written.
const undefined value = 0

// origin is one element of one rank's input.
type origin struct{ rank, index int }

// values is the table of all expressions of a run.
type values struct {
	origins  []origin   // of the input elements, which are the first values
	operands [][2]value // of the rest
	combined map[[2]value]value
	visited  []int // the last walk that met each value
	walks    int
}

func newValues() *values {
	return &values{origins: make([]origin, 1), combined: map[[2]value]value{}}
}

// input makes the value of an input element. All come before the first combine.
func (t *values) input(o origin) value {
	t.origins = append(t.origins, o)
	return value(len(t.origins) - 1)
}

func (t *values) combine(left, right value) value {
	pair := [2]value{left, right}
	v, ok := t.combined[pair]
	if !ok {
		v = value(len(t.origins) + len(t.operands))
		t.combined[pair], t.operands = v, append(t.operands, pair)
	}
	return v
}

// sum writes v by the ranks of its terms, as in "(x0+x1)+x2". If sorted is set,
// values that differ only in the sides of their operands come out the same.
func (t *values) sum(v value, sorted bool) string {
	if int(v) < len(t.origins) {
		return "x" + strconv.Itoa(t.origins[v].rank)
	}
	var sides [2]string
	for i, operand := range t.operands[int(v)-len(t.origins)] {
		if sides[i] = t.sum(operand, sorted); int(operand) >= len(t.origins) {
			sides[i] = "(" + sides[i] + ")"
		}
	}
	if sorted && sides[0] > sides[1] {
		return sides[1] + "+" + sides[0]
	}
	return sides[0] + "+" + sides[1]
}

// terms appends the input elements of v, from left to right. Of a part that
// comes again it gives only the first, which shows the repeat without letting
// the list grow exponentially.
func (t *values) terms(list []origin, v value) []origin {
	if n := len(t.origins) + len(t.operands); len(t.visited) < n {
		t.visited = make([]int, n)
	}
	t.walks++
	return t.walk(list, v)
}

func (t *values) walk(list []origin, v value) []origin {
	if int(v) < len(t.origins) {
		return append(list, t.origins[v])
	}
	pair, again := t.operands[int(v)-len(t.origins)], t.visited[v] == t.walks
	t.visited[v] = t.walks
	if list = t.walk(list, pair[0]); again {
		return list
	}
	return t.walk(list, pair[1])
}
