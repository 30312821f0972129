package kubewatch

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Events include those that were recorded through events.k8s.io. An Event's key is the kind of the
// object that it is about, in lower case.
var Events = Kind[*corev1.Event]{
	Resource: corev1.SchemeGroupVersion.WithResource("events"),
	Noun:     "Event",
	Trim:     trimEvent,
	Keys:     func(event *corev1.Event) []string { return []string{strings.ToLower(event.InvolvedObject.Kind)} },
}

// trimEvent keeps what is shown, and puts both styles of event in the older one's fields.
func trimEvent(event *corev1.Event) *corev1.Event {
	first, last, count := event.FirstTimestamp.Time, event.LastTimestamp.Time, max(event.Count, 1)
	if series := event.Series; series != nil {
		last, count = firstSet(series.LastObservedTime.Time, last), max(count, series.Count)
	}
	first = firstSet(first, event.EventTime.Time, last, event.CreationTimestamp.Time)
	about := event.InvolvedObject
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: event.Name, Namespace: event.Namespace, ResourceVersion: event.ResourceVersion},
		InvolvedObject: corev1.ObjectReference{Kind: about.Kind, Name: about.Name, UID: about.UID, FieldPath: about.FieldPath},
		Type:           event.Type, Reason: event.Reason, Message: event.Message,
		FirstTimestamp: metav1.NewTime(first), LastTimestamp: metav1.NewTime(firstSet(last, first)), Count: count,
	}
}

func firstSet(times ...time.Time) time.Time {
	for _, t := range times {
		if !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}
