package cost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/internal/plan/cost"
)

func TestFormula(t *testing.T) {
	m := cost.Model{Alpha: 1000, Beta: 10, Gamma: 0.5}
	for formula, want := range map[cost.Formula]float64{
		"2(P−1)α + 2fnβ + fnγ": 8000 + 320 + 8,
		"L(α + nβ/2)":          3300,
		"10 - 3 − 2":           5,
		"n/2/P·3 * 1.5":        9,
		"x":                    1,
		"⌊lg P⌋ + lg(P−1)":     4,
		"⌈log₅(25P)⌉":          3,
		"⌊log₁₀ 1000⌋":         3,
	} {
		got, err := formula.Time(m, 5, 20)
		require.NoError(t, err)
		assert.InDelta(t, want, got, 1e-9, formula)
	}
}

func TestBadFormula(t *testing.T) {
	for formula, want := range map[cost.Formula]string{
		"":        "want a number or one of α β γ P n L f x at the end",
		"2Qα":     `at "Qα"`,
		"(α + β":  "want ) at the end",
		"α)":      `want an operator at ")"`,
		"⌈P⌋":     "want ⌉",
		"log P":   "want a base",
		"1.2.3":   "want a number",
		"α\xff":   "want a number",
		"1/(P−2)": "has no value on 2 ranks",
	} {
		_, err := formula.Time(cost.Model{}, 2, 8)
		assert.ErrorContains(t, err, want, formula)
	}
	_, err := cost.Formula("α").Time(cost.Model{}, 0, 8)
	assert.ErrorContains(t, err, "on 0 ranks")
}
