package dataset_test

import (
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"golang.org/x/text/encoding/unicode"
)

func loadText(t *testing.T, content string) *dataset.Set {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "in.csv", content)
	return dataset.Load([]string{"in.csv"})
}

func prefixed(prefix, lines string) string {
	var out strings.Builder
	for line := range strings.Lines(lines) {
		out.WriteString(prefix + line)
	}
	return out.String()
}

const (
	columns = "collective,algorithm,ranks,bytes,time_us,label\n"
	plain   = columns + "allreduce,ring,2,8,0.5,é\nallreduce,ring,2,4096,1234.5,é\n"
)

func TestSpreadsheetForms(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	semicolons := strings.NewReplacer(",", ";", ".", ",").Replace(plain)
	for name, content := range map[string]string{
		"plain":          plain,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":         wide,
		"decomposed":     strings.ReplaceAll(plain, "é", "e\u0301"),
		"tabs":           strings.ReplaceAll(plain, ",", "\t"),
		"spaces":         strings.ReplaceAll(plain, ",", ", "),
		"decimal commas": semicolons,
		"thousands":      strings.NewReplacer("4096", `"4,096"`, "1234.5", `"1,234.5"`).Replace(plain),
		"both":           strings.NewReplacer("4096", "4.096", "1234,5", "1.234,5").Replace(semicolons),
		"exponents":      strings.NewReplacer("4096", "4.096E+03", "0.5", "5e-1").Replace(plain),
		"title":          "Results, \"May\"\n,,,\n\n" + plain + ",,,,,\n",
		"letter case":    strings.NewReplacer("time_us", "Time US", "allreduce", "AllReduce", "ranks", "RANKS").Replace(plain),
		"joined":         strings.Replace(plain, "é\n", "é\n"+columns, 1),
	} {
		t.Run(name, func(t *testing.T) {
			s := loadText(t, content)
			assert.Empty(t, s.Warnings)
			assert.Equal(t, []string{"ring, é"}, names(s))
			assert.Equal(t, [][2]float64{{8, 0.5}, {4096, 1234.5}},
				lo.Map(s.Rows, func(r dataset.Row, _ int) [2]float64 { return [2]float64{float64(r.Bytes), r.Time} }))
		})
	}
}

func TestWindows1252(t *testing.T) {
	const heading = "Dur\xe9e en \xb5s\ncollective;algorithm;ranks;bytes;time_us;label\n"
	s := loadText(t, heading+"allreduce;ring;2;4\xa0096;1\xa0234,5;\n\xa0;;\n")
	assert.Empty(t, s.Warnings)
	require.Len(t, s.Rows, 1)
	assert.EqualValues(t, 4096, s.Rows[0].Bytes)
	assert.Equal(t, 1234.5, s.Rows[0].Time)

	s = loadText(t, heading+"allreduce;ring;2;8;0,5;\xe9t\xe9\nallreduce;ring;2;16;0,5;\xe9t\xe9\n")
	assert.Equal(t, []string{"ring, \ufffdt\ufffd"}, names(s))
	require.Len(t, s.Warnings, 1)
	assert.Regexp(t, "line 3: label is .* save the file as CSV UTF-8", s.Warnings[0].String())
}

func TestMicrosecondsAreNeverAnotherUnit(t *testing.T) {
	for content, want := range map[string]string{
		"collective;algorithm;ranks;bytes;time (µs)\nallreduce;ring;2;8;0,5\n": "no column time_us",
		"batch;microbatch;tokens/s;iteration time (µs)\n2;1;1000;3\n":          "no column iteration_ms",
		"batch;microbatch;tokens/µs;iteration time (ms)\n2;1;1000;3\n":         "no column tokens_per_s",
		"time (µs);\nMB\\Batch;2\n1;3\n":                                       "no title above the table says what it holds",
	} {
		for _, micro := range []string{"µ", "\xb5"} {
			s := dataset.Read(dataset.Options{}, strings.ReplaceAll(content, "µ", micro))
			assert.True(t, s.Empty(), content)
			assert.Contains(t, strings.Join(warnings(s), "\n"), want)
		}
	}
}

func TestBadRowsAreNamed(t *testing.T) {
	for row, want := range map[string]string{
		"allreduce,ring,2,16,12":        "5 cells under 6 column names",
		"allreduce,ring,2,16,1,5,x":     "7 cells under 6 column names",
		"allreduce,ring,2,16,fast,":     `time_us is "fast"`,
		"allreduce,ring,2,16,-1,":       `time_us is "-1"`,
		"allreduce,ring,2,16,0,":        `time_us is "0", not a number above zero`,
		"allreduce,ring,2,16,1e999,":    `time_us is "1e999"`,
		`allreduce,ring,2,16,"0,5",`:    `time_us is "0,5"`,
		"allreduce,ring,2.5,16,1,":      `ranks is "2.5", not a whole number`,
		"allreduce,ring,2,,1,":          `bytes is ""`,
		"Total,ring,4,4104,1235,":       `collective is "Total"`,
		",ring,2,16,1,":                 `collective is ""`,
		`allreduce,ring,2,16,1,"no end`: "quote",
	} {
		t.Run(want, func(t *testing.T) {
			s := loadText(t, plain+row+"\n")
			assert.Len(t, s.Rows, 2)
			require.Len(t, s.Warnings, 1)
			assert.Equal(t, 4, s.Warnings[0].Line)
			assert.Contains(t, s.Warnings[0].Text, want)
		})
	}
}

func TestUnreadableSheets(t *testing.T) {
	for content, want := range map[string]string{
		columns + `allreduce,ring,2,8,"1,234",`:          "decimals or thousands",
		"collective,algorithm,bytes\nallreduce,ring,8\n": "line 1: there is no column ranks or time_us",
		strings.Replace(plain, "label", "bytes", 1):      `two columns are named "bytes"`,
		columns: "no measurement",
	} {
		t.Run(want, func(t *testing.T) {
			s := loadText(t, content)
			assert.True(t, s.Empty())
			assert.Contains(t, strings.Join(warnings(s), "\n"), want)
		})
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(plain)
	f.Add("backend;batch;microbatch;tokens_per_s;iteration_ms\nput;2;1;1.000,5;3\n")
	f.Fuzz(func(t *testing.T, content string) {
		s := loadText(t, content)
		assert.True(t, !s.Empty() || len(s.Warnings) > 0, "nothing was read, and nothing said")
		for _, r := range s.Rows {
			assert.True(t, r.Time > 0 && r.Ranks > 0 && r.Bytes >= 0, "%+v", r)
		}
	})
}
