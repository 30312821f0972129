package events

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
)

var (
	terminalEscape = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)
	lineBreak      = regexp.MustCompile(`\s*[\p{Cc}\p{Zl}\p{Zp}][\p{Cc}\p{Zl}\p{Zp}\s]*`)
	containerPath  = regexp.MustCompile(`^spec\.\w*ontainers\{(.+)\}$`)
)

// fact is what makes two events the same.
type fact struct {
	severity, reason, message string
	about                     corev1.ObjectReference
}

// entry is all the events of one fact.
type entry struct {
	fact

	first, last time.Time
	count       int64
	newestName  string
	// changed is the event that was written last. uid is that of the object, or "" if the events differ in it.
	changed *corev1.Event
	uid     types.UID
}

// deduplicate merges trimmed events, which are sorted by name, and puts the newest first.
func deduplicate(events []*corev1.Event, message func(*corev1.Event) string) []*entry {
	var entries []*entry
	byFact := map[fact]*entry{}
	for _, event := range events {
		key := fact{event.Type, event.Reason, message(event), event.InvolvedObject}
		key.about.UID = ""
		e := byFact[key]
		if e == nil {
			e = &entry{fact: key, first: event.FirstTimestamp.Time, changed: event, uid: event.InvolvedObject.UID}
			entries, byFact[key] = append(entries, e), e
		}
		if e.uid != event.InvolvedObject.UID {
			e.uid = ""
		}
		if kubewatch.IsNewer(event, e.changed) {
			e.changed = event
		}
		e.count += int64(event.Count)
		if event.FirstTimestamp.Time.Before(e.first) {
			e.first = event.FirstTimestamp.Time
		}
		if !event.LastTimestamp.Time.Before(e.last) {
			e.last, e.newestName = event.LastTimestamp.Time, event.Name
		}
	}
	// Most events are timed to the second, but a recorder ends their names with the nanosecond.
	slices.SortFunc(entries, func(a, b *entry) int {
		return cmp.Or(b.last.Compare(a.last), strings.Compare(stamp(b.newestName), stamp(a.newestName)), strings.Compare(b.newestName, a.newestName))
	})
	return entries
}

func stamp(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// render writes a line for each entry that fits, and a last one for those that do not. It redacts first,
// so that the lines that are counted are those that are served.
func render(limit int, general secrets.Redaction, entries []*entry, redactionOf func(*entry) (secrets.Redaction, error)) (source.Content, error) {
	content := source.Content{MIMEType: source.Text, MaxAge: source.UntilChanged, Redacted: true}
	var lines []string
	var redactions []int
	size, noted := 0, map[string]bool{"": true, general.Note: true}
	for _, e := range entries {
		if size > limit {
			break
		}
		redaction, err := redactionOf(e)
		if err != nil {
			return source.Content{}, err
		}
		line, count := e.line(general.Redactor, redaction.Redactor)
		if count > 0 && !noted[redaction.Note] {
			line, noted[redaction.Note] = line+"[mcpres: in the message above, "+redaction.Note+"]\n", true
		}
		lines, redactions, size = append(lines, line), append(redactions, count), size+len(line)
	}
	var note string
	for len(lines) > 0 && size+len(note) > limit {
		size -= len(lines[len(lines)-1])
		lines = lines[:len(lines)-1]
		note = fmt.Sprintf("[truncated: the oldest %d of %s do not fit in maxSize]\n", len(entries)-len(lines), report.Count(len(entries), "event"))
	}
	for _, count := range redactions[:len(lines)] {
		content.Redactions += count
	}
	content.Data, content.Truncated = strings.Join(lines, "")+note, note != ""
	return content, nil
}

// line returns the entry, redacted. Its times are absolute, so that it changes only with its events.
// Without ofMessage, the message is withheld.
func (e *entry) line(ofLine, ofMessage *redact.Redactor) (line string, redactions int) {
	line = fmt.Sprintf("%s %s %s %s/%s", report.Time(e.last), e.severity, e.reason, e.about.Kind, e.about.Name)
	if container := containerPath.FindStringSubmatch(e.about.FieldPath); container != nil {
		line += " container " + container[1]
	}
	if e.count > 1 {
		line += fmt.Sprintf(" (x%d since %s)", e.count, report.Time(e.first))
	}
	message, inMessage, inSingle := withheld, 1, 0
	if ofMessage != nil {
		// Some patterns need the message's own lines, and others may match only once those are joined.
		message, inMessage = ofMessage.Text(terminalEscape.ReplaceAllString(e.message, ""))
		if single := oneLine(message); single != message {
			message, inSingle = ofMessage.Text(single)
		}
	}
	line, inLine := ofLine.Text(oneLine(line + ": " + message))
	return line + "\n", inMessage + inSingle + inLine
}

func oneLine(text string) string {
	return lineBreak.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), " ")
}
