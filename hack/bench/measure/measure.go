// Package measure holds the measures, one to a file. Each starts its own control plane, checks what it
// is served, and adds rows to the report. A wrong reply is an error, and a missed goal is only a row.
package measure

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

// connections is how many requests are under way while a rate is measured.
const connections = 16

const (
	kib = 1 << 10
	mib = 1 << 20
)

// Scale says how much is measured.
type Scale struct {
	// Rounds is how often each contender has a turn, and Turn how long a rate is measured for.
	Rounds int
	Turn   time.Duration

	Writes, Subscribers, Resources, Unrelated, LogLines, Namespaces int
}

// The scale of the goals, and one for trying a change.
var (
	Full  = Scale{Rounds: 5, Turn: time.Second, Writes: 2000, Subscribers: 10_000, Resources: 10_000, Unrelated: 50_000, LogLines: 10, Namespaces: 500}
	Small = Scale{Rounds: 3, Turn: 300 * time.Millisecond, Writes: 200, Subscribers: 1000, Resources: 1000, Unrelated: 5000, LogLines: 3, Namespaces: 30}
)

// Bench is a run.
type Bench struct {
	Scale

	Rig    rig.Rig
	Report report.Report
	// Profiles is the directory for the operator's profiles, or "".
	Profiles string
	// Baseline is the path of another mcpres to compare reads with, or "".
	Baseline string
}

type measure struct {
	name string
	run  func(*Bench, context.Context) error
}

var measures = []measure{
	{"reads", (*Bench).reads},
	{"baseline", (*Bench).baseline},
	{"latency", (*Bench).latency},
	{"fanout", (*Bench).fanOut},
	{"fixed", func(b *Bench, ctx context.Context) error { return b.growth(ctx, fixedURIs) }},
	{"templates", func(b *Bench, ctx context.Context) error { return b.growth(ctx, templates) }},
	{"unrelated", (*Bench).unrelated},
	{"logs", (*Bench).logs},
	{"redaction", (*Bench).redaction},
	{"problems", (*Bench).problems},
	{"symptoms", (*Bench).symptoms},
	{"history", (*Bench).history},
	{"namespaces", (*Bench).namespaces},
	{"strain", (*Bench).strain},
}

// Names returns the names of the measures.
func Names() (names []string) {
	for _, m := range measures {
		names = append(names, m.name)
	}
	return names
}

// Run runs the measure with one of those names, and stops what it started.
func (b *Bench) Run(ctx context.Context, name string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return errors.Join(measures[slices.Index(Names(), name)].run(b, ctx), b.Rig.Stop())
}

// interleave gives each contender a turn in every round, and returns their figures round by round. A
// different one begins each round, so that none always follows the same other.
func interleave[T any](rounds int, contenders []T, turn func(T) (float64, error)) ([][]float64, error) {
	figures := make([][]float64, len(contenders))
	for round := range rounds {
		for i := range contenders {
			at := (round + i) % len(contenders)
			figure, err := turn(contenders[at])
			if err != nil {
				return nil, err
			}
			figures[at] = append(figures[at], figure)
		}
	}
	return figures, nil
}

func median(figures []float64) float64 { return quantile(figures, 0.5) }

func quantile(figures []float64, q float64) float64 {
	return slices.Sorted(slices.Values(figures))[int(q*float64(len(figures)))]
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// ratio is the row that compares two figures, which from has a %s for.
func ratio(measure, from string, ours, theirs float64, goal report.Goal) report.Row {
	return report.Row{Measure: measure, From: report.Sprintf(from, ours, theirs), Figure: ours / theirs, Unit: "×", Goal: goal}
}

// saveProfile saves one of the operator's profiles, if those are wanted.
func (b *Bench) saveProfile(ctx context.Context, operator *rig.Operator, profile, name string) error {
	if b.Profiles == "" {
		return nil
	}
	data, err := operator.Profile(ctx, profile)
	if err := errors.Join(err, os.MkdirAll(b.Profiles, 0o755)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.Profiles, name+".prof"), data, 0o644)
}

// profileCPU saves the operator's CPU profile while work is repeated, if profiles are wanted. That is
// apart from the measured turns, which it would slow.
func (b *Bench) profileCPU(ctx context.Context, operator *rig.Operator, name string, work func() (float64, error)) error {
	if b.Profiles == "" {
		return nil
	}
	saved := make(chan error, 1)
	go func() { saved <- b.saveProfile(ctx, operator, "profile?seconds=5", name+"-cpu") }()
	for len(saved) == 0 {
		if _, err := work(); err != nil {
			return err
		}
	}
	return <-saved
}
