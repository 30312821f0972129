package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/workqueue"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

const parallelNamespaces = 8

// exposeAll runs the jobs of several namespaces. Each has its own timeout, and one that fails does not
// stop the others. It prints a line for each, and then each distinct warning and error once.
func (e *exposer) exposeAll(cmd *cobra.Command, jobs []*job) error {
	type result struct {
		stdout bytes.Buffer
		stderr messages
		err    error
		done   chan struct{}
	}
	results := make([]result, len(jobs))
	for i := range results {
		results[i].done = make(chan struct{})
	}
	// After Ctrl-C the remaining jobs still start, so that they fail and are named.
	go workqueue.ParallelizeUntil(context.WithoutCancel(cmd.Context()), parallelNamespaces, len(jobs), func(i int) {
		defer close(results[i].done)
		captured := &cobra.Command{}
		captured.SetContext(cmd.Context())
		captured.SetOut(&results[i].stdout)
		captured.SetErr(&results[i].stderr)
		results[i].err = e.expose(captured, jobs[i])
	})

	var notes summary
	failed := 0
	for i, j := range jobs {
		r := &results[i]
		<-r.done
		var parts []string
		for _, outcome := range slices.Sorted(maps.Keys(j.outcomes)) {
			parts = append(parts, fmt.Sprint(j.outcomes[outcome], " ", outcome))
		}
		if j.optedIn {
			parts = append(parts, "opted in")
		}
		if r.err != nil {
			failed, parts = failed+1, append(parts, "failed")
		}
		e.report(cmd, fmt.Sprintf("[%d/%d] %s: %s%s", i+1, len(jobs), j.namespace, strings.Join(parts, ", "), dryRunNotes[e.dryRun.value]))
		if e.output.value == formatName {
			fmt.Fprint(cmd.OutOrStdout(), &r.stdout)
		}
		notes.add(j, append(r.stderr, errorMessages(r.err)...))
	}
	for _, note := range notes {
		cmd.PrintErrln(note)
	}
	if failed > 0 {
		return cmp.Or(cmd.Context().Err(), fmt.Errorf("%d of %s failed", failed, report.Count(len(jobs), "namespace")))
	}
	return nil
}

// messages keeps each write as one message.
type messages []string

func (m *messages) Write(p []byte) (int, error) {
	*m = append(*m, strings.TrimSpace(string(p)))
	return len(p), nil
}

// errorMessages takes apart what errors.Join put together.
func errorMessages(err error) (all []string) {
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		all = xslices.FlatMap(several.Unwrap(), errorMessages)
	} else if err != nil {
		all = []string{err.Error()}
	}
	return all
}

// summary groups the messages that differ only in the names of a namespace and its McpResources.
type summary []*note

type note struct {
	pattern, first string
	namespaces     []string
}

var objectName = regexp.MustCompile(`[a-z0-9][-a-z0-9]*`)

func (s *summary) add(j *job, messages []string) {
	for _, message := range messages {
		pattern := objectName.ReplaceAllStringFunc(message, func(word string) string {
			resource := &v1alpha1.McpResource{}
			if resource.Namespace, resource.Name = j.namespace, word; word == j.namespace || j.plan.Has(resource) {
				return "*"
			}
			return word
		})
		at := slices.IndexFunc(*s, func(n *note) bool { return n.pattern == pattern })
		if at < 0 {
			at, *s = len(*s), append(*s, &note{pattern: pattern, first: message})
		}
		(*s)[at].namespaces = xslices.AppendNew((*s)[at].namespaces, j.namespace)
	}
}

func (n *note) String() string {
	heading := "In " + n.namespaces[0]
	if len(n.namespaces) > 1 {
		heading += ", and likewise in " + strings.Join(n.namespaces[1:], ", ")
	}
	return "\n" + heading + ":\n  " + strings.ReplaceAll(n.first, "\n", "\n  ")
}
