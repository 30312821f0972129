package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/report"
)

// Helm keeps each revision of a release in a Secret, whose labels say its name, number and status. It writes
// that before the release's objects, and again after them. The streams of different kinds keep no order among
// each other, so resource versions tell which changes belong to a revision.

// releaseKind takes the place of a kind in an entry, as it does in a problem.
const releaseKind = "Helm release"

// release is one operation of Helm. Its JSON is part of the stored format.
type release struct {
	report.Release

	// Secret is the ID of the revision's Secret.
	Secret string `json:"secret"`
	// From and To are the Secret's first and last resource version. To is 0 while it is pending.
	From uint64 `json:"from"`
	To   uint64 `json:"to,omitempty"`
}

// covers reports whether the operation was under way at a resource version.
func (r *release) covers(version uint64) bool {
	return r.From < version && version < cmp.Or(r.To, math.MaxUint64)
}

// helmPart is set on the entries of a release's objects. Its JSON is part of the stored format.
type helmPart struct {
	report.HelmOrigin

	// Version is the resource version of the change, or 0.
	Version uint64 `json:"version,omitempty"`
	// HookID tells the runs of a hook apart.
	HookID string `json:"hookID,omitempty"`
}

// helmPartOf returns nil for an object that is not Helm's.
func helmPartOf(object *diff.Snapshot, version string) *helmPart {
	if object.Helm == nil {
		return nil
	}
	return &helmPart{HelmOrigin: report.HelmOrigin{Release: object.Helm.Release, Hook: object.Helm.Hook}, Version: numberOf(version)}
}

func numberOf(resourceVersion string) uint64 {
	number, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return number
}

// helmState is what a tracker keeps in memory of Helm's releases.
type helmState struct {
	// deployed holds the revisions that are or were deployed, by release.
	deployed map[string][]int
	// writes are the latest to objects that have a chart label.
	writes []helmWrite
}

type helmWrite struct {
	diff.Helm

	version uint64
}

func (s *helmState) saw(object *diff.Snapshot) {
	const maxWrites = 500
	if object.Helm != nil && object.Helm.Chart != "" {
		s.writes = append(s.writes[max(len(s.writes)-maxWrites, 0):], helmWrite{*object.Helm, numberOf(object.Version)})
	}
}

// helmSecrets has only their metadata, so that values and manifests never reach mcpres.
var helmSecrets = func() kubewatch.Kind[kubewatch.Meta] {
	kind := kubewatch.Secrets
	kind.Labels, kind.Fields = "owner=helm", "type=helm.sh/release.v1"
	return kind
}()

// helmUpdate is one step of the watch of Helm's Secrets.
type helmUpdate struct {
	secret  kubewatch.Meta
	deleted bool
	// Without a secret it is a list of all, or a failure.
	all    []kubewatch.Meta
	failed bool
}

// helmWatch holds what the watch of Helm's Secrets has reported. Its zero value reports nothing.
type helmWatch struct {
	set     kubewatch.Set[kubewatch.Meta]
	changes chan *helmUpdate
	// listed receives when the whole set must be taken in.
	listed async.Signal
}

func (r *recorder) watchReleases(ctx context.Context) helmWatch {
	const backlog = 64
	w := helmWatch{kubewatch.Open(ctx, r.manager.options.Cluster, helmSecrets, r.namespace), make(chan *helmUpdate, backlog), async.NewSignal()}
	w.set.Follow(ctx, func(before, after kubewatch.Meta) {
		select {
		case w.changes <- &helmUpdate{secret: cmp.Or(after, before), deleted: after == nil}:
		default:
			w.listed.Send() // The list shows what is dropped here.
		}
	}, w.listed.Send)
	w.listed.Send()
	return w
}

// listReleases takes in all of Helm's Secrets.
func (t *tracker) listReleases(ctx context.Context, w helmWatch) {
	// What is queued is older than the list.
	for len(w.changes) > 0 {
		t.applyHelm(*<-w.changes, time.Now().UTC())
	}
	if all, err := w.set.Select(ctx, nil); ctx.Err() == nil {
		t.applyHelm(helmUpdate{all: all, failed: err != nil}, time.Now().UTC())
	}
}

