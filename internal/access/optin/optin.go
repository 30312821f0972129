// Package optin knows which namespaces have asked to be served, by binding a ClusterRole to the operator.
//
// It watches the bindings themselves. The API server authorizes a watch only when it begins, so the loss
// of the permissions alone would neither end the operator's watches nor hide what it has already read.
package optin

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// Namespaces are those that have a RoleBinding which gives Role to Account, and is named after Role.
type Namespaces struct {
	Role    string
	Account types.NamespacedName
	// Bindings is an informer on ListWatch.
	Bindings cache.SharedIndexInformer
}

// ListWatch covers the RoleBindings of one name in all namespaces, so that RBAC can confine it to those.
func ListWatch(clientset kubernetes.Interface, role string) cache.ListerWatcher {
	return cache.NewListWatchFromClient(clientset.RbacV1().RESTClient(), "rolebindings", "", fields.OneTermEqualSelector("metadata.name", role))
}

// Has reports whether the namespace has opted in. It asks the API server nothing.
func (n *Namespaces) Has(namespace string) bool {
	object, _, _ := n.Bindings.GetStore().GetByKey(namespace + "/" + n.Role)
	binding, found := object.(*rbacv1.RoleBinding)
	return found && binding.DeletionTimestamp == nil && binding.RoleRef.Kind == "ClusterRole" && binding.RoleRef.Name == n.Role &&
		slices.Contains(binding.Subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: n.Account.Namespace, Name: n.Account.Name})
}
