package diff

import (
	"cmp"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// Helm is what an object's metadata says of the Helm release that it belongs to.
type Helm struct {
	// Release may be unknown for a hook, which Helm does not annotate with it.
	Release string `json:"release,omitempty"`
	Chart   string `json:"chart,omitempty"`
	Hook    string `json:"hook,omitempty"`
}

// helmOf returns nil for an object that is not Helm's.
func (r Rules) helmOf(object metav1.Object) *Helm {
	annotations, labels := object.GetAnnotations(), object.GetLabels()
	release, hook := annotations["meta.helm.sh/release-name"], annotations["helm.sh/hook"]
	if !r.Releases || release+hook == "" {
		return nil
	}
	shown := func(text string) string { return cut(r.Text(text), maxText) }
	return &Helm{
		Release: cut(r.Name(cmp.Or(release, labels["app.kubernetes.io/instance"], labels["release"])), maxText),
		Chart:   shown(cmp.Or(labels["helm.sh/chart"], labels["chart"])), Hook: shown(hook),
	}
}

// versionLabel matches the labels that Helm charts change on every object with each release.
var versionLabel = regexp.MustCompile(`^(?:(?:jobTemplate\.)?metadata|template)\.labels(?:\[(?:helm\.sh/chart|app\.kubernetes\.io/version)\]|\.(chart|version))$`)

// WithoutVersionLabels drops the changes of chart and version labels, which would bury the others. In a pod
// template they restart the pods, so one of them stays unless the template has another change.
// labels are the object's.
func WithoutVersionLabels(kind string, labels map[string]string, changes []Change) []Change {
	isHelms := labels["helm.sh/chart"]+labels["chart"] != ""
	isNoise := func(c Change) bool {
		match := versionLabel.FindStringSubmatch(c.Path)
		// Services and meshes select pods by a label that is named just version.
		return match != nil && c.Op == report.FieldChanged && (match[1] != "version" || isHelms && !c.Template && kind != kube.Pod.Name)
	}
	kept := slices.DeleteFunc(slices.Clone(changes), isNoise)
	inTemplate := func(c Change) bool { return c.Template }
	if i := slices.IndexFunc(changes, inTemplate); i >= 0 && !slices.ContainsFunc(kept, inTemplate) {
		kept = append(kept, changes[i])
	}
	return kept
}
