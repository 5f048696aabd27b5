package diagnose_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFileWithNoReadableRowIsUnread(t *testing.T) {
	report, _ := scene{files: files{"a.log": strings.ReplaceAll(job{}.String(), ".", ","), "b.log": job{}.String()}}.examine(t)
	assert.Len(t, report.Unread, 1)
}

func TestImportedTablesStayRunsOfTheirOwn(t *testing.T) {
	report, _ := scene{files: files{"a.csv": "collective,algorithm,ranks,bytes,time_us,tool,table_line,incomplete\n" +
		"allreduce,nccl,8,1024,20.5,nccl-tests,1,true\nalltoall,nccl,8,1024,30.5,nccl-tests,40,false\n"}}.examine(t)
	assert.Equal(t, [2]int{2, 1}, [2]int{report.Runs, report.InvalidRuns})
}

func TestPairOfSlowNodesCountsForBoth(t *testing.T) {
	_, text := scene{files: pairs(6, func(a, b string) float64 {
		if strings.ContainsAny(a+b, "25") {
			return 25
		}
		return 45
	})}.examine(t)
	assert.Equal(t, 2, strings.Count(text, "it is in 5 slow runs"), text)
}
