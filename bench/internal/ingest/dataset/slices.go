package dataset

import (
	"cmp"
	"slices"
)

// GroupBy returns the items that share a key, with groups and items in the order given.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Distinct returns each key of the items once, in the order given.
func Distinct[T any, K comparable](items []T, key func(T) K) []K {
	var keys []K
	seen := map[K]bool{}
	for _, item := range items {
		if k := key(item); !seen[k] {
			keys, seen[k] = append(keys, k), true
		}
	}
	return keys
}

// Sorted returns each key of the items once, in rising order.
func Sorted[T any, K cmp.Ordered](items []T, key func(T) K) []K {
	return slices.Sorted(slices.Values(Distinct(items, key)))
}

// Filter returns the items to keep, and leaves its argument alone.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map returns f of each item.
func Map[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
