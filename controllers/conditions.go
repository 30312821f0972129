package controllers

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/registry"
)

// maxMessage is the API server's limit on an Event's note.
const maxMessage = 1024

// setStatus makes the status say what the verdict does.
func setStatus(resource *v1alpha1.McpResource, verdict registry.Verdict) {
	status := &resource.Status
	status.ObservedGeneration, status.URI, status.SourceType = resource.Generation, resource.EffectiveURI(), resource.Spec.Source.Type()
	if status.ClaimedAt = nil; !verdict.ClaimedAt.IsZero() {
		status.ClaimedAt = new(metav1.NewMicroTime(verdict.ClaimedAt))
	}

	accepted := metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonAccepted, Message: "the spec is valid, and the URI is its own"}
	resolved := metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonResolvedRefs, Message: "the source is there, and may be read"}
	ready := metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonServing, Message: "serving " + status.URI}
	switch {
	case verdict.Refusal != nil:
		accepted = metav1.Condition{Status: metav1.ConditionFalse, Reason: verdict.Refusal.Reason, Message: verdict.Refusal.Message}
		resolved = metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonNotAccepted, Message: "see the Accepted condition"}
		ready = accepted
	case verdict.Pending:
		resolved = metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonSourceUnavailable, Message: "waiting for the source to answer"}
		ready = resolved
	case verdict.Unresolved != nil:
		resolved = metav1.Condition{Status: metav1.ConditionFalse, Reason: verdict.Unresolved.Reason, Message: verdict.Unresolved.Message}
		if resolved.Reason == v1alpha1.ReasonSourceUnavailable {
			resolved.Status = metav1.ConditionUnknown
		}
		ready = resolved
	case verdict.Overflows:
		ready.Message = "there are too many instances to list them all, though all can be read; " + ready.Message
	}

	accepted.Type, resolved.Type, ready.Type = v1alpha1.ConditionAccepted, v1alpha1.ConditionResolvedRefs, v1alpha1.ConditionReady
	for _, condition := range []metav1.Condition{accepted, resolved, ready} {
		if len(condition.Message) > maxMessage {
			condition.Message = strings.ToValidUTF8(condition.Message[:maxMessage-len("...")], "") + "..."
		}
		condition.ObservedGeneration = resource.Generation
		meta.SetStatusCondition(&status.Conditions, condition)
	}
}
