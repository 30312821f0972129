package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// View is what a Snapshot says of one workload. It stays valid when the Snapshot changes.
type View struct {
	Origin

	Workload *Object
	// Template has the spec to show. It is the Workload, but for a custom resource one of its pods, or nil.
	Template *Object
	// Pods are all of its pods, the worst first.
	Pods []*Object
	// Samples are the pods whose specs are worth comparing with its template.
	Samples []*Object
	// Related are the workload and all that it uses or is served by, whether or not that exists.
	Related []Key
	// Until is the first time at which the next View may differ through time alone, or zero.
	Until time.Time

	scope                       Scope
	head, pods, related, events []Line
	gaps                        []report.Gap
	// outdated are the samples of an older revision, and mutators what may change the others.
	outdated []*Object
	mutators []string
}

// PodLabels returns the labels that the workload gives its pods.
func (v *View) PodLabels() map[string]string { return v.Workload.podLabels() }

// UsesDefaultServiceAccount reports whether the workload is known to name none. Related leaves that one out.
func (v *View) UsesDefaultServiceAccount() bool {
	// Of a pod that a built-in workload controls, only the references to PVCs are kept.
	known := v.Workload.pod == nil || v.Workload.owner == Key{}
	return known && !slices.ContainsFunc(v.Workload.refs, func(r ref) bool { return r.Kind == kindServiceAccount })
}

// Specified returns the objects whose specs the view shows or compares.
func (v *View) Specified() []*Object {
	if v.Template == nil {
		return nil
	}
	return append([]*Object{v.Template}, v.Samples...)
}

// View returns nil if the workload does not exist or is out of scope. r, unless nil, follows the result.
func (s *Snapshot) View(scope Scope, key Key, now time.Time, r *Tracker) *View {
	q := s.query(scope, now)
	q.forView = true
	defer q.finish(r)
	o := q.asWorkload(q.get(key))
	if o == nil || !q.isWorkload(o) || !q.inScope(o) {
		return nil
	}
	pods, between := q.family(o)
	states := xslices.Map(pods, q.podState)
	slices.SortStableFunc(states, func(a, b podState) int { return cmp.Or(cmp.Compare(a.health, b.health), byAge(a.Object, b.Object)) })

	v := &View{Workload: o, scope: scope, head: q.viewHead(o), pods: q.podGroups(o, states), mutators: q.mutators(o), gaps: s.Gaps()}
	v.chooseSamples(q, states)
	relations := q.relations(o, xslices.Filter(v.Pods, (*Object).isLive))
	v.related, v.Related = relations.lines, xslices.Map(relations.keys, q.withKindName)
	v.events = firstLines(q.eventLines(q.viewEvents(o, pods, between, relations.keys), slices.Concat(v.head, v.pods, v.related)), 6)
	v.Origin, v.Until = q.origin(slices.Concat([]*Object{o}, between, pods)...), q.until
	// The history has a Job that was started by hand under its own name.
	for _, job := range between {
		if job.Kind == kindJob {
			v.Related = append(v.Related, job.Key())
		}
	}
	if !scope.Selector.Empty() {
		v.gaps = append(v.gaps, report.Gap{Reason: report.NotChecked, What: "related objects outside the selector " + scope.Selector.String()})
	}
	return v
}

// withKindName returns a key as Events and the history have it, with a custom resource's kind as in its manifest.
func (q *query) withKindName(key Key) Key {
	if o := q.snapshot.objects[key]; o != nil {
		key.Kind = o.Kind
	}
	return key
}

func (q *query) viewHead(o *Object) []Line {
	f := q.evaluate(o)
	f.lines = slices.DeleteFunc(f.lines, func(line Line) bool { return line.inSection })
	if f.idle == stillStarting && o.pod == nil {
		f.lines = append(f.lines, linef("it is still starting"))
	}
	if o.workload != nil && o.workload.job == nil && o.workload.cron == nil && o.workload.paused && !slices.Contains(f.lines, pausedWithChange) {
		f.lines = append(f.lines, linef("it is paused"))
	}
	if o.Key().Kind == kindDaemonSet && o.workload.desired == 0 {
		f.lines = append(f.lines, linef("no node fits its nodeSelector, affinity and tolerations"))
	}
	if !f.isProblem() {
		f.lines = append(f.lines, q.describeRelease(o)...)
	}
	if root := q.root(o); root != o {
		f.lines = append(f.lines, linef("it belongs to %s", root))
	} else if o.controller.Name != "" && o.owner == (Key{}) {
		f.lines = append(f.lines, linef("it is controlled by %s %s", o.controller.Kind, o.controller.Name))
	}
	if quotes(f.lines, func(m *message) bool { return m.mentionsPodSecurity }) {
		f.lines = append(f.lines, q.podSecurity()...)
	}
	return f.about(o)
}

