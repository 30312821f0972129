package diagnose

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestConfigMapKeys(t *testing.T) {
	var spec corev1.PodSpec
	if err := yaml.UnmarshalStrict([]byte(`
containers:
  - env: [{name: A, valueFrom: {configMapKeyRef: {name: env, key: a}}}, {name: B, valueFrom: {secretKeyRef: {name: secret, key: b}}}]
    envFrom: [{configMapRef: {name: whole, optional: true}}]
volumes:
  - {name: a, configMap: {name: items, items: [{key: c}, {key: d}]}}
  - {name: b, projected: {sources: [{configMap: {name: projected}}]}}
  - {name: kube-api-access-abcde, projected: {sources: [{configMap: {name: kube-root-ca.crt}}]}}`), &spec); err != nil {
		t.Fatal(err)
	}
	want := map[string][]string{"env": {"a"}, "whole": {""}, "items": {"c", "d"}, "projected": {""}}
	if got := ConfigMapKeys(&spec); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
