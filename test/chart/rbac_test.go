package chart_test

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

const readContent = "get mcpresources.mcpres.dev/content"

// may returns an error unless the API server's answer is want.
func may(t *testing.T, user, namespace, permission string, want bool) error {
	action := parsePermission(permission)
	action.Namespace = namespace
	got, err := cluster.Allowed(t.Context(), user, action)
	if err == nil && got != want {
		err = fmt.Errorf("may %s %s in %q? got %t", user, permission, namespace, got)
	}
	return err
}

func TestAccountsHaveTheirPermissionsAndNoMore(t *testing.T) {
	const (
		operator = "system:serviceaccount:mcpres-system:mcpres"
		reader   = "system:serviceaccount:mcpres-system:mcpres-client"
	)
	for _, test := range []struct {
		user, namespace, permission string
		want                        bool
	}{
		{operator, "", "watch mcpresources.mcpres.dev", true},
		{operator, "other", "patch mcpresources.mcpres.dev/status", true},
		{operator, served, "patch mcpresources.mcpres.dev", false},
		{operator, served, "create mcpresources.mcpres.dev", false},
		{operator, served, "delete mcpresources.mcpres.dev", false},
		// Every source that reads Kubernetes needs these two for redaction.
		{operator, served, "list secrets", true},
		{operator, served, "watch secrets", true},
		{operator, served, "get pods/log", true},
		{operator, served, "watch certificates.cert-manager.io", true},
		{operator, served, "watch networkpolicies.networking.k8s.io", true},
		{operator, served, "list pods.metrics.k8s.io", true},
		// With get, an object source that names one of these would no longer be Forbidden.
		{operator, served, "get networkpolicies.networking.k8s.io", false},
		{operator, served, "get resourcequotas", false},
		{operator, served, "get rollouts.argoproj.io", false},
		{operator, served, "watch rollouts.argoproj.io", true},
		{operator, served, "get pods.metrics.k8s.io", false},
		{operator, "", "watch nodes", true},
		{operator, "", "watch storageclasses.storage.k8s.io", true},
		{operator, "", "get clusterissuers.cert-manager.io", true},
		{operator, "", "list namespaces", false},
		{operator, served, "get rolebindings.rbac.authorization.k8s.io", false},
		// Only a grant to kube-system brings what the platform needs.
		{operator, "", "list apiservices.apiregistration.k8s.io", false},
		{operator, "other", "get services", false},
		{operator, served, "update configmaps", false},
		{operator, served, "create pods/exec", false},
		{operator, system, "get secrets", false},
		{operator, "other", "get configmaps", false},
		{operator, "other", "get certificates.cert-manager.io", false},
		{operator, system, "update leases.coordination.k8s.io named mcpres", true},
		{operator, system, "update leases.coordination.k8s.io named another", false},
		{operator, system, "update mcphistories.mcpres.dev", true},
		{operator, system, "create configmaps", false},
		{operator, served, "list mcphistories.mcpres.dev", false},
		{reader, system, "list mcphistories.mcpres.dev", false},
		{reader, served, readContent, true},
		{reader, "other", readContent, false},
		{reader, served, "get configmaps", false},
		{reader, served, "get mcpresources.mcpres.dev", false},
		{"dev", system, "create serviceaccounts/token named mcpres-client", true},
		{"dev", system, "create serviceaccounts/token named mcpres", false},
		{"dev", system, "create pods/portforward", true},
		{"dev", system, "list services", true},
		{"dev", system, "get secrets", false},
		{"dev", served, "create pods/portforward", false},
	} {
		if err := may(t, test.user, test.namespace, test.permission, test.want); err != nil {
			t.Error(err)
		}
	}
}

func TestServingEveryNamespaceBindsClusterWide(t *testing.T) {
	_, err := cluster.InstallChart(t.Context(), localcluster.Release{
		Name: "wide", Served: []string{"*"}, Values: "{admissionPolicy: {enabled: false}, rbac: {aggregate: false}}",
	})
	check(t, err)
	check(t, may(t, "system:serviceaccount:mcpres-system:wide", "other", "get secrets", true))
	check(t, may(t, "system:serviceaccount:mcpres-system:wide", "", "list nodes", false))
	check(t, may(t, "system:serviceaccount:mcpres-system:wide-client", "other", readContent, true))
}

func TestBuiltInRolesCoverMcpResources(t *testing.T) {
	check(t, cluster.AggregateRoles(t.Context()))
	for _, role := range []string{"view", "edit", "admin"} {
		check(t, cluster.Client.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: served, GenerateName: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
		}))
		eventually(t, func() error { return may(t, role, served, "list mcpresources.mcpres.dev", true) })
		check(t, may(t, role, served, "create mcpresources.mcpres.dev", role != "view"))
		check(t, may(t, role, served, readContent, role != "view"))
		check(t, may(t, role, served, "patch mcpresources.mcpres.dev/status", false))
		check(t, may(t, role, served, "list mcphistories.mcpres.dev", false))
	}
}

func TestSelfServiceAndLoginsAddOnlyNarrowPermissions(t *testing.T) {
	_, err := cluster.InstallChart(t.Context(), localcluster.Release{Name: "teams", Served: []string{served}, Values: `
selfService: true
login: {users: [ada]}
tls: {enabled: true}
admissionPolicy: {enabled: false}
rbac: {aggregate: false, extraRules: [{apiGroups: [cert-manager.io], resources: [certificates]}]}`})
	check(t, err)
	const operator, requests = "system:serviceaccount:mcpres-system:teams", "certificatesigningrequests.certificates.k8s.io"
	for _, test := range []struct {
		user, namespace, permission string
		want                        bool
	}{
		{"ada", "", "create " + requests, true},
		{"ada", system, "create pods/portforward", true},
		{"ada", system, "get configmaps named teams-ca", true},
		{"ada", system, "get secrets", false},
		{"ada", system, "create serviceaccounts/token named teams-client", false},
		{"ada", served, readContent, false},
		{"ada", "", "list " + requests, false},
		{operator, served, "watch certificates.cert-manager.io", true},
		{operator, "other", "get secrets", false},
		{operator, "", "watch rolebindings.rbac.authorization.k8s.io named teams-sources", true},
		{operator, "", "list rolebindings.rbac.authorization.k8s.io", false},
		{operator, "", "approve signers.certificates.k8s.io named mcpres.dev/login", true},
		{operator, "", "approve signers.certificates.k8s.io named kubernetes.io/kube-apiserver-client", false},
		{operator, "", "delete " + requests, false},
		{operator, system, "patch configmaps named teams-ca", true},
		{operator, system, "patch configmaps named another", false},
		{"system:serviceaccount:mcpres-system:mcpres", "", "get " + requests, false},
	} {
		eventually(t, func() error { return may(t, test.user, test.namespace, test.permission, test.want) })
	}
}
