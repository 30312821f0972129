package clusterscope

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestAGrantIsForItsNamespaceAndResource(t *testing.T) {
	var grants Grants
	for _, text := range []string{"shop=*", " Billing = StorageClasses", "*=clusterissuers.cert-manager.io"} {
		if err := grants.Set(text); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		namespace, resource string
		want                bool
	}{
		{"shop", "nodes", true},
		{"shop", "priorityclasses.scheduling.k8s.io", true},
		{"shop", "persistentvolumes", false},
		{"shop", "clusterroles.rbac.authorization.k8s.io", false},
		{"shop", "nodes.metrics.k8s.io", false},
		{"billing", "storageclasses.storage.k8s.io", true},
		{"billing", "nodes", false},
		{"other", "clusterissuers.cert-manager.io", true},
		{"other", "nodes", false},
	} {
		if got := grants.Allows(test.namespace, schema.ParseGroupResource(test.resource)); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestAStarCoversAPIServicesOnlyForThePlatform(t *testing.T) {
	apiServices := schema.ParseGroupResource("apiservices.apiregistration.k8s.io")
	for text, want := range map[string]bool{"*=*": true, "kube-system=*": true, "shop=*": false, "kube-system=nodes": false} {
		var grants Grants
		if err := grants.Set(text); err != nil {
			t.Fatal(err)
		}
		if grants.AllowsPlatform(apiServices) != want || grants.Allows("kube-system", apiServices) {
			t.Errorf("%s: want %t for the platform, and false for other sources", text, want)
		}
	}
}

func TestMalformedGrantsAreRefused(t *testing.T) {
	for _, text := range []string{"nodes", "shop=", "=nodes", "a/b=nodes", "shop=nodes,namespaces", "shop=nodes/proxy"} {
		if new(Grants).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
