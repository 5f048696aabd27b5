package diagnose_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/result"
)

const h100 = "NVIDIA H100 80GB HBM3"

// A job is a made-up run of nccl-tests. What is left out is that of a healthy node of 8 H100s.
type job struct {
	test, model    string
	hosts          []string
	perNode        int
	latency, busbw float64
	from, to       int64
	// debug lines are NCCL's on each host. One that begins with a host's name and a colon is on that host alone.
	debug []string
	// bend changes the time at a size.
	bend  func(bytes int64, time float64) float64
	wrong func(bytes int64) string
	// ending replaces the footer.
	ending string
	seed   uint64
}

func nodes(n int) []string {
	var hosts []string
	for i := range n {
		hosts = append(hosts, fmt.Sprintf("n%02d", i+1))
	}
	return hosts
}

func (j job) String() string {
	if j.hosts == nil {
		j.hosts = nodes(1)
	}
	test, perNode := cmp.Or(j.test, "all_reduce"), cmp.Or(j.perNode, 8)
	ranks := perNode * len(j.hosts)
	var out strings.Builder
	fmt.Fprintf(&out, "# Collective test starting: %s_perf\n", test)
	fmt.Fprint(&out, "# nThread 1 nGpus 1 minBytes 8 maxBytes 4294967296 step: 2(factor) warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0\n#\n# Using devices\n")
	for rank := range ranks {
		fmt.Fprintf(&out, "#  Rank %2d Group  0 Pid %6d on %10s device %2d [0x%02x] %s\n", rank, 100+uint64(rank)+1000*j.seed, j.hosts[rank/perNode], rank%perNode, rank%perNode, cmp.Or(j.model, h100))
	}
	for _, host := range j.hosts {
		for _, line := range j.debug {
			if only, rest, ok := strings.Cut(line, ": "); ok && len(only) == len(host) && only[0] == 'n' {
				if line = rest; only != host {
					continue
				}
			}
			fmt.Fprintf(&out, "%s:7:9 [0] NCCL INFO %s\n", host, line)
		}
	}
	fmt.Fprint(&out, "#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong\n")
	j.rows(&out, strings.Replace(test, "all_", "all", 1), ranks)
	return out.String() + cmp.Or(j.ending, "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 1\n")
}

func (j job) rows(out *strings.Builder, collective string, ranks int) {
	random := rand.New(rand.NewPCG(j.seed, 1))
	factor := result.BusFactor(collective, ranks)
	for size := cmp.Or(j.from, 256); size <= cmp.Or(j.to, 4<<30); size *= 2 {
		count, op, wrong := size/4, "sum", "0"
		if collective == "alltoall" || collective == "allgather" {
			count, op = count/int64(ranks), "none"
		}
		if j.wrong != nil {
			wrong = j.wrong(size)
		}
		fmt.Fprintf(out, "%12d  %12d  %8s  %6s  %6d", size, count, "float", op, -1)
		for range 2 {
			time := (cmp.Or(j.latency, 20) + float64(size)*max(factor, 0.1)/cmp.Or(j.busbw, 400)/1e3) * math.Exp(0.025*random.NormFloat64())
			if j.bend != nil {
				time = j.bend(size, time)
			}
			algbw := float64(size) / time / 1e3
			fmt.Fprintf(out, "  %7.2f  %6.2f  %6.2f  %6s", time, algbw, algbw*factor, wrong)
		}
		fmt.Fprintln(out)
	}
}

// osu is a made-up run of an OSU test of latency.
func osu(title string, latency, gbs float64) string {
	text := "# OSU MPI " + title + " Test v7.4\n# Size       Avg Latency(us)     Validation\n"
	for size := 4; size <= 4<<20; size *= 2 {
		text += fmt.Sprintf("%-10d %18.2f %15s\n", size, latency+float64(size)/gbs/1e3, "Pass")
	}
	return text
}

// pairs runs each pair of some nodes.
func pairs(count int, busbw func(a, b string) float64) files {
	out, hosts := files{}, nodes(count)
	for i, a := range hosts {
		for _, b := range hosts[i+1:] {
			out["pair_"+a+"_"+b+".log"] = job{hosts: []string{a, b}, perNode: 1, latency: 30, busbw: busbw(a, b), from: 32 << 20, seed: uint64(len(out))}.String()
		}
	}
	return out
}
