package table

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
)

// A Record is one row of CSV or JSON. The function that makes the records of a kind defines its columns.
type Record []Field

// A Field is one column's value in one row.
type Field struct {
	name  string
	value string // empty if it is not known
	text  bool   // as opposed to a number or a truth value
}

// Text returns a field that stays text, whatever it looks like.
func Text(name, s string) Field { return Field{name: name, value: s, text: true} }

// Number returns a field with the given digits.
func Number(name, digits string) Field { return Field{name: name, value: digits} }

// Whole returns a field with an integer.
func Whole[N int | int64](name string, n N) Field {
	return Number(name, strconv.FormatInt(int64(n), 10))
}

// Count is Whole for a number that is 0 where it is not known.
func Count(name string, n int) Field { return Whole(name, n).If(n != 0) }

// If returns the field if its value is known, and otherwise an empty one of its name.
func (f Field) If(known bool) Field {
	f.value = when(known, f.value)
	return f
}

func when(known bool, text string) string {
	if known {
		return text
	}
	return ""
}

func truth(name string, b bool) Field { return Field{name: name, value: strconv.FormatBool(b)} }

// figure keeps six significant digits, and never uses an exponent, which sort and awk may misread.
func figure(name string, x float64) Field { return significant(name, x, 6) }

// exact keeps all the digits that another tool printed. It leaves 0 empty.
func exact(name string, x float64) Field { return significant(name, x, 14).If(x > 0) }

func significant(name string, x float64, digits int) Field {
	return Number(name, strconv.FormatFloat(rounded(x, digits), 'f', -1, 64)).If(!math.IsNaN(x) && !math.IsInf(x, 0))
}

// rounded returns x with so many significant digits.
func rounded(x float64, digits int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	return x
}

// samples returns a field for JSON alone.
func samples(name string, times []float64) Field {
	list, _ := json.Marshal(times) // Samples are finite, so they encode.
	return Field{name: name, value: string(list)}
}

// set replaces the fields that have the names of the given ones.
func (r Record) set(fields ...Field) {
	for _, f := range fields {
		r[slices.IndexFunc(r, func(old Field) bool { return old.name == f.name })] = f
	}
}

// MarshalJSON writes the fields in their order, with null for what is not known.
func (r Record) MarshalJSON() ([]byte, error) {
	object := []byte("{")
	for i, f := range r {
		value := []byte(f.value)
		switch {
		case f.value == "":
			value = []byte("null")
		case f.text:
			value, _ = json.Marshal(f.value) // A string always encodes.
		}
		object = append(append(object, when(i > 0, ",")+`"`+f.name+`":`...), value...)
	}
	return append(object, '}'), nil
}
