package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/plaintext"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// Origin is where the text about a workload comes from, which decides how it is redacted.
type Origin struct {
	// Objects are the watched objects that hold the text.
	Objects []metav1.Object

	// uses are what the workload's pods are given.
	uses  []secrets.Uses
	names []string
}

func (q *query) origin(objects ...*Object) (origin Origin) {
	seen := map[string]bool{}
	for _, o := range objects {
		origin.Objects, origin.names = append(origin.Objects, o), append(origin.names, o.Name)
		// The pods of one revision are given the same.
		if revision := fmt.Sprint(o.controller.UID, o.Labels[appsv1.ControllerRevisionHashLabelKey], o.uses.Secrets); o.pod == nil || !seen[revision] {
			origin.uses, seen[revision] = append(origin.uses, o.uses), o.pod != nil
		}
		for _, event := range q.snapshot.events[topic{by: eventsOf, a: o.Kind, b: o.Name}] {
			origin.Objects = append(origin.Objects, event)
		}
	}
	return origin
}

// Redactors are those of one read.
type Redactors struct {
	// Base applies the McpResource's own rules.
	Base *redact.Redactor
	// Namespace also removes the credentials in the namespace's Secrets.
	Namespace secrets.Redaction
	// Output returns the Redaction for a pod's own output. Its error means that the text must be withheld.
	Output func(secrets.Output) (secrets.Redaction, error)
}

// ForNames returns the Redactor for text that holds names and no free text, and so needs no strict redaction.
func (r Redactors) ForNames() *redact.Redactor {
	if r.Namespace.Strict {
		return r.Base
	}
	return r.Namespace.Redactor
}

// Printed describes the text of an answer.
type Printed struct {
	// State is the text without what changes while nothing breaks or recovers.
	State      string
	Redactions int
	// Provisional says that more than usual was hidden, for a reason that may pass with no change to report.
	Provisional bool
}

// controlPlaneReasons come with messages that are written before any Secret has been read.
var controlPlaneReasons = wordSet(`Unschedulable FailedScheduling FailedCreate BackoffLimitExceeded
	DeadlineExceeded Evicted ErrImagePull ImagePullBackOff ErrImageNeverPull InvalidImageName CreateContainerConfigError`)

// lineBytes is the most that a line may take without its quote.
const lineBytes = 900

// printer is the only way from a Line to text. It redacts, and only then shortens.
type printer struct {
	Redactors

	scope Scope
	// quoteBytes is the most that a quote may take.
	quoteBytes int

	origin Origin
	// workload returns the Redactor for the spec and the messages of the origin, or nil if its Secrets cannot be read.
	workload func() *redact.Redactor

	state      strings.Builder
	redactions int
	// gaps say why more than usual was hidden.
	gaps []report.Gap
}

// from sets the origin of the lines that follow.
func (p *printer) from(origin Origin) {
	p.origin = origin
	// A spec or a mount error may repeat any value of the pods' own Secrets, and not only a credential.
	p.workload = sync.OnceValue(func() *redact.Redactor {
		return p.redactor(secrets.Output{About: true, Uses: origin.uses, Names: origin.names, Quoted: origin.Objects})
	})
}

// redactor returns nil if the text must be withheld.
func (p *printer) redactor(output secrets.Output) *redact.Redactor {
	redaction, err := p.Output(output)
	if err != nil {
		return nil
	}
	p.note(redaction.Note)
	return redaction.Redactor
}

// outputOf describes the run of a container that wrote a line's quote.
func (p *printer) outputOf(line Line) secrets.Output {
	pod := line.writer
	if pod == nil {
		return secrets.Output{Gone: true, Names: p.origin.names}
	}
	return secrets.Output{
		Uses: []secrets.Uses{pod.uses}, Started: cmp.Or(line.writerStarted, pod.created()), Names: p.origin.names,
		Quoted: []metav1.Object{&corev1.Pod{ObjectMeta: pod.ObjectMeta}},
	}
}

const withheldNote = "withheld where the pods' Secrets could not be read"

func (p *printer) note(detail string) {
	if detail != "" && detail != p.Namespace.Note {
		p.gaps = xslices.AppendNew(p.gaps, report.Gap{Reason: report.Incomplete, What: report.Messages, Detail: detail})
	}
}

func (p *printer) counted(text string, redactions int) string {
	p.redactions += redactions
	return text
}

// print returns a line without its indentation.
func (p *printer) print(line Line) string {
	// A line that is all detail may come and go without waking anybody.
	if state, _ := p.ForNames().Text(oneLine(line.text)); state != "" {
		p.state.WriteString(state + line.state + "\n")
	}
	text := fit.Shorten(p.counted(p.ForNames().Text(oneLine(line.text+line.detail))), lineBytes)
	if line.quote == nil || line.quote.isOutput && !p.scope.Shows(v1alpha1.PartLogs) {
		return text
	}
	// A user's pattern may match only across the two.
	return p.counted(p.Base.Text(text + ": " + fit.Shorten(p.quote(line), p.quoteBytes)))
}

func (p *printer) quote(line Line) string {
	var redactor *redact.Redactor
	if line.quote.isOutput {
		redactor = p.redactor(p.outputOf(line))
	} else if redactor = p.workload(); redactor == nil && controlPlaneReasons.Has(line.quote.reason) {
		redactor = p.Namespace.Redactor
	}
	if redactor == nil {
		p.note(withheldNote)
		return p.counted("[message withheld]", 1)
	}
	// Some rules need the message's own lines, and others match only once those are joined.
	return p.counted(redactor.Text(oneLine(p.counted(redactor.Show(line.quote.text)))))
}

func (p *printer) printed() Printed {
	return Printed{State: p.state.String(), Redactions: p.redactions, Provisional: p.gaps != nil || p.Namespace.Strict}
}

func oneLine(text string) string { return plaintext.Line(fit.OneLine(text)) }
