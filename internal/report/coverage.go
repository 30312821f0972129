package report

import (
	"slices"
	"time"
)

// Coverage says what a result is based on. Without it, an empty result would pass for an all-clear.
type Coverage struct {
	// Namespaces are those that were checked. Where several clusters are read together, each is CLUSTER/NAME.
	Namespaces []string `json:"namespaces,omitempty"`
	// Platform says that what all namespaces share was checked too, such as nodes and cluster DNS.
	Platform bool `json:"platform,omitempty"`
	// Selector is the label selector that confined the check, if any.
	Selector string `json:"selector,omitempty"`
	// Checked counts what was examined, by a singular noun such as "workload" or "Service".
	Checked map[string]int `json:"checked,omitempty"`
	// Idle counts the checked workloads that were not expected to be ready, by a reason such as "scaled to zero".
	Idle map[string]int `json:"idle,omitempty"`
	// Since is the start of the time span that was examined, for a result that has one.
	Since time.Time `json:"since,omitzero"`
	Gaps  []Gap     `json:"gaps,omitempty"`
	// Omitted counts the entries that were left out to fit a size limit.
	Omitted int `json:"omitted,omitempty"`
	// OmittedIn has the same count for each namespace. Fit and Merge set it.
	OmittedIn map[string]int `json:"omittedIn,omitempty"`
}

// Complete reports whether everything that should have been checked was, so that finding nothing is an all-clear.
func (c Coverage) Complete() bool {
	return !slices.ContainsFunc(c.Gaps, func(g Gap) bool { return g.Reason != NotChecked })
}

// Gap is something that a result does not cover.
type Gap struct {
	Reason GapReason `json:"reason"`
	// What is missing, such as "logs", "Secrets" or the URI of a resource.
	What string `json:"what"`
	// Place is the namespace or cluster where it is missing. Empty means all that the result is about.
	Place string `json:"place,omitempty"`
	// Detail says why, and what to do about it. It is a sentence without its capital and full stop.
	Detail string `json:"detail,omitempty"`
	// Since is when a Stale gap began.
	Since time.Time `json:"since,omitzero"`
}

// Messages is the What of a Gap which says only that more than usual is hidden of what the problems quote.
const Messages = "messages"

// GapReason says in which way something is not covered.
type GapReason string

// The reasons for a Gap.
const (
	// NotChecked is left out on purpose, by the McpResource or by the kind of source.
	NotChecked GapReason = "NotChecked"
	// Unreadable should have been read, and could not be.
	Unreadable GapReason = "Unreadable"
	// Stale was read earlier, and may have changed since.
	Stale GapReason = "Stale"
	// Incomplete was read in part, or is shown in part.
	Incomplete GapReason = "Incomplete"
)
