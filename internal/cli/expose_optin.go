package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
)

func optInBinding(namespace, role, accountNamespace, account string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "RoleBinding"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: accountNamespace, Name: account}},
	}
}

// customKindsGrant returns the bindings that let the subject of the opt-in binding watch the job's well-known custom
// kinds. The chart has a role for each, since an admin can bind a role only with all of its permissions.
func customKindsGrant(j *job, optIn *rbacv1.RoleBinding) (bindings []client.Object) {
	for _, resource := range j.written {
		if resource.Spec.Source.Problems == nil {
			continue
		}
		kinds, _ := kube.CustomKinds("problems", resource.Spec.Source.Problems.Kinds) // The API server refuses the same.
		for _, kind := range kinds {
			if kind.IsWellKnown() {
				binding := optIn.DeepCopy()
				binding.Name = strings.TrimSuffix(optIn.Name, "-sources") + "-custom-" + kind.Resource.Resource
				binding.RoleRef.Name, binding.Labels = binding.Name, map[string]string{"mcpres.dev/custom-kind": kind.Resource.Resource}
				bindings = append(bindings, binding)
			}
		}
	}
	return bindings
}

// grantCustomKinds creates what customKindsGrant returns. Without it, answers name the kinds that cannot be read.
func (e *exposer) grantCustomKinds(cmd *cobra.Command, j *job, optIn *rbacv1.RoleBinding) {
	for _, binding := range customKindsGrant(j, optIn) {
		name := "rolebinding.rbac.authorization.k8s.io/" + binding.GetName()
		if err := e.client.Create(cmd.Context(), binding, client.FieldOwner(fieldManager)); err == nil {
			e.report(cmd, name+" created")
		} else if !apierrors.IsAlreadyExists(err) {
			cmd.PrintErrf("Note: %s was not created, so answers leave out that kind: %v\n", name, err)
		}
	}
}

// optIn binds the roles that an McpResource's status names. The names come from there, where only the
// operator can write, and not from a Service: anyone can label one, and would be given the Secrets.
func (e *exposer) optIn(cmd *cobra.Command, j *job, offer *v1alpha1.OptIn) error {
	namespace := j.namespace
	for i, role := range offer.ClusterRoles {
		wanted := optInBinding(namespace, role, offer.ServiceAccountNamespace, offer.ServiceAccountName)
		operator := wanted.Subjects[0]
		err := e.client.Create(cmd.Context(), wanted, client.FieldOwner(fieldManager))
		switch required := i == 0; {
		case err == nil:
			e.report(cmd, "rolebinding.rbac.authorization.k8s.io/"+role+" created")
		case apierrors.IsAlreadyExists(err):
			var existing rbacv1.RoleBinding
			err := e.client.Get(cmd.Context(), client.ObjectKeyFromObject(wanted), &existing)
			if required && err == nil && (existing.RoleRef != wanted.RoleRef || !slices.Contains(existing.Subjects, operator)) {
				return fmt.Errorf("the RoleBinding %s/%s exists with another role or subject\nTo replace it, first run: kubectl delete rolebinding %[2]s -n %[1]s", namespace, role)
			}
		case required:
			return fmt.Errorf("the McpResources are written, but the namespace %s has not opted in: %w\n"+
				"Its admin can let mcpres read it, Secrets included:\n  kubectl create rolebinding %s -n %[1]s --clusterrole %[3]s --serviceaccount %s:%s",
				namespace, err, role, operator.Namespace, operator.Name)
		case apierrors.IsForbidden(err):
			cmd.PrintErrf("Note: you may not bind the optional role %s, so answers leave out what it covers.\n", role)
		default:
			return err
		}
	}
	e.grantCustomKinds(cmd, j, optInBinding(namespace, offer.ClusterRoles[0], offer.ServiceAccountNamespace, offer.ServiceAccountName))
	cmd.PrintErrf("mcpres may now read the namespace %s, including its Secrets, whose values it never serves. To opt out: kubectl delete rolebinding %s -n %[1]s\n",
		namespace, offer.ClusterRoles[0])
	return nil
}

// report keeps a line out of the output that --output asks for.
func (e *exposer) report(cmd *cobra.Command, line string) {
	if e.output.value == "" {
		fmt.Fprintln(cmd.OutOrStdout(), line)
	} else {
		cmd.PrintErrln(line)
	}
}
