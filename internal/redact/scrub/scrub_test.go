package scrub

import (
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func decode(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return object
}

func TestScrub(t *testing.T) {
	for _, c := range []struct{ name, object, want string }{
		{
			"a CronJob's init container",
			"spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{env: [{name: A, value: x}, {name: B}]}]}}}}}",
			"spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{env: [{name: A, value: '[REDACTED]'}, {name: B}]}]}}}}}",
		},
		{"a map", "extraEnv: {A: x, B: 1, C: {value: x}}", "extraEnv: {A: '[REDACTED]', B: '[REDACTED]', C: {value: '[REDACTED]'}}"},
		{"assignments", "environment: [A=x=y, B, 'C: x']", "environment: ['A=[REDACTED]', B, '[REDACTED]']"},
		{"another spelling", "env_vars: [{name: A, literal: x}]", "env_vars: [{name: A, literal: '[REDACTED]'}]"},
		{"references", "{env: [{name: A, valueFrom: {fieldRef: {fieldPath: a}}}], envFrom: [{prefix: A, secretRef: {name: db}}]}", ""},
		{"labels", `metadata: {labels: {env: production}, annotations: {tags: '{"env": "production"}'}}`, ""},
		{
			"copies in annotations",
			`template: {metadata: {managedFields: [], annotations: {kapp.k14s.io/original: x, a/last-applied: x, own: '{"env":[{"value":"x"}]}'}}}`,
			"template: {metadata: {annotations: {own: '[REDACTED]'}}}",
		},
		{"a Secret within", "manifests: [{kind: Secret, data: {a: eA==}, stringData: {b: x}}]", "manifests: [{kind: Secret, data: {a: '[REDACTED]'}, stringData: {b: '[REDACTED]'}}]"},
		{"binary data", "{kind: ConfigMap, data: {a: x}, binaryData: {b: eA==}}", "{kind: ConfigMap, data: {a: x}, binaryData: {b: '[REDACTED]'}}"},
		{"odd shapes", "{kind: {a: b}, metadata: 1, env: null, spec: {kind: Secret, data: [], metadata: {}}}", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.want == "" {
				c.want = c.object
			}
			got := decode(t, c.object)
			Embedded(got)
			if Env(got, nil); !reflect.DeepEqual(got, decode(t, c.want)) {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestEnvShowsWhatIsAllowedInEachForm(t *testing.T) {
	const object = `{env: [{name: A, value: a}, {name: PIN, value: HIDDEN}, {key: PIN, value: HIDDEN}, A=a, PIN=HIDDEN],
		extraEnv: {A: 1, PIN: HIDDEN, B: {value: b}, OTHER_PIN: {value: HIDDEN}, C: {PIN: HIDDEN}}}`
	got := decode(t, object)
	Env(got, func(name, _ string) bool { return !strings.Contains(name, "PIN") })
	want := strings.NewReplacer("PIN=HIDDEN", "'PIN=[REDACTED]'", "HIDDEN", "'[REDACTED]'", "key: PIN", "key: '[REDACTED]'").Replace(object)
	if !reflect.DeepEqual(got, decode(t, want)) {
		t.Errorf("got %v", got)
	}
}
