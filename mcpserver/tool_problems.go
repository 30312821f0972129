package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/source"
)

// This file has find_problems and list_changes, which each read all resources of one kind and merge them.

const (
	// gatherTime bounds all the reads of one call, and readTime each, so that a few namespaces that hang do
	// not keep the others from being read.
	gatherTime    = 25 * time.Second
	readTime      = 10 * time.Second
	parallelReads = 16
	// changesSize is the most that one changes resource is asked for.
	changesSize = 16 << 10
)

type problemsArguments struct {
	Namespace string `json:"namespace"`
}

func (h *handler) problemsTool(c *call, arguments problemsArguments) (output, error) {
	ctx, cancel := context.WithTimeout(c.ctx, gatherTime)
	defer cancel()
	namespace := asName(arguments.Namespace)
	found, elsewhere, err := h.listKind(c, v1alpha1.SourceTypeProblems, namespace)
	if err != nil {
		return output{}, err
	}
	ofLogs, _, err := h.listKind(c, v1alpha1.SourceTypeSymptoms, namespace)
	if err != nil {
		return output{}, err
	}
	read := func(ctx context.Context, uri string) (access.Reading, error) { return h.gate.Read(ctx, c.caller, uri) }
	problems := readReports(ctx, found, read)
	merged := report.MergeSymptoms(problems, readSymptoms(ctx, ofLogs, problems, read))
	h.followDependencies(ctx, c, merged.Problems)
	if merged.Subject = report.Problems; !slices.ContainsFunc(found, isOfNamespace) {
		merged.Coverage.Gaps = append(merged.Coverage.Gaps, nothingToRead(report.Problems, namespace, elsewhere))
	}
	return output{Result: report.Result{Now: now(), Report: &merged}}, nil
}

type changesArguments struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Since     string `json:"since"`
	Until     string `json:"until"`
}

func (h *handler) changesTool(c *call, arguments changesArguments) (output, error) {
	since, until, err := parseSpan(arguments.Since, arguments.Until, c.began)
	if err != nil {
		return output{}, err
	}
	// The name may come as kubectl writes it, after a kind and a slash.
	name := asName(arguments.Name[strings.LastIndexByte(arguments.Name, '/')+1:])
	ctx, cancel := context.WithTimeout(c.ctx, gatherTime)
	defer cancel()
	namespace := asName(arguments.Namespace)
	found, elsewhere, err := h.listKind(c, v1alpha1.SourceTypeChanges, namespace)
	if err != nil {
		return output{}, err
	}
	merged := report.Merge(readReports(ctx, found, func(ctx context.Context, uri string) (access.Reading, error) {
		return h.gate.Query(ctx, c.caller, uri, source.Query{Limit: changesSize, Since: since, Until: until, Name: name})
	})...)
	if merged.Subject = report.Changes; !slices.ContainsFunc(found, isOfNamespace) {
		merged.Coverage.Gaps = append(merged.Coverage.Gaps, nothingToRead(report.Changes, namespace, elsewhere))
	}
	return output{Result: report.Result{Now: now(), Report: &merged}}, nil
}

// readFunc reads or queries one resource.
type readFunc func(ctx context.Context, uri string) (access.Reading, error)

// readReports returns a Report for each of the resources.
func readReports(ctx context.Context, found []access.Listed, read readFunc) []report.Report {
	var group errgroup.Group
	group.SetLimit(parallelReads)
	reports := make([]report.Report, len(found))
	for i, listed := range found {
		group.Go(func() error {
			if reports[i] = readReport(ctx, listed, read); isPlatform(listed) {
				reports[i].Coverage.Checked = nil // The counts would pass for those of the namespaces.
			}
			return nil
		})
	}
	_ = group.Wait() // each failure is a gap in its report
	return reports
}

// readReport returns a resource's Report, or one whose only gap says why there is none.
func readReport(ctx context.Context, listed access.Listed, read readFunc) report.Report {
	failed := func(why string) report.Report {
		gap := report.Gap{Reason: report.Unreadable, What: listed.URI, Place: listed.Entry.Key.Namespace, Detail: why}
		return report.Report{Coverage: report.Coverage{Gaps: []report.Gap{gap}}}
	}
	if listed.Template {
		return failed("it is a template with no listed URI; use read_resource")
	} else if ctx.Err() != nil {
		return failed("the call ran out of time; pass namespace")
	}
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	var result report.Report
	err := recovery.Call(ctx, func() error {
		reading, err := read(ctx, listed.URI)
		if err == nil {
			result = *reading.Report
		}
		return err
	})
	switch {
	case err == nil:
		return result
	case ctx.Err() != nil:
		return failed("it did not answer in time")
	}
	return failed(access.Explain(err).Message)
}

// isPlatform reports whether a resource is about what all namespaces share, and so belongs in the answer about any.
func isPlatform(listed access.Listed) bool {
	from := listed.Entry.Spec.Source
	return from.Problems != nil && slices.Contains(from.Problems.Include, v1alpha1.ExtraCluster) ||
		from.Changes != nil && slices.Contains(from.Changes.Include, v1alpha1.ExtraCluster)
}

func isOfNamespace(listed access.Listed) bool { return !isPlatform(listed) }

// listKind returns the caller's resources of a kind in a namespace, with those of the platform, and the other
// namespaces that have the kind.
func (h *handler) listKind(c *call, kind v1alpha1.SourceType, namespace string) (found []access.Listed, elsewhere []string, err error) {
	list, err := h.gate.List(c.ctx, c.caller, "")
	if err != nil {
		return nil, nil, err
	}
	for listed := range list {
		switch last := len(found) - 1; {
		case listed.Entry.Type != kind:
		case isPlatform(listed):
			found = slices.Insert(found, 0, listed) // first, since it may explain all the rest
		case namespace != "" && listed.Entry.Key.Namespace != namespace:
			elsewhere = append(elsewhere, listed.Entry.Key.Namespace)
		case last >= 0 && found[last].Template && found[last].Entry == listed.Entry:
			found[last] = listed // a template's instances take its place
		default:
			found = append(found, listed)
		}
	}
	return found, slices.Compact(elsewhere), nil
}

// nothingToRead makes plain that no answer is not the same as a good one.
func nothingToRead(subject report.Subject, namespace string, elsewhere []string) report.Gap {
	gap := report.Gap{Reason: report.Unreadable, What: string(subject)}
	if namespace != "" {
		gap.What += fmt.Sprintf(" in namespace %q", fit.Shorten(namespace, 100))
	}
	gap.Detail = fmt.Sprintf("there is no %s resource that you may read. This does not mean that there are no %[1]s. ", subject)
	if len(elsewhere) > 0 {
		gap.Detail += "You may read those of: " + report.List(elsewhere, 12) + ". "
	}
	gap.Detail += "A person can add one with `mcpres expose namespace/NAME`, or bind you to the role mcpres-reader. list_resources shows what else you may read"
	return gap
}
