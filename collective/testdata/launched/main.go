// Launched prints what job each of its ranks finds itself in. With the argument in-process, they are goroutines.
package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/tutti-hpc/tutti/collective"
)

func main() {
	var options []collective.RunOption
	if slices.Contains(os.Args[1:], "in-process") {
		options = append(options, collective.InProcess())
	}
	err := collective.Run(func(c *collective.Comm) error {
		ids := make([]int, c.Size())
		ids[c.Rank()] = os.Getpid()
		if err := collective.Allreduce(c, ids, ids, collective.Sum); err != nil || c.Rank() != 0 {
			return err
		}
		slices.Sort(ids)
		_, err := fmt.Printf("job: %d ranks in %d processes\n", c.Size(), len(slices.Compact(ids)))
		return err
	}, options...)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(3)
	}
}
