package history

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/internal/kube"
)

const (
	// ofPlatform marks a kind that is recorded for include: [cluster]. Its entries have resources of their own,
	// which begin with platformPrefix. So they share no fold, burst or count with the rest of the namespace,
	// and no other McpResource can show them.
	ofPlatform     kube.Traits = 1 << 15
	platformPrefix             = "cluster/"
)

var (
	// clusterKinds each need a grant.
	clusterKinds = kube.Kinds{kube.Node, kube.MutatingWebhook, kube.ValidatingWebhook, kube.APIService, kube.PriorityClass, kube.StorageClass}
	// dnsKinds are recorded only where isClusterDNS.
	dnsKinds = kube.Kinds{kube.Deployment, kube.DaemonSet, kube.Service, kube.ConfigMap}
)

// Grants reports whether the admin lets the platform's history show a cluster-scoped resource. Nil allows none.
type Grants func(schema.GroupResource) bool

func platformKinds(grants Grants) (kinds kube.Kinds) {
	for _, kind := range slices.Concat(clusterKinds, dnsKinds) {
		if slices.Contains(dnsKinds, kind) || grants != nil && grants(kind.Resource.GroupResource()) {
			kinds = append(kinds, marked(kind))
		}
	}
	return kinds
}

func marked(kind kube.Kind) kube.Kind {
	if kind.Traits |= ofPlatform; !slices.Contains(dnsKinds, unmarked(kind)) {
		kind.Traits |= kube.Global
	}
	return kind
}

func unmarked(kind kube.Kind) kube.Kind {
	kind.Traits &^= ofPlatform
	return kind
}

// isClusterDNS goes by the labels and names that kubeadm, the managed services, k3s and RKE2 use. Their
// ConfigMaps often have no label.
func isClusterDNS(object metav1.Object) bool {
	names := []string{"coredns", "coredns-custom", "kube-dns", "node-local-dns", "rke2-coredns-rke2-coredns"}
	return object.GetNamespace() == metav1.NamespaceSystem &&
		(slices.Contains(names, object.GetName()) || slices.Contains(names, object.GetLabels()["k8s-app"]))
}

func isClusterScoped(kind string) bool {
	_, found := clusterKinds.Find(kind)
	return found
}
