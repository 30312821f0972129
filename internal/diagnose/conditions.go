package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/report"
)

// Conditions have no common polarity, so it is read from their types and reasons.
var (
	faultWords = regexp.MustCompile(`Degraded|Stalled|Fail|Error|Pressure|Unavailable|Unhealthy|Invalid|Conflict|Missing|Denied|^Not[A-Z]`)
	// deniesFault turns one of those around, as in NoErrors.
	deniesFault = regexp.MustCompile(`^No[A-Z]`)
	// failureReason and progressReason say why a condition is false.
	failureReason  = regexp.MustCompile(`Fail|Error|Aborted|Exceeded`)
	progressReason = regexp.MustCompile(`^(Progressing|InProgress)$|[a-z](Started|InProgress)$`)
	// neutralType names an activity or a mode.
	neutralType = regexp.MustCompile(`(ing|Paused|Suspended|Active|Fallback|Disabled|Pending|InProgress|Limited|Completed?)$`)
	// essentialType counts even if the object calls itself Ready.
	essentialType = regexp.MustCompile(`(Ready|Available|Healthy|Synced|Accepted|Programmed|ResolvedRefs|Succeeded)$`)
)

func namesFault(word string) bool {
	return faultWords.MatchString(word) && !deniesFault.MatchString(word)
}

// fault reports whether a condition says that something is wrong, and for how long it must have said so.
// ready is whether its object's Ready condition is true.
func (c condition) fault(rules customRules, ready bool) (bad bool, after time.Duration) {
	if want, listed := rules.conditions[c.kind]; listed {
		return want != "" && c.status == string(want), settleTime
	}
	inProgress := progressReason.MatchString(c.reason) && !strings.Contains(c.reason, "Not")
	switch {
	case namesFault(c.kind):
		// A condition without a status is there only while it is true, as in Argo CD.
		return c.isTrue() || c.status == "", settleTime
	case c.kind == "Ready" && (c.status == string(metav1.ConditionUnknown) || c.status == "" || c.isFalse() && inProgress):
		return true, 5 * graceTime
	case !c.isFalse():
		return namesFault(c.status), settleTime
	case failureReason.MatchString(c.reason) && !deniesFault.MatchString(c.reason):
		return true, settleTime
	}
	return !inProgress && (essentialType.MatchString(c.kind) || !ready && !neutralType.MatchString(c.kind)), settleTime
}

// badConditions returns those of an object that say, and have said for a while, that something is wrong.
func (q *query) badConditions(o *Object) (lines []Line) {
	ready, rules := o.condition("Ready").isTrue(), wellKnownRules[o.resource]
	for _, c := range o.conditions {
		if bad, after := c.fault(rules, ready); !bad || !q.passed(cmp.Or(c.since, o.created()).Add(after)) {
			continue
		}
		line := conditionLine(c)
		// Flux gives one message in several conditions, and a route repeats its conditions for each parent.
		if quotes(lines, func(m *message) bool { return c.message != nil && m.ending == c.message.ending }) {
			line.quote = nil
		}
		if line.quote != nil || !slices.ContainsFunc(lines, func(other Line) bool { return other.text == line.text }) {
			lines = append(lines, line)
		}
	}
	return firstLines(lines, 4)
}

func conditionLine(c condition) Line {
	line := linef("%s is %s", cmp.Or(c.kind, "Ready"), cmp.Or(c.status, "not reported"))
	if c.status == "" && namesFault(c.kind) {
		line.text = c.kind
	}
	if c.reason != "" {
		line.text += " (" + c.reason + ")"
	}
	return line.dated("since", c.since).quoting(c.message)
}

func (q *query) checkConditions(o *Object, f *finding) {
	bad := q.badConditions(o)
	if bad == nil {
		f.summary = cmp.Or(f.summary, linef("reports no fault"))
		return
	}
	f.summary = cmp.Or(f.summary, linef("reports a fault"))
	for _, r := range o.custom.routes {
		if service := q.get(Key{kindService, r.service.Name}); service != nil && f.next == nil {
			f.next = q.workloadBehind(service)
		}
	}
	f.add(report.Warning, bad...)
	f.lines = append(f.lines, q.newestEvents(warnings(q.events(o)), f.lines, 1)...)
}
