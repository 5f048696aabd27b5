package comm

import (
	"errors"
	"fmt"
	"hash/fnv"
	"path"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/x448/float16"

	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/mail"
)

// Operator is a reduction: a built-in one, or a user's function on one type.
type Operator struct {
	builtin kernel.Op
	user    kernel.Func
	elem    reflect.Type // that user takes
	origin  string       // the name of its function
	ordered bool
}

// Builtin returns one of the kernels' operators.
func Builtin(op kernel.Op) *Operator { return &Operator{builtin: op} }

// NewOperator wraps a user's function. A nil function gives a nil operator.
func NewOperator[T any](f func(a, b T) T, commutative bool) *Operator {
	if f == nil {
		return nil
	}
	elem, origin := reflect.TypeFor[T](), path.Base(runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name())
	return &Operator{elem: elem, origin: origin, ordered: !commutative, user: func(dst, a, b unsafe.Pointer, bytes int) {
		n := bytes / int(unsafe.Sizeof(*new(T)))
		d, x, y := unsafe.Slice((*T)(dst), n), unsafe.Slice((*T)(a), n), unsafe.Slice((*T)(b), n)
		for i := range d {
			d[i] = f(x[i], y[i])
		}
	}}
}

func (op *Operator) String() string {
	switch {
	case op == nil:
		return "none"
	case op.user == nil:
		return op.builtin.String()
	case op.ordered:
		return "a user's function"
	}
	return "a user's commutative function"
}

// An element is what calls need to know of a type.
type element struct {
	name    string // the same for types that ranks may mix, such as int and int64
	kind    mail.Kind
	size    int
	number  kernel.Type
	numeric bool
	located bool         // a struct{ Value number; Index int64 }
	vague   reflect.Type // the number's type, if that may be either an integer or a 16-bit float
	err     error
}

// BFloat16Type is the type that stands for bfloat16. The package that declares it sets this.
var BFloat16Type reflect.Type

var elements sync.Map // reflect.Type to *element

func elementOf(t reflect.Type) *element {
	if e, ok := elements.Load(t); ok {
		return e.(*element)
	}
	e := &element{name: t.String(), size: int(t.Size())}
	number := t
	if e.number, e.numeric = numberOf(t); e.numeric {
		e.name = e.number.String()
	} else if t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Index" && t.Field(1).Type.Kind() == reflect.Int64 {
		number = t.Field(0).Type
		e.number, e.located = numberOf(number)
	}
	// Reflection does not show which type another was defined from.
	if e.number == kernel.Uint16 && number != reflect.TypeFor[uint16]() {
		e.vague = number
	}
	if part := pointerIn(t); part != nil {
		e.err = fmt.Errorf("elements of type %v cannot be sent: a pointer means nothing on another rank, and %v holds one", t, part)
	}
	if e.kind = mail.Kind(hashOf(e.name)) | mail.NoNumber; e.numeric {
		e.kind = mail.Kind(e.number)
	}
	elements.Store(t, e)
	return e
}

func hashOf(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

// numberOf goes by the type first: the 16-bit floats are integers by kind.
func numberOf(t reflect.Type) (kernel.Type, bool) {
	var bySize map[uintptr]kernel.Type
	switch k := t.Kind(); {
	case t == reflect.TypeFor[float16.Float16]():
		return kernel.Float16, true
	case t == BFloat16Type:
		return kernel.BFloat16, true
	case k >= reflect.Int && k <= reflect.Int64:
		bySize = map[uintptr]kernel.Type{1: kernel.Int8, 2: kernel.Int16, 4: kernel.Int32, 8: kernel.Int64}
	case k >= reflect.Uint && k <= reflect.Uintptr:
		bySize = map[uintptr]kernel.Type{1: kernel.Uint8, 2: kernel.Uint16, 4: kernel.Uint32, 8: kernel.Uint64}
	case k == reflect.Float32 || k == reflect.Float64:
		bySize = map[uintptr]kernel.Type{4: kernel.Float32, 8: kernel.Float64}
	case k == reflect.Complex64 || k == reflect.Complex128:
		bySize = map[uintptr]kernel.Type{8: kernel.Complex64, 16: kernel.Complex128}
	}
	number, ok := bySize[t.Size()]
	return number, ok
}

// layoutOf describes how a type is stored, with no names: types of one name may differ between functions or programs.
func layoutOf(t reflect.Type) string {
	if number, ok := numberOf(t); ok {
		return number.String()
	}
	switch t.Kind() {
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), layoutOf(t.Elem()))
	case reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, layoutOf(field.Type))
		}
		return "{" + strings.Join(fields, " ") + "}"
	}
	return t.Kind().String()
}

// pointerIn returns a part of t that holds a pointer, or nil.
func pointerIn(t reflect.Type) reflect.Type {
	switch k := t.Kind(); {
	case k == reflect.Array:
		return pointerIn(t.Elem())
	case k == reflect.Struct:
		for field := range t.Fields() {
			if part := pointerIn(field.Type); part != nil {
				return part
			}
		}
		return nil
	case k >= reflect.Bool && k <= reflect.Complex128:
		return nil
	}
	return t
}

// kernelFor returns the operator's function on elements of type t.
func (op *Operator) kernelFor(t reflect.Type) (kernel.Func, error) {
	if op == nil {
		return nil, errors.New("the operator is the zero Op: pass one such as collective.Sum")
	}
	if op.user != nil {
		if op.elem != t {
			return nil, fmt.Errorf("the operator is a function on %v, but the element type is %v", op.elem, t)
		}
		return op.user, nil
	}
	e, locates := elementOf(t), op.builtin == kernel.MinLoc || op.builtin == kernel.MaxLoc
	if f, ok := kernel.For(op.builtin, e.number); ok && (locates && e.located || !locates && e.numeric) {
		if bitwise := op.builtin == kernel.And || op.builtin == kernel.Or || op.builtin == kernel.Xor; e.vague != nil && !bitwise {
			return nil, fmt.Errorf("operator %v does not fit the element type %v: a type defined from uint16 cannot be told from one defined from a 16-bit float; "+
				"declare an alias, as in `type %s = float16.Float16` or `type %[3]s = uint16`, or make an operator with NewOp", op, t, e.vague.Name())
		}
		return f, nil
	}
	takes := "numbers; NewOp makes an operator for any other type"
	switch op.builtin {
	case kernel.Min, kernel.Max:
		takes = "integers and floats"
	case kernel.And, kernel.Or, kernel.Xor:
		takes = "integers"
	case kernel.MinLoc, kernel.MaxLoc:
		takes = "a Loc of an integer, a float32 or a float64"
	}
	return nil, fmt.Errorf("operator %v does not fit the element type %v: it takes %s", op, t, takes)
}
