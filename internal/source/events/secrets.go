package events

import (
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
)

const (
	withheld = "[message withheld: it may quote the pod's Secrets, which mcpres lacks permission to read]"
	omitted  = "[output omitted]"
)

// runtimeError is how the message begins of a container that could not be started. It may quote the
// command line or an environment variable, with Secret values filled in.
var runtimeError = regexp.MustCompile(`OCI runtime|failed to create containerd task|container create failed`)

// podUses is what is kept of a pod to redact the Events about it.
type podUses struct {
	metav1.PartialObjectMetadata

	uses secrets.Uses
}

var podUsesKind = kubewatch.Kind[kubewatch.Object]{
	Resource: kube.Pod.Resource, Noun: kube.Pod.Name, View: "uses",
	Trim: func(object kubewatch.Object) kubewatch.Object {
		pod := object.(*corev1.Pod)
		kept := &podUses{uses: secrets.UsesOf(&pod.Spec)}
		kept.ObjectMeta = metav1.ObjectMeta{
			Name: pod.Name, Namespace: pod.Namespace, UID: pod.UID, ResourceVersion: pod.ResourceVersion, CreationTimestamp: pod.CreationTimestamp,
		}
		return kept
	},
}

// onUsesChange calls changed, until ctx ends, when a pod comes or goes, or uses a further Secret.
func (s *events) onUsesChange(ctx context.Context, changed func()) {
	s.pods.Follow(ctx, func(before, after kubewatch.Object) {
		was, _ := before.(*podUses)
		is, _ := after.(*podUses)
		if was != nil && is != nil && was.UID == is.UID && slices.Equal(was.uses.Secrets, is.uses.Secrets) {
			return
		}
		if is == nil {
			is = was
		}
		if is != nil && s.subject.mayInclude(corev1.ObjectReference{Kind: pod, Name: is.Name}) {
			changed()
		}
	}, changed)
}

// message returns an Event's message, without a container's output if logs are omitted.
func (s *events) message(event *corev1.Event) string {
	message := strings.TrimSpace(event.Message)
	if slices.Contains(s.spec.Source.Events.Omit, v1alpha1.PartLogs) && strings.EqualFold(event.InvolvedObject.Kind, pod) {
		if lead, quotes := secrets.EventOutput(event.Reason, message); quotes {
			return strings.TrimSpace(lead + " " + omitted)
		}
	}
	return message
}

// redactionOf returns how an entry's message is redacted. It has no Redactor if the message must be
// withheld. general is the namespace's, and the error ends the read.
func (s *events) redactionOf(ctx context.Context, e *entry, general secrets.Redaction) (secrets.Redaction, error) {
	if !strings.EqualFold(e.about.Kind, pod) || ctx.Err() != nil {
		return general, ctx.Err()
	}
	_, quotes := secrets.EventOutput(e.reason, e.message)
	output := secrets.Output{About: !quotes && !runtimeError.MatchString(e.message), Names: []string{e.about.Name}, Gone: true}
	live, err := s.pods.Get(ctx, e.about.Name)
	switch {
	case err == nil && live.GetUID() == e.uid:
		kept := live.(*podUses)
		output.Uses, output.Started, output.Gone = []secrets.Uses{kept.uses}, kept.CreationTimestamp.Time, false
	case err != nil && failure.Explain(err).Reason == v1alpha1.ReasonSourceUnavailable:
		return secrets.Redaction{}, err
	case output.About && general.Note == "":
		return general, nil
	}
	output.Quoted = []metav1.Object{e.changed}
	redaction, err := s.spec.Secrets.OutputRedactor(ctx, s.spec.Redactor, output)
	if err != nil && failure.Explain(err).Reason == v1alpha1.ReasonForbidden {
		return secrets.Redaction{}, nil
	}
	return redaction, err
}
