package symptoms

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// This file chooses the changes that may bear on a problem.

const (
	// changeSpan is how long before a symptom a change is mentioned. A mounted ConfigMap takes a minute or two
	// to arrive, and a rollout longer.
	changeSpan = 10 * time.Minute
	// mostChanges is how many are shown, and mostChangeLines how many lines of each.
	mostChanges, mostChangeLines = 5, 7
)

// neighborhood has the objects around a problem, each with its distance from it. A Key without a name stands
// for a whole kind.
type neighborhood map[dependencies.Key]int

func (n neighborhood) addKey(distance int, key dependencies.Key) {
	if known, ok := n[key]; !ok || distance < known {
		n[key] = distance
	}
}

// add adds a workload, what it uses, and the Services and NetworkPolicies in front of it.
func (n neighborhood) add(t *dependencies.Topology, distance int, w *dependencies.Workload) {
	for _, key := range append([]dependencies.Key{w.Key}, w.Uses...) {
		n.addKey(distance, key)
	}
	for _, s := range t.Services {
		if slices.Contains(s.Backends, w) {
			n.addKey(distance, dependencies.Key{Kind: kube.Service.Name, Name: s.Name})
		}
	}
	for _, p := range slices.Concat(t.Isolating(networkingv1.PolicyTypeIngress, w), t.Isolating(networkingv1.PolicyTypeEgress, w)) {
		n.addKey(distance, dependencies.Key{Kind: kube.NetworkPolicy.Name, Name: p.Name})
		// One that allowed a call may have been deleted.
		n.addKey(distance+2, dependencies.Key{Kind: kube.NetworkPolicy.Name})
	}
}

// addCall adds a call's Service, whether or not that exists, the workloads behind it and their other callers.
func (n neighborhood) addCall(t *dependencies.Topology, call dependencies.Call) {
	if call.Namespace == t.Namespace {
		n.addKey(0, dependencies.Key{Kind: kube.Service.Name, Name: call.Name})
	}
	for _, backend := range call.Backends() {
		n.add(t, 0, backend)
		for _, caller := range t.Callers(backend) {
			n.add(t, 2, caller)
		}
	}
}

// objectName matches the words of an error that could be the names of objects.
var objectName = regexp.MustCompile(`\w(?:[-.\w]*\w)?`)

// addMentioned adds the changed objects whose names are in some errors. A program may read an object from
// the API server that its pod does not refer to.
func (a *analysis) addMentioned(around neighborhood, signs []sign) {
	if a.Changes == nil {
		return
	}
	words := xslices.FlatMap(signs, func(s sign) []string { return objectName.FindAllString(s.message, -1) })
	for _, c := range a.Changes() {
		if slices.Contains(words, c.Object.Name) {
			around.addKey(1, dependencies.Key{Kind: c.Object.Kind, Name: c.Object.Name})
		}
	}
}

func (n neighborhood) distance(key dependencies.Key) (int, bool) {
	if distance, ok := n[key]; ok {
		return distance, true
	}
	distance, ok := n[dependencies.Key{Kind: key.Kind}]
	return distance, ok
}

// period is when a problem began: at since, or at some time from earliest on. What was created by the time
// that its workload was installed is no change.
type period struct{ since, earliest, installed time.Time }

type change struct {
	key  dependencies.Key
	at   time.Time
	text string
	// rank is lower for one that is more likely to matter.
	rank int
}

// endOfInstallation returns a time just after the objects that were created in one run with the workload. What
// was created just before the problem began is not among them.
func (a *analysis) endOfInstallation(when period) time.Time {
	var created []time.Time
	for _, o := range a.Topology.Objects {
		created = append(created, o.GetCreationTimestamp().Time)
	}
	slices.SortFunc(created, time.Time.Compare)
	end := when.installed
	for _, at := range created {
		if at.Sub(end) <= 3*startup && at.Before(when.earliest.Add(-3*startup)) {
			end = times.Latest(end, at)
		}
	}
	return end.Add(startup)
}

