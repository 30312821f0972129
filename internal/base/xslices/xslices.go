// Package xslices has the few functions on slices that package slices lacks. An empty result is nil.
package xslices

import "slices"

// Map returns what convert makes of each item.
func Map[T, R any](items []T, convert func(T) R) []R {
	results := slices.Grow([]R(nil), len(items))
	for _, item := range items {
		results = append(results, convert(item))
	}
	return results
}

// FlatMap joins the lists that expand makes of the items.
func FlatMap[T, R any](items []T, expand func(T) []R) (results []R) {
	for _, item := range items {
		results = append(results, expand(item)...)
	}
	return results
}

// Filter returns the items that match, in a new slice.
func Filter[T any](items []T, matches func(T) bool) (kept []T) {
	for _, item := range items {
		if matches(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Find returns the first item that matches, or else the zero value.
func Find[T any](items []T, matches func(T) bool) (first T, found bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return first, false
}

// Sum adds up a number for each item.
func Sum[T any, N int | int32](items []T, number func(T) N) (sum N) {
	for _, item := range items {
		sum += number(item)
	}
	return sum
}

// GroupBy returns the items that have the same key, in the order in which the keys first occur.
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// AppendNew appends those of more that are not among the items yet. It is for short lists.
func AppendNew[T comparable](items []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
