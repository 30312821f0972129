package podlogs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/plaintext"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// leadIn is how many lines at the start of a window only give redaction its context, such as
	// the first line of a key block.
	leadIn = 128
	// cutMargin goes from the end of a line that was cut before redaction: it may hold the start of
	// a value, too little of it to be recognised.
	cutMargin = 4 << 10
	// maxKubeletText is how much is shown of what a kubelet says.
	maxKubeletText = 512

	gone = "has no logs: the pod or its node is gone"
)

// reader is the only way to a log's lines. It hands them out redacted for the pod that wrote them.
type reader struct {
	*Logs
	secrets  *secrets.Namespace
	redactor *redact.Redactor
	// names are those of related objects, which stay under strict redaction.
	names []string
	// refused, if set, hears of a missing permission to read logs.
	refused func(error)
}

// collect returns the redacted ends of streams, which are of one namespace. A stream that failed has
// an err of its own.
func (r reader) collect(ctx context.Context, streams []stream, e extent) ([]window, error) {
	windows := make([]window, len(streams))
	// All at once, so that no kubelet waits behind one that hangs.
	if err := recovery.Each(ctx, len(streams), len(streams), func(ctx context.Context, i int) error {
		windows[i] = r.fetch(ctx, streams[i], e)
		return nil
	}); err != nil {
		return nil, failure.Explain(err)
	}
	for _, w := range windows {
		if isForbidden(w.err) {
			if r.refused != nil {
				r.refused(w.err)
			}
			return nil, w.err
		}
	}
	// Both come after the logs, so that a value is known however shortly before the read it was printed.
	pods, err := r.confirm(ctx, windows)
	if err != nil {
		return nil, err
	}
	return windows, r.redact(ctx, windows, pods)
}

// redact redacts each window for the run that wrote it. pods are those that confirm returned.
func (r reader) redact(ctx context.Context, windows []window, pods map[string]*corev1.Pod) error {
	// Replicas use the same Secrets, and the API server need be asked about those only once.
	asked := map[string]bool{}
	for i := range windows {
		w, redaction := &windows[i], secrets.Redaction{Redactor: r.redactor}
		if pod := pods[w.stream.pod.Name]; pod != nil && w.hasOutput() {
			uses := secrets.UsesOf(&pod.Spec)
			key := strings.Join(uses.Secrets, " ")
			var err error
			if redaction, err = r.secrets.OutputRedactor(ctx, r.redactor, secrets.Output{
				Uses: []secrets.Uses{uses}, Started: cmp.Or(w.stream.started(), pod.CreationTimestamp.Time),
				Names: slices.Concat(r.names, uses.Secrets, relatedNames(pod)), Quoted: []metav1.Object{pod}, Fresh: !asked[key],
			}); err != nil {
				return err
			}
			asked[key], w.redaction = true, redaction.Note
		}
		if err := w.redact(ctx, redaction.Redactor); err != nil {
			return source.RedactionFailure(ctx, err)
		}
	}
	return nil
}

func (w *window) hasOutput() bool { return len(w.lines) > 0 || w.complaint != "" }

// firstFailure takes the errors of all windows, and returns one if every window has one.
func firstFailure(errs []error) error {
	if len(errs) == 0 || slices.Contains(errs, nil) {
		return nil
	}
	return errs[0]
}

// confirm returns the whole pods of the windows by name, as the API server has them now. Logs are
// fetched by name, and the watch may lag. A pod that the watch showed before the fetch, and that is
// still there after it, is the one that wrote them. The windows of any other are emptied.
func (r reader) confirm(ctx context.Context, windows []window) (map[string]*corev1.Pod, error) {
	var pods []*corev1.Pod
	for _, w := range windows {
		if w.hasOutput() && !slices.Contains(pods, w.stream.pod) {
			pods = append(pods, w.stream.pod)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, r.timing.fetch)
	defer cancel()
	current := make([]*corev1.Pod, len(pods))
	if err := recovery.Each(ctx, len(pods), len(pods), func(ctx context.Context, i int) (err error) {
		if current[i], err = r.cluster.Clientset.CoreV1().Pods(pods[i].Namespace).Get(ctx, pods[i].Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			current[i], err = nil, nil
		}
		return err
	}); err != nil {
		return nil, r.cluster.Explain(err, corev1.Resource("pods"), pods[0].Namespace)
	}
	confirmed := map[string]*corev1.Pod{}
	for at, w := range windows {
		switch i := slices.Index(pods, w.stream.pod); {
		case i < 0:
		case current[i] == nil:
			windows[at] = window{stream: w.stream, absent: gone}
		case current[i].UID != pods[i].UID:
			windows[at] = window{stream: w.stream, err: failure.Errorf(v1alpha1.ReasonSourceUnavailable, "pod %s has just been replaced; try again", pods[i].Name)}
		default:
			confirmed[pods[i].Name] = current[i]
		}
	}
	return confirmed, nil
}

// redact makes all of a window's text readable and fit to show, and drops the lead-in.
func (w *window) redact(ctx context.Context, redactor *redact.Redactor) error {
	for _, said := range []*string{&w.absent, &w.complaint} {
		text, _ := redactor.Text(plaintext.Line(*said))
		*said = fit.Cut(text, maxKubeletText)
	}
	texts := xslices.Map(w.lines, func(l line) string { return plaintext.Line(l.text) })
	counts, err := redactor.LinesContext(ctx, texts)
	if err != nil {
		return err
	}
	for i := range w.lines {
		l := &w.lines[i]
		if l.text, l.redactions = texts[i], counts[i]; l.cut {
			l.text = fit.Cut(l.text, len(l.text)-cutMargin)
		}
	}
	if w.partial && len(w.lines) > 0 {
		w.lines = w.lines[max(1, min(leadIn, len(w.lines)/4)):]
	}
	return nil
}
