package diff

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
)

// Change is the difference in one field. Its JSON is part of the stored format.
type Change struct {
	report.FieldChange

	// Excerpt says that the texts are only parts of the value.
	Excerpt bool `json:"excerpt,omitempty"`
	// Template is that of the Field.
	Template bool `json:"template,omitempty"`
}

// Compare returns the fields that differ, those of the metadata last. It reports unsure if there
// may be a difference that it cannot see: a snapshot from storage has only redacted values, and a
// bare one has none.
func Compare(before, after *Snapshot) (changes []Change, unsure bool) {
	stored := before.sum == 0
	if before.Version == after.Version && stored || before.sum == after.sum && !stored {
		return nil, false
	}
	// Without a new generation, only the status and metadata can have changed.
	written := !stored || after.Generation == 0 || before.Generation != after.Generation
	if before.Bare {
		return nil, written
	}
	aligned := align(before.Fields, after.Fields)
	changes = aligned.removed
	old, now := aligned.kept, after.Fields
	for len(old) > 0 || len(now) > 0 {
		switch {
		case len(now) == 0 || len(old) > 0 && old[0].Path < now[0].Path:
			changes, old = append(changes, addedOrRemoved(old[0], report.FieldRemoved, "")), old[1:]
		case len(old) == 0 || old[0].Path > now[0].Path:
			changes, now = append(changes, addedOrRemoved(now[0], report.FieldAdded, aligned.addedWith[now[0].Path])), now[1:]
		default:
			a, b := old[0], now[0]
			old, now = old[1:], now[1:]
			switch {
			case stored && (mayStandFor(a.Text, b.Text) || mayStandFor(b.Text, a.Text)):
				unsure = written
			case stored && a.Text != b.Text, !stored && a.sum != b.sum:
				changes = append(changes, changed(a, b))
			}
		}
	}
	// The release that stored the snapshot may have named its fields in another way.
	changes = slices.DeleteFunc(withoutEmptyParents(changes), func(c Change) bool { return !written && !strings.HasPrefix(c.Path, "metadata.") })
	for i, c := range changes {
		if after.Kind == kube.Node.Name && c.Path == unschedulable {
			changes[i].Note = map[report.FieldOp]string{report.FieldAdded: "cordoned", report.FieldRemoved: "uncordoned"}[c.Op]
		}
	}
	changes = WithoutVersionLabels(after.Kind, after.Labels, changes)
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(rank(a.Path), rank(b.Path)) })
	return changes, unsure
}

// mayStandFor reports whether redacted has something hidden, and could be a redaction of text.
func mayStandFor(redacted, text string) bool {
	if strings.HasPrefix(redacted, "binary(") {
		return redacted == text
	}
	parts := strings.Split(redacted, redact.Placeholder)
	if len(parts) == 1 || redacted == text {
		return len(parts) > 1
	}
	if strings.Count(redacted, "\n") != strings.Count(text, "\n") && redacted != redact.Placeholder {
		return false
	}
	rest, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// withoutEmptyParents drops the change of resources: {} that comes with a first resources.limits.
func withoutEmptyParents(changes []Change) []Change {
	var kept []Change
	for i, c := range changes {
		isEmpty := c.Op != report.FieldChanged && (c.Old+c.New == "{}" || c.Old+c.New == "[]")
		if !isEmpty || !slices.ContainsFunc(changes[i+1:], func(other Change) bool {
			return strings.HasPrefix(other.Path, c.Path+".") || strings.HasPrefix(other.Path, c.Path+"[")
		}) {
			kept = append(kept, c)
		}
	}
	return kept
}

// rank orders changes so that an entry which is cut keeps what matters most.
func rank(path string) int {
	switch {
	case strings.HasSuffix(path, "].image") || path == "replicas":
		return 0
	case strings.HasPrefix(path, "metadata."):
		return 2
	}
	return 1
}

// gists match the fields that describe an object of a kind in a few words. Other kinds have few
// fields, or none that are known to matter more than the rest.
var gists = func() map[string]*regexp.Regexp {
	workload := regexp.MustCompile(`^(?:replicas|schedule|containers\[.*\]\.image)$`)
	return map[string]*regexp.Regexp{
		"Deployment": workload, "StatefulSet": workload, "DaemonSet": workload, "CronJob": workload, "Job": workload, "Pod": workload,
		"Rollout": workload, "Node": regexp.MustCompile(`^(?:taints|kubeletVersion)$`),
		"Service": regexp.MustCompile(`^(?:selector[.\[]|externalName$|ports\[.*\]\.(?:port|targetPort)$)`),
	}
}()

// Gist describes an object that was created or deleted, by fields that were added or removed.
func Gist(s *Snapshot, op report.FieldOp) []Change {
	var changes []Change
	for _, field := range s.Fields {
		if gist := gists[s.Kind]; !strings.HasPrefix(field.Path, "metadata.") && (gist == nil || gist.MatchString(field.Path)) {
			change := addedOrRemoved(field, op, "")
			change.Lines, change.MoreLines = nil, 0
			changes = append(changes, change)
		}
	}
	return changes
}
