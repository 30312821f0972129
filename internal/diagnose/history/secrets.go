package history

import (
	"context"
	"encoding/base64"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
)

// secretValues is what the history needs of a *secrets.Namespace.
type secretValues interface {
	Redactor(ctx context.Context, base *redact.Redactor, quoted ...metav1.Object) (secrets.Redaction, error)
	OutputRedactor(ctx context.Context, base *redact.Redactor, output secrets.Output) (secrets.Redaction, error)
	OnChange(ctx context.Context, changed func())
	Changes() uint64
}

// learnSecrets makes the rules know every Secret that is older than the quoted objects.
func (t *tracker) learnSecrets(ctx context.Context, quoted ...metav1.Object) {
	redaction, err := t.secrets.Redactor(ctx, t.rules.Names, quoted...)
	// A strict one would erase most of what is recorded, for good.
	if err == nil && !redaction.Strict {
		t.rules.Values = redaction.Redactor
	}
	if t.rules.NoValues = err != nil || redaction.Note != ""; t.history.NoValues != t.rules.NoValues {
		t.history.NoValues, t.dirty = t.rules.NoValues, true
	}
}

// updateRules removes newly known values from what is recorded, and from what will be. A value may be
// written into a ConfigMap before it is written into its Secret.
func (t *tracker) updateRules(ctx context.Context) {
	if changes := t.secrets.Changes(); changes != t.secretChanges {
		t.secretChanges = changes
		t.learnSecrets(ctx)
		t.redactAgain(t.rules.Exposes)
	}
}

// prepareFor updates the rules before an object's values are taken in. The watch of Secrets may lag behind
// the object. Asking the API server each time would be slow, so record does it once for all of them.
func (t *tracker) prepareFor(ctx context.Context, object metav1.Object) {
	t.updateRules(ctx)
	t.unchecked = append(t.unchecked, &metav1.ObjectMeta{ResourceVersion: object.GetResourceVersion()})
}

// rulesForRecorded are for values that were recorded while the Secrets were known.
func (t *tracker) rulesForRecorded() diff.Rules {
	rules := t.rules
	rules.NoValues = false
	return rules
}

// redactAgain applies the rules to all entries, and to the objects of the baseline that need it.
func (t *tracker) redactAgain(needsIt func(*diff.Snapshot) bool) {
	rules := t.rulesForRecorded()
	for _, objects := range t.baseline.Objects {
		for _, object := range objects {
			if needsIt(object) {
				rules.Snapshot(object)
			}
		}
	}
	t.size = t.baseline.dropFields(t.room.oldValues)
	for i, e := range t.history.Entries {
		e = e.redacted(rules)
		e.Labels, e.Selects, e.size = rules.Labels(e.Labels), rules.Labels(e.Selects), 0
		t.history.Entries[i] = e
	}
}

// redacted returns the entry with its texts redacted again. It shares none of them with e.
func (e entry) redacted(rules diff.Rules) entry {
	e.Name, e.CronJob, e.By, e.Changes = rules.Name(e.Name), rules.Name(e.CronJob), rules.Text(e.By), slices.Clone(e.Changes)
	for i, change := range e.Changes {
		e.Changes[i] = rules.Change(change)
	}
	if e.End != nil {
		e.End = new(rules.End(*e.End))
	}
	e.Accounts = xslices.Map(e.Accounts, rules.Name)
	if e.Owner != nil {
		e.Owner = &owner{Resource: e.Owner.Resource, Kind: rules.Name(e.Owner.Kind), Name: rules.Name(e.Owner.Name)}
	}
	if e.Log != nil {
		e.Log = new(*e.Log)
		e.Log.Lines, e.Log.Note = slices.Clone(e.Log.Lines), rules.Name(e.Log.Note)
		rules.Values.Lines(e.Log.Lines)
	}
	if e.Helm != nil {
		e.Helm = new(*e.Helm)
		e.Helm.Release, e.Helm.Hook = rules.Name(e.Helm.Release), rules.Text(e.Helm.Hook)
	}
	if e.Release != nil {
		e.Release = new(*e.Release)
		e.Release.Charts, e.Release.FailedHook = xslices.Map(e.Release.Charts, rules.Text), rules.Text(e.Release.FailedHook)
	}
	if e.Problem != nil {
		e.Problem = new(*e.Problem)
		e.Problem.Summary, e.Problem.Evidence = rules.Text(e.Problem.Summary), xslices.Map(e.Problem.Evidence, rules.Text)
	}
	return e
}

// removeCutValues removes the parts of a Secret's values that were recorded before the Secret had them, and
// that an excerpt cut in two. A Redactor finds only whole values.
func (t *tracker) removeCutValues(secret *corev1.Secret) {
	var values []string
	for _, value := range secret.Data {
		values = append(values, string(value), base64.StdEncoding.EncodeToString(value))
	}
	for i := range t.history.Entries {
		e := &t.history.Entries[i]
		for _, text := range e.excerpts() {
			if cleaned := diff.HideCutValues(*text, values); cleaned != *text {
				*text, e.size, t.dirty = cleaned, 0, true
			}
		}
	}
}

// excerpts returns the entry's texts that may have been cut.
func (e *entry) excerpts() (texts []*string) {
	for i := range e.Changes {
		if change := &e.Changes[i]; change.Excerpt {
			texts = append(texts, &change.Old, &change.New)
			for j := range change.Lines {
				texts = append(texts, &change.Lines[j].Text)
			}
		}
	}
	if e.End != nil {
		texts = append(texts, &e.End.Message)
	}
	if e.Log != nil {
		for i := range e.Log.Lines {
			texts = append(texts, &e.Log.Lines[i])
		}
	}
	return texts
}

// removeEnvValues removes a workload's sensitive literal env values from the termination messages that were
// recorded for it. Earlier releases stored those.
func (t *tracker) removeEnvValues(ctx context.Context, kind kube.Kind, workload kubewatch.Object) {
	path := []string{"spec", "template", "spec"}
	switch kind {
	case kube.Pod:
		path = path[2:]
	case kube.CronJob:
		path = append([]string{"spec", "jobTemplate"}, path...)
	}
	for i := range t.history.Entries {
		e := &t.history.Entries[i]
		if e.End == nil || e.End.Message == "" || e.Kind != kind.Name || e.Name != workload.GetName() {
			continue
		}
		var spec corev1.PodSpec
		fields, _, _ := unstructured.NestedMap(kubewatch.ToUnstructured(workload).Object, path...)
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec) // The API server has checked it.
		// About, because earlier values were dealt with when the message was recorded.
		output := secrets.Output{Uses: []secrets.Uses{secrets.UsesOf(&spec)}, About: true}
		if redaction, err := t.secrets.OutputRedactor(ctx, t.rules.Names, output); err == nil && !redaction.Strict {
			e.End.Message, _ = redaction.Text(e.End.Message)
			e.size = 0
		}
	}
}
