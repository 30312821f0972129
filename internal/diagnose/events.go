package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
)

// mostEvents bounds the work on the Events of a large workload. The newest count.
const mostEvents = 300

var (
	// explanatoryReasons are those of the Normal Events that explain why something waits or went away.
	explanatoryReasons = wordSet(`FailedBinding ExternalProvisioning WaitForFirstConsumer WaitForPodScheduled
		NotTriggerScaleUp TriggeredScaleUp Preempted TaintManagerEviction SandboxChanged JobAlreadyActive`)

	// restartReasons are those of Events that say why a container was stopped, and so outlast its next start.
	restartReasons = wordSet("Unhealthy ProbeWarning Killing FailedPostStartHook FailedPreStopHook SandboxChanged NodeNotReady Evicted Preempted")

	// ambientReasons are those of warnings that a kubelet gives about every pod, failing or not.
	ambientReasons = wordSet("MissingClusterDNS DNSConfigForming")

	// podLead is how a kubelet names the pod that its Event is already about.
	podLead = regexp.MustCompile(`^pod: "[-.\w]+\([-\da-f]+\)"\. `)
	// echoesState is a message that only gives the reason with which a container waits.
	echoesState   = regexp.MustCompile(`^Error: [A-Z]\w+$`)
	containerPath = regexp.MustCompile(`^spec\.\w*ontainers\{(.+)\}$`)
)

// eventFacts is an Event whose message is kept apart.
type eventFacts struct {
	corev1.Event

	message *message
	// lead is the part of the message before a command's output, if it has any.
	lead *message
	// likeness is equal for Events that say the same.
	likeness uint64
	// repeatsState is set if a container's state says all that the Event does.
	repeatsState bool
}

func newEventFacts(from *corev1.Event) *eventFacts {
	about, text := from.InvolvedObject, podLead.ReplaceAllString(from.Message, "")
	e := &eventFacts{
		Event: *from, message: newMessage(from.Reason, text),
		likeness:     hash(fmt.Sprint(about.Kind, about.FieldPath, from.Reason, varying.ReplaceAllString(strings.ReplaceAll(text, about.Name, ""), ""))),
		repeatsState: about.Kind == kindPod && (from.Reason == "BackOff" || echoesState.MatchString(text)),
	}
	e.Message = ""
	if lead, quotesOutput := secrets.EventOutput(from.Reason, text); quotesOutput && about.Kind == kindPod {
		e.message, e.lead = newOutput(from.Reason, text), newMessage(from.Reason, lead)
	}
	return e
}

func isRelevant(event *corev1.Event) bool {
	return event.Type == corev1.EventTypeWarning || explanatoryReasons.Has(event.Reason) ||
		event.Reason == "Killing" && strings.Contains(event.Message, "probe")
}

func (q *query) eventsAt(t topic) []*eventFacts {
	q.topics = append(q.topics, t)
	return slices.Clone(q.snapshot.events[t])
}

// events returns those of an object, but not those of an earlier one with its name.
func (q *query) events(o *Object) []*eventFacts {
	since := o.created()
	if o.pod != nil {
		since = times.Earliest(since, o.pod.started)
	}
	return slices.DeleteFunc(q.eventsAt(topic{by: eventsOf, a: o.Kind, b: o.Name}), func(event *eventFacts) bool {
		return event.LastTimestamp.Add(time.Second).Before(since)
	})
}

func newestFirst(a, b *eventFacts) int {
	return cmp.Or(b.LastTimestamp.Compare(a.LastTimestamp.Time), strings.Compare(b.Name, a.Name))
}

// eventLines folds similar Events into one line each, which quotes the newest. The newest come first.
// Those that repeat a known line are left out.
func (q *query) eventLines(events []*eventFacts, known []Line) (lines []Line) {
	slices.SortFunc(events, newestFirst)
	for _, alike := range xslices.GroupBy(slices.Compact(events[:min(len(events), mostEvents)]), func(e *eventFacts) uint64 { return e.likeness }) {
		newest, about := alike[0], alike[0].InvolvedObject
		if repeats(newest, known) {
			continue
		}
		subject := about.Kind + " " + about.Name
		if container := containerPath.FindStringSubmatch(about.FieldPath); container != nil {
			subject = "container " + container[1]
		}
		count := xslices.Sum(alike, func(e *eventFacts) int32 { return max(e.Count, 1) })
		line := linef("Event %s", newest.Reason).with(" on %s (x%d, last %s)", subject, count, report.Time(newest.LastTimestamp.Time)).quoting(newest.message)
		if newest.lead != nil && !q.Shows(v1alpha1.PartLogs) {
			line.quote = newest.lead
		}
		if pod := q.snapshot.objects[Key{kindPod, about.Name}]; pod != nil && (about.UID == "" || about.UID == pod.UID) {
			line.writer = pod
		}
		lines = append(lines, line)
	}
	return lines
}

// newestEvents is the first few of eventLines.
func (q *query) newestEvents(events []*eventFacts, known []Line, most int) []Line {
	lines := q.eventLines(events, known)
	return lines[:min(len(lines), most)]
}

func repeats(event *eventFacts, known []Line) bool {
	if event.repeatsState {
		return len(known) > 0
	}
	return quotes(known, func(m *message) bool {
		return m.reason == corev1.PodReasonUnschedulable && event.Reason == "FailedScheduling" || event.message != nil && m.ending == event.message.ending
	})
}

func warnings(events []*eventFacts) []*eventFacts {
	return slices.DeleteFunc(events, func(event *eventFacts) bool { return event.Type != corev1.EventTypeWarning })
}
