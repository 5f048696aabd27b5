package interconnect

import (
	"regexp"
	"slices"
)

// gpus lists the models that come only on boards that link them. On a board without a
// switch, a GPU's links are divided among its peers, so it takes some ranks to use them all.
var gpus = []struct {
	model *regexp.Regexp
	link  string
	ranks int
}{
	{regexp.MustCompile(`V100-SXM`), "nvlink2", 8},
	{regexp.MustCompile(`A100-SXM`), "nvlink3", 4},
	{regexp.MustCompile(`H100 80GB HBM3|H100.SXM|\bH200$|\bGH200\b`), "nvlink4", 4},
	{regexp.MustCompile(`\bG?B200\b`), "nvlink5", 4},
	{regexp.MustCompile(`MI300X|MI325X`), "xgmi-mi300", 2},
}

// OfGPU returns the link between GPUs of a model, as its driver names it, and the fewest ranks on a node that fill it.
func OfGPU(model string) (link Link, ranks int, ok bool) {
	for _, g := range gpus {
		if g.model.MatchString(model) {
			return named[slices.IndexFunc(named, func(l Link) bool { return l.Name == g.link })], g.ranks, true
		}
	}
	return Link{}, 0, false
}
