package diff

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// fieldSet is a tree of the fields that a manager owns, in the form of managedFields.
type fieldSet map[string]fieldSet

// Write is the changes of one field manager, and when it last wrote. Kubernetes records neither for a field
// that is removed, and no time for a write through a subresource.
type Write struct {
	Manager string
	Time    time.Time
	Changes []Change
	// Autoscaled says that Kubernetes' own controllers changed only the replica count, as they do for an HPA.
	Autoscaled bool
}

// Writes divides changes among the field managers, the one that wrote last at the end. Changes that have no
// manager come first.
func (o *Object) Writes(rules Rules, changes []Change) []Write {
	if len(changes) == 0 {
		return nil
	}
	places := map[string]*place{}
	for _, l := range o.leaves {
		path, _ := o.path(l.at, rules)
		places[path] = l.at
	}
	writes, owned := []Write{{}}, []fieldSet{nil}
	for _, entry := range o.managers() {
		// A client chooses the name of its field manager freely, so it is redacted as free text.
		write := Write{Manager: rules.Text(entry.Manager), Time: timeOf(entry), Autoscaled: entry.Subresource == "scale" && o.isControllerManager(entry.Manager)}
		writes, owned = append(writes, write), append(owned, fieldsOf(entry))
	}
	for _, change := range changes {
		i, at := len(writes)-1, places[change.Path]
		for i > 0 && (change.Op == report.FieldRemoved || at == nil || !owned[i].holds(at.steps())) {
			i--
		}
		writes[i].Changes = append(writes[i].Changes, change)
	}
	return slices.DeleteFunc(writes, func(write Write) bool { return write.Changes == nil })
}

// isControllerManager reports whether a field manager is that of Kubernetes' own controllers. Some
// distributions give it another name, but it always writes the status of a built-in workload.
func (o *Object) isControllerManager(manager string) bool {
	return manager == "kube-controller-manager" || o.kind.Is(kube.Workload) &&
		slices.ContainsFunc(o.source.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Subresource == "status" && entry.Manager == manager
		})
}

func fieldsOf(entry metav1.ManagedFieldsEntry) (owned fieldSet) {
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
		return nil
	}
	// A Secret that is applied with stringData has that in place of data.
	if written, ok := owned["f:stringData"]; ok && owned["f:data"] == nil {
		owned["f:data"] = written
	}
	return owned
}

// Creator returns the field manager that made an object, if only one can have.
func (o *Object) Creator(rules Rules) string {
	managers := o.managers()
	if len(managers) == 0 || !timeOf(managers[0]).Before(o.source.GetCreationTimestamp().Add(2*time.Second)) {
		return ""
	}
	return rules.Text(managers[0].Manager)
}

// managers returns those that write more than the status, the one that wrote last at the end.
func (o *Object) managers() []metav1.ManagedFieldsEntry {
	managers := slices.DeleteFunc(o.source.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" })
	slices.SortStableFunc(managers, func(a, b metav1.ManagedFieldsEntry) int { return timeOf(a).Compare(timeOf(b)) })
	return managers
}

func timeOf(entry metav1.ManagedFieldsEntry) time.Time {
	if entry.Time == nil {
		return time.Time{}
	}
	return entry.Time.Time
}

func (s fieldSet) holds(steps []*place) bool {
	if len(steps) == 0 {
		return true
	}
	step := steps[0]
	for key, below := range s {
		matches := key == "f:"+step.key
		if step.item {
			matches = strings.HasPrefix(key, "k:") && (!strings.Contains(key, `"name":`) || strings.Contains(key, encode(step.name)))
		}
		// A set with nothing below it stands for a whole list or map.
		if matches && (len(below) == 0 || below.holds(steps[1:])) {
			return true
		}
	}
	return false
}
