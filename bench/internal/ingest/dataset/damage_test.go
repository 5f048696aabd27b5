package dataset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
)

const (
	osuRows = "# OSU MPI Allreduce Latency Test v7.4\n# Size       Avg Latency(us)\n1024         10.25\n2048         12.50\n4096         15.75\n"
	imbRows = "# Benchmarking PingPong\n# #processes = 2\n       #bytes #repetitions      t[usec]   Mbytes/sec\n" +
		"         1024         1000         2.00       512.00\n         2048         1000         4.00       512.00\n"
	warning = "[1700000000.5] [a1:700 :0] ucp_context.c:18 UCX  WARN  unused variable"
)

func TestRowWithOtherTextIsReported(t *testing.T) {
	nccl := sample(t, "nccl-current.log")
	for name, c := range map[string]struct {
		content, old, damaged string
		line                  int
	}{
		"nccl-tests, before":      {nccl, "     1048576        262144", warning + "     1048576        262144", 18},
		"nccl-tests, within":      {nccl, "262144", "262144" + warning + "\n", 19},
		"nccl-tests, a date":      {nccl, "     1048576        262144", "2026-01-31 a b c d e f g h     1048576        262144", 18},
		"OSU, before":             {osuRows, "2048", warning + "2048", 4},
		"OSU, a prefix":           {osuRows, "1024", "b1: 1024", 3},
		"OSU, NCCL within a time": {osuRows, "12.50", "1a1:700:700 [0] NCCL INFO Connected\n2.50", 4},
		"IMB, before":             {imbRows, "         2048", warning + "         2048", 5},
		"IMB, within a size":      {imbRows, "2048", "20" + warning + "\n48", 6},
	} {
		t.Run(name, func(t *testing.T) {
			whole := lo.Map(dataset.Read(dataset.Options{}, c.content).Raw, brief)
			s := dataset.Read(dataset.Options{}, strings.Replace(c.content, c.old, c.damaged, 1))
			assert.Subset(t, whole, lo.Map(s.Raw, brief))
			assert.Contains(t, fmt.Sprint(s.Warnings), fmt.Sprintf("line %d: not read", c.line))
		})
	}
}

func TestOtherTextWithFiguresIsNoRow(t *testing.T) {
	s := dataset.Read(dataset.Options{}, osuRows+"real 0m3.25s\nJob 4711 took 12 3.5\nload average: 0.25, 0.50 1.00\n")
	assert.Empty(t, s.Warnings)
}

func TestUnixTimesAndNoBreakSpaces(t *testing.T) {
	for _, name := range []string{"nccl-current.log", "osu5.log", "imb.log"} {
		expect(t, name, dataset.Read(dataset.Options{}, prefixed("1769860800.125 ", sample(t, name))+"\n"))
		expect(t, name, dataset.Read(dataset.Options{}, strings.ReplaceAll(sample(t, name), "  ", "\u00a0 ")))
	}
}

const (
	rcclSheet = "numCycle,collective,ranks,rankspernode,gpusperrank,size,type,redop,inplace,time,algbw,busbw,#wrong\n" +
		"0,AllReduce,2,4,2,1,1048576,float,sum,0,100.0,10.49,15.73,0\n0,AllReduce,2,4,2,1,2097152,float,sum,0,200.0,10.49,15.73,0\n"
	ownSheet = "collective,algorithm,ranks,bytes,time_us,wrong\nallreduce,ring,4,1048576,100.5,0\nallreduce,ring,4,2097152,200.5,0\n"
)

func TestRoundedSizeIsNoted(t *testing.T) {
	for _, sheet := range []string{rcclSheet, ownSheet} {
		s := dataset.Read(dataset.Options{}, strings.NewReplacer("1048576", "1.048576E+06", "2097152", "2.10E+06").Replace(sheet))
		assert.Len(t, s.Raw, 2)
		require.Len(t, s.Notes, 1)
		assert.Regexp(t, `line 3: \w+ is 2.10E\+06, which a spreadsheet may have rounded`, s.Notes[0].String())
	}
}

func TestSheetThatEndsWithinARowIsCutOff(t *testing.T) {
	cutOff := func(content string) bool {
		return slices.ContainsFunc(dataset.Read(dataset.Options{}, content).Raw, func(r dataset.Row) bool { return r.Incomplete })
	}
	for _, sheet := range []string{rcclSheet, ownSheet} {
		assert.True(t, cutOff(sheet[:len(sheet)-5]))
		assert.False(t, cutOff(sheet[:len(sheet)-1]), "spreadsheets end the last row with no end of line")
		assert.False(t, cutOff(sheet+"measured on Monday"))
	}
}
