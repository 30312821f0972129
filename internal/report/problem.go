package report

import (
	"slices"
	"strings"
	"time"
)

// Problem is one thing that is wrong.
type Problem struct {
	// Code names the check that found it, and stays the same in later releases.
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Object   Object   `json:"object"`
	// Since is when it began, if that is known.
	Since time.Time `json:"since,omitzero"`
	// Summary follows the object's name in a sentence, as in "has 0 of 2 pods ready".
	Summary  string     `json:"summary"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Next is the URI to read for more.
	Next string `json:"next,omitempty"`
}

// Code identifies a kind of problem, such as WorkloadUnavailable.
type Code string

// Severity says how bad a problem is.
type Severity string

// The severities, worst first.
const (
	Critical Severity = "Critical"
	Warning  Severity = "Warning"
	Notice   Severity = "Notice"
)

// Rank is higher for a worse severity, and 0 for none.
func (s Severity) Rank() int { return slices.Index([]Severity{Notice, Warning, Critical}, s) + 1 }

// SortProblems puts the worst first, and otherwise keeps their order.
func SortProblems(problems []Problem) {
	slices.SortStableFunc(problems, func(a, b Problem) int { return b.Severity.Rank() - a.Severity.Rank() })
}

// Evidence is one fact behind a problem.
type Evidence struct {
	Text string `json:"text"`
	// Depth is 0 for a fact about the problem's object, and one more than that of the fact that it explains.
	Depth int `json:"depth,omitempty"`
	// Kind is set for the facts that say most about a cause.
	Kind EvidenceKind `json:"kind,omitempty"`
	// Dependency is set if the fact names something outside the problem's namespace.
	Dependency *Dependency `json:"dependency,omitempty"`
}

// EvidenceKind says what a fact is.
type EvidenceKind string

// The kinds of Evidence.
const (
	// LogEvidence quotes what an application logged.
	LogEvidence EvidenceKind = "log"
	// ChangeEvidence is a change from around the time that the problem began.
	ChangeEvidence EvidenceKind = "change"
)

// Dependency is something outside its namespace that a workload needs. A source reads one namespace, so only
// a tool can follow it, with the caller's permissions.
type Dependency struct {
	// DNS stands for cluster DNS. The other fields are then empty.
	DNS bool `json:"dns,omitempty"`
	// Namespace and Service are what a host name stands for. Neither is known to exist.
	Namespace string `json:"namespace,omitempty"`
	Service   string `json:"service,omitempty"`
	Port      int32  `json:"port,omitempty"`
}

// AsEvidence returns the problem as a fact at some depth of another, with its own evidence below it.
func (p Problem) AsEvidence(lead string, depth int) []Evidence {
	facts := []Evidence{{Text: lead + p.Summary, Depth: depth}}
	for _, fact := range p.Evidence {
		fact.Depth += depth + 1
		facts = append(facts, fact)
	}
	return facts
}

// Text renders the problem. place, such as "[shop] ", goes before the object's name.
func (p Problem) Text(place string) string {
	var out strings.Builder
	out.WriteString(string(p.Severity) + ": " + place + p.Object.String() + " " + p.Summary + "\n")
	for _, fact := range p.Evidence {
		out.WriteString(strings.Repeat("  ", fact.Depth+1) + fact.Text + "\n")
	}
	if p.Next != "" {
		out.WriteString("  Next: " + p.Next + "\n")
	}
	return out.String()
}
