package object

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/scrub"
	"github.com/mcpres/mcpres/internal/redact/secrets"
)

// omitted stands in place of a container's output, with omit: [logs].
const omitted = "[output omitted]"

// redactors are those of one object.
type redactors struct {
	// known has the values that the object's pods are given. It is nil if their Secrets may not be read.
	known *redact.Redactor
	// output is for what its containers wrote, and is nil if there is none.
	output *redact.Redactor
	notes  []string
}

// redactorsFor takes as newest the last to have changed of the objects that are read together, so that one
// check of the Secrets serves them all.
func (s *objects) redactorsFor(ctx context.Context, fetched body, object, newest kubewatch.Meta) (r redactors, err error) {
	version := metav1.ObjectMeta{ResourceVersion: fetched.version, CreationTimestamp: object.CreationTimestamp}
	origin := secrets.Output{Uses: fetched.uses, About: true, Quoted: []metav1.Object{newest, &metav1.PartialObjectMetadata{ObjectMeta: version}}}
	redaction, err := s.spec.Secrets.OutputRedactor(ctx, s.spec.Redactor, origin)
	switch {
	case err != nil && failure.Explain(err).Reason == v1alpha1.ReasonForbidden:
		return redactors{notes: []string{"Commands, arguments, headers, annotations and messages are hidden: " + err.Error()}}, nil
	case err != nil:
		return redactors{}, err
	case redaction.Strict:
		// So little of the object would be left that it is better to ask again.
		return redactors{}, failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the API server did not answer for the Secrets whose values must be hidden; try again")
	}
	r.known = redaction.Redactor
	if fetched.outputSince == nil || s.omitsLogs() {
		return r, nil
	}
	origin.About, origin.Started, origin.Names = false, *fetched.outputSince, []string{object.Name}
	origin.Quoted = append(origin.Quoted, &corev1.Pod{ObjectMeta: version})
	if redaction, err = s.spec.Secrets.OutputRedactor(ctx, s.spec.Redactor, origin); redaction.Strict {
		r.notes = []string{"In the termination messages of " + object.Name + ", " + redaction.Note}
	}
	r.output = redaction.Redactor
	return r, err
}

// usesOf returns what the pod specs anywhere in an object are given.
func usesOf(object map[string]any) (uses []secrets.Uses) {
	scrub.Walk(object, func(entries map[string]any) {
		if _, isPodSpec := entries["containers"].([]any); isPodSpec {
			var spec corev1.PodSpec
			// A custom resource's containers may be of another shape. What could be read still counts.
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(entries, &spec)
			uses = append(uses, secrets.UsesOf(&spec))
		}
	})
	return uses
}

// eachOutput visits the states of containers whose message may hold what one wrote or was given.
func eachOutput(object map[string]any, visit func(state map[string]any, message string)) {
	scrub.Walk(object["status"], func(entries map[string]any) {
		for _, key := range []string{"terminated", "waiting"} {
			state, _ := entries[key].(map[string]any)
			message, _ := state["message"].(string)
			if message != "" && (key == "terminated" || state["reason"] == "PostStartHookError" || state["reason"] == "RunContainerError") {
				visit(state, message)
			}
		}
	})
}

// outputSince returns when the first container started whose output an object holds, or nil.
func outputSince(object *unstructured.Unstructured) (first *time.Time) {
	eachOutput(object.Object, func(state map[string]any, _ string) {
		text, _ := state["startedAt"].(string)
		started, err := time.Parse(time.RFC3339, text)
		// A container that could not be started has the time 0.
		if err != nil || started.Unix() <= 0 {
			started = object.GetCreationTimestamp().Time
		}
		if first == nil || started.Before(*first) {
			first = &started
		}
	})
	return first
}

// hideOutput omits or redacts what containers wrote.
func hideOutput(object map[string]any, output *redact.Redactor, omit bool) {
	eachOutput(object, func(state map[string]any, message string) {
		if omit {
			state["message"] = omitted
		} else if output != nil {
			state["message"], _ = output.Text(message)
		}
	})
}

// hide hides environment variables, and credentials on command lines. known has the values of the
// object's Secrets, or is nil if they could not be read: then the places that most often quote one
// are hidden whole.
func hide(object map[string]any, known *redact.Redactor, showHarmlessEnv bool) {
	var shows scrub.Shows
	if showHarmlessEnv && known != nil {
		shows = known.ShowsEnv
	}
	scrub.Env(object, shows)
	scrub.Walk(object, func(entries map[string]any) {
		hideIn(known, entries["command"], entries["args"])
		if known == nil {
			hideText(entries, "message")
			annotations, _ := entries["annotations"].(map[string]any)
			for key := range annotations {
				hideText(annotations, key)
			}
			headers, _ := entries["httpHeaders"].([]any)
			for _, header := range headers {
				header, _ := header.(map[string]any)
				hideText(header, "value")
			}
		}
	})
}

func hideText(entries map[string]any, key string) {
	if _, isText := entries[key].(string); isText {
		entries[key] = redact.Placeholder
	}
}

// hideIn redacts lists of strings as one command line, so that a flag in one hides its value in the next.
func hideIn(known *redact.Redactor, lists ...any) {
	var words []string
	var places []*any
	for _, list := range lists {
		items, _ := list.([]any)
		for i, item := range items {
			if word, isText := item.(string); isText {
				words, places = append(words, word), append(places, &items[i])
			}
		}
	}
	if known != nil && words != nil {
		words, _ = known.Command(words)
	}
	for i, place := range places {
		if *place = words[i]; known == nil {
			*place = redact.Placeholder
		}
	}
}
