// Package events serves Kubernetes Events as text, deduplicated and newest first.
package events

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source"
)

// Kind returns the events kind of source.
func Kind(cluster *kubewatch.Cluster) source.Kind {
	return source.Kind{Pace: time.Second, New: func(ctx context.Context, spec source.Spec) (source.Source, error) {
		subject, err := newSubject(ctx, cluster, spec)
		if err != nil {
			return nil, err
		}
		s := &events{spec: spec, subject: subject, set: kubewatch.Open(ctx, cluster, kubewatch.Events, spec.Namespace)}
		if subject.coversPods() {
			s.pods = new(kubewatch.Open(ctx, cluster, podUsesKind, spec.Namespace))
		}
		return s, nil
	}}
}

type events struct {
	spec    source.Spec
	subject *subject
	set     kubewatch.Set[*corev1.Event]
	pods    *kubewatch.Set[kubewatch.Object] // nil if no Event about a pod is shown
}

func (s *events) Read(ctx context.Context, params source.Params) (source.Content, error) {
	chosen, err := s.subject.resolve(ctx, params)
	if err != nil {
		return source.Content{}, err
	}
	found, err := s.set.Select(ctx, func(event *corev1.Event) bool { return s.mayShow(event) && chosen.includes(event.InvolvedObject) })
	if err != nil {
		return source.Content{}, err
	}
	if len(found) == 0 {
		return source.Content{Data: s.none(chosen), MIMEType: source.Text, MaxAge: source.UntilChanged}, nil
	}
	quoted := xslices.Map(found, func(event *corev1.Event) metav1.Object { return event })
	general, err := s.spec.Secrets.Redactor(ctx, s.spec.Redactor, quoted...)
	if err != nil {
		return source.Content{}, err
	}
	return render(s.spec.Limit, general, deduplicate(found, s.message), func(e *entry) (secrets.Redaction, error) {
		return s.redactionOf(ctx, e, general)
	})
}

// List runs after each new Event, so it looks at no more of them than it must.
func (s *events) List(ctx context.Context) ([]source.Params, error) {
	if err := s.set.Err(ctx); err != nil {
		return nil, err
	}
	var found []*corev1.Event
	if len(s.subject.name.Variables()) > 0 {
		ofKind, err := s.set.Lookup(ctx, strings.ToLower(s.subject.kind))
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(ofKind, func(event *corev1.Event) bool { return !s.hasWantedType(event) })
	}
	return s.subject.list(ctx, found)
}

func (s *events) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed {
		return
	}
	s.set.OnChange(ctx, "", s.mayShow, changed)
	s.subject.onChange(ctx, changed)
	if s.pods != nil {
		s.onUsesChange(ctx, changed)
	}
}

func (s *events) MIMEType(source.Params) string { return source.Text }

// mayShow reports whether an event could be shown for some parameters. It does not block.
func (s *events) mayShow(event *corev1.Event) bool {
	return s.hasWantedType(event) && s.subject.mayInclude(event.InvolvedObject)
}

func (s *events) hasWantedType(event *corev1.Event) bool {
	wanted := s.spec.Source.Events.Type
	return wanted == "" || event.Type == wanted
}

// none words an empty result, so that a misspelt name is not taken for a quiet workload.
func (s *events) none(chosen selection) string {
	text := "No events"
	if wanted := s.spec.Source.Events.Type; wanted != "" {
		text = "No " + wanted + " events"
	}
	switch {
	case chosen.name != "":
		text += fmt.Sprintf(" about %s %q", chosen.kind, chosen.name)
	case chosen.kind != "":
		text += " about any " + chosen.kind
	}
	if chosen.absent {
		text += ", which does not exist"
	}
	return text + " in namespace " + s.spec.Namespace + ".\n"
}
