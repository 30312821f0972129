package diagnose

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// This file reads Helm's releases from the labels of the Secrets that hold their revisions.

// KindRelease is the kind of an Object that is one revision of a Helm release.
const KindRelease = "Helm release"

const (
	releaseAnnotation = "meta.helm.sh/release-name"
	// releaseTime is how long an operation may take. It is twice Helm's default timeout, since hooks have their own.
	releaseTime = 10 * time.Minute
)

// SummarizeRelease is Summarize for the metadata of one of Helm's Secrets.
func SummarizeRelease(from metav1.Object) *Object {
	o := newObject(KindRelease, from)
	o.release = o.Labels["name"]
	if seconds := number(o.Labels["modifiedAt"]); seconds > 0 {
		o.written = times.Latest(o.written, time.Unix(int64(seconds), 0))
	}
	return o
}

func revisionOf(o *Object) int  { return number(o.Labels["version"]) }
func statusOf(o *Object) string { return o.Labels["status"] }

// revisions returns those of a release, newest first.
func (q *query) revisions(release string) []*Object {
	found := q.find(topic{by: revisionsOf, a: release})
	slices.SortStableFunc(found, func(a, b *Object) int { return revisionOf(b) - revisionOf(a) })
	return found
}

// isOldRevision reports whether an object is a revision that a later one stands for.
func (q *query) isOldRevision(o *Object) bool {
	return o.Kind == KindRelease && (o.release == "" || q.revisions(o.release)[0] != o)
}

// rollbackTarget returns the last revision before the newest that was deployed, or nil. A failed upgrade leaves
// that one deployed, and a successful one marks it superseded.
func rollbackTarget(revisions []*Object) *Object {
	for _, status := range []string{"deployed", "superseded"} {
		if target, ok := xslices.Find(revisions[1:], func(o *Object) bool { return statusOf(o) == status }); ok {
			return target
		}
	}
	return nil
}

func (q *query) checkRelease(o *Object, f *finding) {
	status := statusOf(o)
	switch {
	case status == "failed":
		f.severity, f.summary = report.Warning, linef("failed in revision %d", revisionOf(o)).dated("at", o.written)
	case (strings.HasPrefix(status, "pending-") || status == "uninstalling") && q.passed(o.written.Add(releaseTime)):
		f.severity, f.summary = report.Warning, linef("is stuck in revision %d, which is %s", revisionOf(o), status).dated("since", o.written)
	}
	// Under a selector, a release counts as part of the workloads that it installed.
	f.next, _ = xslices.Find(q.inScopeOnly(q.find(topic{by: installedBy, a: o.release, depth: identity})), q.isWorkload)
	if !f.isProblem() || status == "uninstalling" {
		return
	}
	if status != "failed" {
		f.lines = append(f.lines, linef("Helm refuses to upgrade a release that is pending"))
	}
	if target := rollbackTarget(q.revisions(o.release)); target != nil {
		f.lines = append(f.lines, linef("the last revision that was deployed is %d; to go back to it: helm rollback %s %[1]d -n %[3]s", revisionOf(target), o.release, o.Namespace))
	} else {
		f.lines = append(f.lines, linef("no earlier revision was deployed, so there is none to roll back to"))
	}
}

// describeRelease names the revisions of the release that installed a workload.
func (q *query) describeRelease(o *Object) []Line {
	if o.release == "" || o.Kind == KindRelease || !q.knows(KindRelease) || q.ownerOf(o) != nil {
		return nil
	}
	revisions := q.revisions(o.release)
	if len(revisions) == 0 {
		return nil
	}
	newest := revisions[0]
	line := linef("its Helm release %s is at revision %d, %s", o.release, revisionOf(newest), statusOf(newest)).with("%s", when("since", newest.written))
	if target := rollbackTarget(revisions); target != nil {
		line = line.with("; the last one deployed before it is revision %d", revisionOf(target))
	}
	return []Line{line}
}
