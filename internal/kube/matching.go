package kube

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// AnyAccount stands for all ServiceAccounts of a namespace.
const AnyAccount = "*"

// BoundAccounts returns the ServiceAccounts of its own namespace that a RoleBinding names, also as users or by a group.
func BoundAccounts(binding *rbacv1.RoleBinding) (accounts []string) {
	everyAccount := []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + binding.Namespace}
	for _, s := range binding.Subjects {
		switch name, isAccount := strings.CutPrefix(s.Name, "system:serviceaccount:"+binding.Namespace+":"); {
		case s.Kind == rbacv1.UserKind && isAccount, s.Kind == rbacv1.ServiceAccountKind && (s.Namespace == "" || s.Namespace == binding.Namespace):
			accounts = append(accounts, name)
		case s.Kind == rbacv1.GroupKind && slices.Contains(everyAccount, s.Name):
			accounts = append(accounts, AnyAccount)
		}
	}
	return accounts
}

// Selects reports whether a selector is valid and matches some labels.
func Selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
