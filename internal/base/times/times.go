// Package times compares times of which some may be unknown, that is, zero.
package times

import "time"

// Earliest returns the first of the times that are known, or zero if none is.
func Earliest(all ...time.Time) (first time.Time) {
	for _, t := range all {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}

// Latest returns the last of the times, or zero if none is known.
func Latest(all ...time.Time) (last time.Time) {
	for _, t := range all {
		if t.After(last) {
			last = t
		}
	}
	return last
}
