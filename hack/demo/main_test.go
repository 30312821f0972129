package main

import (
	"context"
	"os"
	"strings"
	"testing"
)

// interrupter presses Ctrl-C once the demo has printed some words.
type interrupter struct {
	strings.Builder

	words  string
	cancel context.CancelFunc
}

func (i *interrupter) Write(p []byte) (int, error) {
	if strings.Contains(string(p), i.words) {
		i.cancel()
	}
	return i.Builder.Write(p)
}

func TestLeavesNothingBehind(t *testing.T) {
	for _, c := range []struct {
		name, interruptAt string
		exit, fails       bool
	}{
		{name: "whole tour", interruptAt: "Press Ctrl-C"},
		{name: "interrupted while starting", interruptAt: "Starting a real etcd", exit: true, fails: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			scratch := t.TempDir()
			t.Setenv("TMPDIR", scratch)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			out := &interrupter{words: c.interruptAt, cancel: cancel}
			if err := run(ctx, out, c.exit); (err != nil) != c.fails || ctx.Err() == nil {
				t.Errorf("%v, after:\n%s", err, out)
			}
			if left, _ := os.ReadDir(scratch); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}