// changes returns those of the history, and the writes to objects that it has no entry for.
func (a *analysis) changes(when period) (all []change) {
	recorded := a.Changes()
	installed := a.endOfInstallation(when)
	for _, c := range recorded {
		key := dependencies.Key{Kind: c.Object.Kind, Name: c.Object.Name}
		onlyMetadata := c.Action == report.Edited && !c.Unsure && key.Kind != kube.Pod.Name && c.MoreFields == 0 &&
			!slices.ContainsFunc(c.Fields, func(f report.FieldChange) bool { return !strings.HasPrefix(f.Path, "metadata.") })
		if c.Action == report.Edited && !onlyMetadata || c.Action == report.Deleted || c.Action == report.Created && c.Time.After(installed) {
			all = append(all, change{key: key, at: c.Time, text: c.Text("")})
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(a.Topology.Objects), func(a, b dependencies.Key) int { return strings.Compare(a.String(), b.String()) }) {
		o := a.Topology.Objects[key]
		if o.Written.Before(installed) || slices.ContainsFunc(recorded, func(c report.Change) bool {
			return c.Object.Kind == key.Kind && c.Object.Name == key.Name && c.Time.After(o.Written.Add(-startup))
		}) {
			continue
		}
		verb := " was written"
		if o.Written.Equal(o.GetCreationTimestamp().Time) {
			verb = " created"
		}
		all = append(all, change{key: key, at: o.Written, text: a.Redact(key.String() + verb)})
	}
	return all
}

// addChanges adds the changes in the neighborhood that are nearest to the problem, in the order of time.
func (e *entry) addChanges(around neighborhood, when period) {
	if e.in.Changes == nil {
		return
	}
	if when.since.IsZero() {
		when.since, when.earliest = e.in.Now, e.in.Now
	}
	var near []change
	var others []string
	for _, c := range e.in.changes(when) {
		distance, isNear := around.distance(c.key)
		isLate, isEarly := c.at.After(when.since.Add(startup)), c.at.Before(when.earliest.Add(-changeSpan))
		restarted, waiting := e.in.usersSince(c, around)
		switch {
		case !isNear && !isLate && when.since.Sub(c.at) < 2*lag:
			others = xslices.AppendNew(others, c.key.String())
		// An old change takes effect when a pod that uses it restarts.
		case !isNear, isEarly && (restarted == nil || waiting == nil):
		default:
			if c.rank = distance; isLate || when.earliest.Sub(c.at) > 3*lag {
				c.rank += 2
			}
			near = append(near, c)
		}
	}
	slices.SortStableFunc(near, func(a, b change) int {
		return cmp.Or(a.rank-b.rank, cmp.Compare(a.at.Sub(when.since).Abs(), b.at.Sub(when.since).Abs()))
	})
	shown := near[:min(len(near), mostChanges)]
	for _, c := range near[len(shown):] {
		others = xslices.AppendNew(others, c.key.String())
	}
	slices.SortStableFunc(shown, func(a, b change) int { return a.at.Compare(b.at) })
	for _, c := range shown {
		e.addChange(c, around)
	}
	if others != nil && e.Code != SteadyErrors {
		e.addf(0, "also changed around then: %s", report.List(others, 6))
	}
}

func (e *entry) addChange(c change, around neighborhood) {
	lines := strings.Split(strings.TrimSpace(c.text), "\n")
	e.Evidence = append(e.Evidence, report.Evidence{Text: "changed at " + report.Time(c.at) + ": " + fit.Shorten(lines[0], quoteBytes), Kind: report.ChangeEvidence})
	for _, line := range lines[1:min(len(lines), mostChangeLines)] {
		e.Evidence = append(e.Evidence, report.Evidence{Text: fit.Shorten(strings.TrimSpace(line), shortQuoteBytes), Depth: 1})
	}
	if len(lines) > mostChangeLines {
		e.addf(1, "and %s", report.Count(len(lines)-mostChangeLines, "more line"))
	}
	var facts []string
	restarted, waiting := e.in.usersSince(c, around)
	if restarted != nil {
		facts = append(facts, "restarted since: "+report.List(restarted, 4))
	}
	if waiting != nil {
		facts = append(facts, "not restarted since: "+report.List(waiting, 4))
	}
	if facts != nil {
		e.addf(1, "%s", strings.Join(facts, "; "))
	}
}

// usersSince returns the workloads in the neighborhood that use a changed Secret or ConfigMap: those that have
// started a container since, and those that have one from before. One workload may be among both.
func (a *analysis) usersSince(c change, around neighborhood) (restarted, waiting []string) {
	if c.key.Kind != kube.Secret.Name && c.key.Kind != kube.ConfigMap.Name {
		return nil, nil
	}
	for _, w := range a.workloads {
		if _, isNear := around[w.Key]; !isNear || !slices.Contains(w.Uses, c.key) {
			continue
		}
		// Kubernetes gives both times in whole seconds.
		switch oldest, newest := w.Started(); {
		case oldest.IsZero():
		case !oldest.Before(c.at.Truncate(time.Second)):
			restarted = append(restarted, w.Name)
		case newest.Before(c.at.Truncate(time.Second)):
			waiting = append(waiting, w.Name)
		default:
			restarted, waiting = append(restarted, "some pods of "+w.Name), append(waiting, "the others")
		}
	}
	return restarted, waiting
}
