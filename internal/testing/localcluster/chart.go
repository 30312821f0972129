package localcluster

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

// Release is a release of the Helm chart.
type Release struct {
	// Name, by default mcpres, is also the name of the operator's ServiceAccount, Service and
	// Lease. Two releases in one cluster need two names.
	Name string
	// Namespace is by default mcpres-system.
	Namespace string
	// Served is the value namespaces: by default Namespace, or "*" for all.
	Served []string
	// Values is YAML with further values.
	Values string
}

func (r Release) withDefaults() Release {
	r.Name, r.Namespace = cmp.Or(r.Name, "mcpres"), cmp.Or(r.Namespace, "mcpres-system")
	return r
}

// RenderChart returns the objects that `helm template` makes of a release.
func (c *Cluster) RenderChart(ctx context.Context, release Release) ([]*unstructured.Unstructured, error) {
	helm, err := programs.Helm(ctx)
	if err != nil {
		return nil, err
	}
	release = release.withDefaults()
	args := []string{
		"template", release.Name, filepath.Join(c.Root, "charts", "mcpres"),
		"--namespace", release.Namespace, "--values", "-", "--set-string", "fullnameOverride=" + release.Name,
	}
	if len(release.Served) > 0 {
		args = append(args, "--set-string", "namespaces={"+strings.Join(release.Served, ",")+"}")
	}
	cmd := exec.CommandContext(ctx, helm, args...)
	cmd.Stdin = strings.NewReader(release.Values)
	manifests, err := programs.Output(cmd)
	if err != nil {
		return nil, err
	}
	return DecodeYAML(string(manifests))
}

// InstallChart applies a release's ServiceAccounts, RBAC, admission policy and
// Services, and creates the namespaces that they need. It returns a config
// with exactly the permissions of the operator's pod, once those are in force.
func (c *Cluster) InstallChart(ctx context.Context, release Release) (*rest.Config, error) {
	release = release.withDefaults()
	objects, err := c.RenderChart(ctx, release)
	if err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
		return !slices.Contains([]string{"", rbacv1.GroupName, "admissionregistration.k8s.io"}, object.GroupVersionKind().Group)
	})
	for _, namespace := range append([]string{release.Namespace}, release.Served...) {
		if namespace == "*" {
			continue
		}
		if err := c.CreateNamespace(ctx, namespace); err != nil {
			return nil, err
		}
	}
	if err := c.applyObjects(ctx, release.Namespace, objects); err != nil {
		return nil, err
	}
	for _, object := range objects {
		if kind := object.GetKind(); kind == "RoleBinding" || kind == "ClusterRoleBinding" {
			if err := c.awaitBinding(ctx, object); err != nil {
				return nil, err
			}
		}
	}
	return c.ServiceAccountConfig(ctx, release.Namespace, release.Name)
}

// awaitBinding waits for the API server's authorizer, which learns of roles
// and bindings through watches, to grant a binding's first permission.
func (c *Cluster) awaitBinding(ctx context.Context, object *unstructured.Unstructured) error {
	// The namespaced kinds have the same fields as the cluster's.
	var binding rbacv1.ClusterRoleBinding
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &binding); err != nil {
		return err
	}
	roleObject := &unstructured.Unstructured{}
	roleObject.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(binding.RoleRef.Kind))
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: binding.Namespace, Name: binding.RoleRef.Name}, roleObject); err != nil {
		return err
	}
	var role rbacv1.ClusterRole
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(roleObject.Object, &role); err != nil {
		return err
	}
	subject, rule := binding.Subjects[0], role.Rules[0]
	if subject.Kind != rbacv1.ServiceAccountKind {
		return nil
	}
	resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
	return await(ctx, "the binding "+binding.Name, func(ctx context.Context) error {
		allowed, err := c.Allowed(ctx, "system:serviceaccount:"+subject.Namespace+":"+subject.Name, authorizationv1.ResourceAttributes{
			Namespace: binding.Namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: resource, Subresource: subresource,
		})
		if err == nil && !allowed {
			err = errors.New("not in force")
		}
		return err
	})
}

// Allowed reports whether the API server lets a user do something.
func (c *Cluster) Allowed(ctx context.Context, user string, action authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &action}}
	err := c.Client.Create(ctx, review)
	return review.Status.Allowed, err
}

// AggregateRoles fills the built-in roles view, edit and admin, as the controller manager would.
func (c *Cluster) AggregateRoles(ctx context.Context) error {
	for _, name := range []string{"view", "edit", "admin"} {
		role, parts := &rbacv1.ClusterRole{}, &rbacv1.ClusterRoleList{}
		if err := c.Client.Get(ctx, client.ObjectKey{Name: name}, role); err != nil {
			return err
		}
		if err := c.Client.List(ctx, parts, client.MatchingLabels(role.AggregationRule.ClusterRoleSelectors[0].MatchLabels)); err != nil {
			return err
		}
		role.Rules = nil
		for _, part := range parts.Items {
			role.Rules = append(role.Rules, part.Rules...)
		}
		if err := c.Client.Update(ctx, role); err != nil {
			return err
		}
	}
	return nil
}