// podGroups describes once the pods that are in the same state. The first stands for its group.
func (q *query) podGroups(o *Object, states []podState) (lines []Line) {
	const mostGroups = 8
	groups := xslices.GroupBy(states, func(s podState) string {
		return q.podTitle(o, s) + strings.Join(xslices.Map(slices.Concat(s.lines, s.history), func(line Line) string { return line.text }), "")
	})
	for _, pods := range groups[:min(len(groups), mostGroups)] {
		first, nodes, restarts := pods[0], sets.New[string](), int32(0)
		for _, s := range pods {
			nodes.Insert(s.pod.node)
			restarts += xslices.Sum(s.pod.containers, func(c container) int32 { return c.restarts })
		}
		line := linef("%d %s (%s)", len(pods), q.podTitle(o, first), report.List(xslices.Map(pods, podState.GetName), 3))
		if nodes.Delete(""); len(nodes) > 0 {
			line.text += " on " + report.List(sets.List(nodes), 2)
		}
		if restarts > 0 {
			line.text += ", " + report.Count(restarts, "restart")
		}
		line.detail = ", newest created " + report.Time(first.created())
		lines = append(append(lines, line), indented(firstLines(slices.Concat(first.lines, first.history), 4))...)
	}
	if len(groups) > mostGroups {
		rest := groups[mostGroups:]
		lines = append(lines, linef("and %s in %s", report.Count(len(slices.Concat(rest...)), "more pod"), report.Count(len(rest), "other state")))
	}
	return lines
}

func (q *query) podTitle(workload *Object, s podState) string {
	title := s.health.String()
	if s.isReady() && s.health == healthy {
		title = "ready"
	}
	if q.isOutdated(workload, s.Object) {
		title += ", of old " + workload.Kind + " revision " + q.revision(s.Object)
	}
	return title
}

// chooseSamples takes the worst pod of the present revision, and the worst of an older one.
func (v *View) chooseSamples(q *query, states []podState) {
	sampled := map[bool]bool{}
	for _, s := range states {
		v.Pods = append(v.Pods, s.Object)
		outdated := q.isOutdated(v.Workload, s.Object)
		if s.Object == v.Workload || sampled[outdated] || outdated && !s.isLive() {
			continue
		}
		sampled[outdated], v.Samples = true, append(v.Samples, s.Object)
		if outdated {
			v.outdated = append(v.outdated, s.Object)
		}
	}
	if v.Workload.custom == nil {
		v.Template = v.Workload
	} else if len(v.Samples) > 0 {
		i := max(slices.IndexFunc(v.Samples, func(pod *Object) bool { return !slices.Contains(v.outdated, pod) }), 0)
		v.Template = v.Samples[i]
		v.Samples = slices.Delete(v.Samples, i, i+1)
	}
}

var (
	generatedSuffix = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5}$`)
	ordinalSuffix   = regexp.MustCompile(`-\d+$`)
)

// viewEvents returns the Events of a workload, its relations and its pods, also of those that are gone.
func (q *query) viewEvents(o *Object, pods, between []*Object, related []Key) (events []*eventFacts) {
	for _, key := range related {
		// The labels of an object that is gone are not known, so a selector cannot allow its Events.
		if (key != o.Key() || o.pod == nil) && (q.Selector.Empty() || q.get(key) != nil) {
			events = append(events, q.eventsAt(topic{by: eventsOf, a: q.withKindName(key).Kind, b: key.Name})...)
		}
	}
	events = slices.Concat(events, xslices.FlatMap(pods, q.currentEvents), xslices.FlatMap(between, q.events))
	suffix, makers := generatedSuffix, between
	switch o.Key().Kind {
	case kindStatefulSet:
		suffix, makers = ordinalSuffix, []*Object{o}
	case kindDaemonSet, kindJob:
		makers = []*Object{o}
	}
	for _, maker := range makers {
		for _, event := range q.eventsAt(topic{by: eventsOfPodsNamed, a: maker.Name}) {
			if name := event.InvolvedObject.Name; suffix.MatchString(name) && isAfterScheduling(event) && q.getAt(Key{kindPod, name}, identity) == nil {
				events = append(events, event)
			}
		}
	}
	return events
}

// Usage is what one container of a pod uses, in bytes and thousandths of a core.
type Usage struct {
	Pod, Container string
	Memory, CPU    int64
}

// usageLines gives for each container the most that one of the pods uses, beside that pod's limit.
func (v *View) usageLines(usages []Usage) (lines []Line) {
	type peak struct{ memory, memoryLimit, cpu, cpuLimit int64 }
	byPod := map[[2]string]Usage{}
	for _, u := range usages {
		byPod[[2]string{u.Pod, u.Container}] = u
	}
	var order []string
	peaks := map[string]peak{}
	for _, pod := range v.Pods {
		for _, c := range pod.pod.containers {
			u, measured := byPod[[2]string{pod.Name, c.name}]
			if !measured {
				continue
			}
			p := peaks[c.name]
			if u.Memory >= p.memory {
				p.memory, p.memoryLimit = u.Memory, c.memoryLimit
			}
			if u.CPU >= p.cpu {
				p.cpu, p.cpuLimit = u.CPU, c.cpuLimit
			}
			order, peaks[c.name] = xslices.AppendNew(order, c.name), p
		}
	}
	for _, name := range order {
		p := peaks[name]
		line := Line{detail: fmt.Sprintf("container %s uses memory %dMi", name, (p.memory+1<<19)>>20)}
		if p.memoryLimit > 0 {
			line = line.with(" (%d%% of its limit %s)", 100*p.memory/p.memoryLimit, memory(p.memoryLimit))
		}
		if line = line.with(" and CPU %dm", p.cpu); p.cpuLimit > 0 {
			line = line.with(" (%d%% of its limit %dm)", 100*p.cpu/p.cpuLimit, p.cpuLimit)
		}
		lines = append(lines, line)
	}
	return firstLines(lines, 4)
}