// applyHelm takes in an update.
func (t *tracker) applyHelm(u helmUpdate, now time.Time) {
	switch {
	case u.failed:
		t.interrupt(releases, now)
	case u.deleted:
		t.removeRelease(func(secret string) bool { return secret == idOf(u.secret.UID) }, now)
		name, revision := t.rules.Name(u.secret.Labels["name"]), revisionOf(u.secret)
		if t.helm.deployed[name] = slices.DeleteFunc(t.helm.deployed[name], func(other int) bool { return other == revision }); len(t.helm.deployed[name]) == 0 {
			delete(t.helm.deployed, name)
		}
	case u.secret != nil:
		t.putRelease(u.secret, false, now)
	default:
		t.resume(releases, false, now)
		t.helm.deployed = nil
		exists := map[string]bool{}
		slices.SortFunc(u.all, func(a, b kubewatch.Meta) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
		for _, secret := range u.all {
			exists[idOf(secret.UID)] = true
			t.putRelease(secret, true, now)
		}
		t.removeRelease(func(secret string) bool { return !exists[secret] }, now)
	}
}

func revisionOf(secret kubewatch.Meta) int {
	revision, _ := strconv.Atoi(secret.Labels["version"])
	return revision
}

// Helm's statuses that the code tells apart.
const (
	deployed    = "deployed"
	superseded  = "superseded"
	uninstalled = "uninstalled"
	uninstall   = "uninstall"
)

// statuses has each of Helm's statuses, with the operation that it gives away.
var statuses = map[string]string{
	"pending-install": "install", "pending-upgrade": "upgrade", "pending-rollback": "rollback",
	"uninstalling": uninstall, uninstalled: uninstall, deployed: "", superseded: "", "failed": "",
}

func isPending(status string) bool {
	return strings.HasPrefix(status, "pending-") || status == "uninstalling"
}

// putRelease takes in a version of a Secret. listed says that it may have been written long ago.
func (t *tracker) putRelease(secret kubewatch.Meta, listed bool, now time.Time) {
	name, status, revision := t.rules.Name(secret.Labels["name"]), secret.Labels["status"], revisionOf(secret)
	operation, known := statuses[status]
	if !known || name == "" || revision < 1 {
		return
	}
	if (status == deployed || status == superseded) && !slices.Contains(t.helm.deployed[name], revision) {
		if t.helm.deployed == nil {
			t.helm.deployed = map[string][]int{}
		}
		t.helm.deployed[name] = append(t.helm.deployed[name], revision)
	}
	at, version := now, numberOf(secret.ResourceVersion)
	if listed {
		at = earliest(writtenAt(secret), now)
	}
	e := t.history.last(func(e *entry) bool {
		return e.Release != nil && e.Release.Secret == idOf(secret.UID) && (e.Release.Operation == uninstall) == (operation == uninstall)
	})
	switch {
	case e != nil && e.Release.To == 0 && !isPending(status):
		e.Release.Status, e.Release.To = status, version
		e.Time, e.size, t.dirty = latest(e.Time, at), 0, true
	// A revision whose entry has expired or was dropped does not get another.
	case e != nil, !listed && status == superseded, now.Sub(at) > retention, !at.After(t.history.Dropped[releases].Until):
	default:
		r := &release{Release: report.Release{Revision: revision, Operation: operation, Status: status}, Secret: idOf(secret.UID), From: version}
		for _, earlier := range t.helm.deployed[name] {
			if earlier < revision && operation != uninstall {
				r.Previous = max(r.Previous, earlier)
			}
		}
		if !isPending(status) {
			r.To = version
		}
		if listed && status == deployed {
			r.Charts = t.chartsOf(name)
		}
		t.history.insert(entry{Time: at, Action: report.Released, Resource: releases, Kind: releaseKind, Name: name, Release: r, Rules: t.history.Rules})
		t.dirty = true
	}
}

// writtenAt returns when a revision got its outcome. A superseded one has been written again since.
func writtenAt(secret kubewatch.Meta) time.Time {
	modified, _ := strconv.ParseInt(secret.Labels["modifiedAt"], 10, 64)
	if secret.Labels["status"] == superseded {
		modified = 0
	}
	return latest(secret.CreationTimestamp.Time, time.Unix(modified, 0)).UTC()
}

// chartsOf returns the chart labels that a release's objects have now.
func (t *tracker) chartsOf(name string) (charts []string) {
	for _, objects := range t.baseline.Objects {
		for _, object := range objects {
			if h := object.Helm; h != nil && h.Release == name && h.Hook == "" && h.Chart != "" {
				charts = withChart(charts, h.Chart)
			}
		}
	}
	return charts
}

func withChart(charts []string, chart string) []string {
	const maxCharts = 8
	charts = union(charts, []string{chart})
	return charts[:min(len(charts), maxCharts)]
}

// removeRelease ends the pending operations whose Secrets are gone.
func (t *tracker) removeRelease(isGone func(secret string) bool, now time.Time) {
	for i := range t.history.Entries {
		e := &t.history.Entries[i]
		if r := e.Release; r != nil && r.To == 0 && isGone(r.Secret) {
			// The version of the deletion is not known, so later changes are not counted as the operation's.
			if r.Status, r.To = "deleted", r.From; r.Operation == uninstall {
				r.Status = uninstalled
			}
			e.Time, e.size, t.dirty = now, 0, true
		}
	}
}

// settleReleases gives each operation its changes, and moves its entry behind them.
func (t *tracker) settleReleases() {
	var operations []*entry
	for i := range t.history.Entries {
		if e := &t.history.Entries[i]; e.Release != nil {
			operations = append(operations, e)
		}
	}
	if operations == nil {
		return
	}
	for _, write := range t.helm.writes {
		if e := operationOf(operations, write.Release, write.version); e != nil && !slices.Contains(e.Release.Charts, write.Chart) {
			e.Release.Charts, e.size = withChart(e.Release.Charts, write.Chart), 0
		}
	}
	for i := range t.history.Entries {
		part := &t.history.Entries[i]
		if part.Helm == nil || !mayBeHelms(part) {
			continue
		}
		e := operationOf(operations, part.Helm.Release, part.Helm.Version)
		if e == nil {
			continue
		}
		part.Helm.Release, part.Helm.Revision, part.size = e.Name, e.Release.Revision, 0
		e.Time, e.size = latest(e.Time, part.Time.Add(time.Nanosecond)), 0
		if part.Action == report.Ended && e.Release.Status == "failed" {
			e.Release.FailedHook = part.Helm.Hook + " hook " + part.Kind + " " + part.Name
		}
	}
	slices.SortStableFunc(t.history.Entries, func(a, b entry) int { return a.Time.Compare(b.Time) })
}

// mayBeHelms tells Helm's changes from those that others make while an operation waits, or is stuck. Helm's
// field manager is named after the program that runs it, such as helm-controller or terraform-provider-helm.
func mayBeHelms(e *entry) bool {
	isScaling := e.Action == report.Edited && len(e.Changes) == 1 && e.Changes[0].Path == "replicas" // Scaling to zero leaves no manager.
	return strings.Contains(strings.ToLower(e.By), "helm") || e.By == "" && !isScaling
}

// operationOf returns the entry of the operation that was under way at a resource version, or nil. Without the
// name of a release there must be only one.
func operationOf(operations []*entry, name string, version uint64) (found *entry) {
	for _, e := range operations {
		switch {
		case name != "" && e.Name != name || !e.Release.covers(version):
		case found != nil && found.Name != e.Name:
			return nil
		case found == nil || e.Release.From > found.Release.From:
			found = e
		}
	}
	return found
}
