package cost

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Formula is a cost in the notation of plan.Algorithm's Cost field: numbers and
// the symbols α β γ P n L f x, joined by + − · / or written side by side, with
// ( ), ⌈ ⌉, ⌊ ⌋, lg and a logarithm such as log₄. The signs - and * serve too.
type Formula string

// Time returns the seconds that f gives on m, where bytes is the length of the
// longer buffer. One rank takes no time.
func (f Formula) Time(m Model, ranks, bytes int) (float64, error) {
	if ranks < 1 || bytes < 0 {
		return 0, fmt.Errorf("cost formula %q: there is no call of %d bytes on %d ranks", f, bytes, ranks)
	}
	e := evaluator{rest: string(f), model: m, ranks: ranks, bytes: bytes}
	t := e.sum()
	if e.peek() != end {
		e.fail("an operator")
	}
	switch {
	case e.err != nil:
		return 0, fmt.Errorf("cost formula %q: %w", f, e.err)
	case ranks == 1:
		return 0, nil
	case math.IsNaN(t) || math.IsInf(t, 0):
		return 0, fmt.Errorf("cost formula %q has no value on %d ranks", f, ranks)
	}
	return t, nil
}

// end is what peek returns when nothing is left.
const end rune = -1

// evaluator computes a formula as it parses it, by recursive descent.
type evaluator struct {
	rest         string
	model        Model
	ranks, bytes int
	err          error // the first mistake, after which nothing is left
}

func (e *evaluator) peek() rune {
	if e.rest = strings.TrimLeft(e.rest, " "); e.rest == "" {
		return end
	}
	r, _ := utf8.DecodeRuneInString(e.rest)
	return r
}

// take consumes one of the given tokens, if one comes next.
func (e *evaluator) take(tokens ...string) bool {
	e.peek()
	for _, token := range tokens {
		if rest, ok := strings.CutPrefix(e.rest, token); ok {
			e.rest = rest
			return true
		}
	}
	return false
}

func (e *evaluator) fail(want string) float64 {
	switch {
	case e.err != nil:
	case e.rest == "":
		e.err = fmt.Errorf("want %s at the end", want)
	default:
		e.err = fmt.Errorf("want %s at %q", want, e.rest)
	}
	e.rest = ""
	return 0
}

func (e *evaluator) sum() float64 {
	v := e.product()
	for {
		switch {
		case e.take("+"):
			v += e.product()
		case e.take("−", "-"):
			v -= e.product()
		default:
			return v
		}
	}
}

func (e *evaluator) product() float64 {
	v := e.factor()
	for {
		switch next := e.peek(); {
		case next == end || strings.ContainsRune("+−-)⌉⌋", next):
			return v
		case e.take("/"):
			v /= e.factor()
		default:
			e.take("·", "*")
			v *= e.factor()
		}
	}
}

func (e *evaluator) factor() float64 {
	// slack keeps a logarithm that is whole but for rounding on its side of ⌈ ⌉ and ⌊ ⌋.
	const slack = 1e-12
	switch {
	case e.take("("):
		return e.closedBy(")")
	case e.take("⌈"):
		return math.Ceil(e.closedBy("⌉") - slack)
	case e.take("⌊"):
		return math.Floor(e.closedBy("⌋") + slack)
	case e.take("lg"):
		return math.Log2(e.factor())
	case e.take("log"):
		base := e.subscript()
		return math.Log(e.factor()) / math.Log(base)
	}
	if v, ok := e.symbol(e.peek()); ok {
		e.take(string(e.peek()))
		return v
	}
	rest := strings.TrimLeft(e.rest, "0123456789.")
	v, err := strconv.ParseFloat(strings.TrimSuffix(e.rest, rest), 64)
	if err != nil {
		return e.fail("a number or one of α β γ P n L f x")
	}
	e.rest = rest
	return v
}

func (e *evaluator) closedBy(bracket string) float64 {
	v := e.sum()
	if !e.take(bracket) {
		return e.fail(bracket)
	}
	return v
}

func (e *evaluator) subscript() float64 {
	base := 0.0
	for r := e.peek(); '₀' <= r && r <= '₉'; r = e.peek() {
		base = 10*base + float64(r-'₀')
		e.take(string(r))
	}
	if base < 2 {
		return e.fail("a base such as ₄")
	}
	return base
}

func (e *evaluator) symbol(name rune) (float64, bool) {
	switch name {
	case 'α':
		return e.model.Alpha, true
	case 'β':
		return e.model.Beta, true
	case 'γ':
		return e.model.Gamma, true
	case 'P':
		return float64(e.ranks), true
	case 'n':
		return float64(e.bytes), true
	case 'L':
		return float64(bits.Len(uint(e.ranks - 1))), true
	case 'f':
		return float64(e.ranks-1) / float64(e.ranks), true
	case 'x':
		return float64(min(e.ranks&(e.ranks-1), 1)), true
	}
	return 0, false
}
