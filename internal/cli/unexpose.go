package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// unexposer deletes what expose writes.
type unexposer struct {
	cmd    *cobra.Command
	client client.Client
	dryRun bool
}

func newUnexpose() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unexpose KIND/NAME... | cluster",
		Short: "Delete the McpResources that expose writes",
		Example: `  mcpres unexpose namespace/shop --dry-run
  mcpres unexpose deployment/checkout -n shop`,
		Args: arguments(cobra.MinimumNArgs(1), subjectForms),
	}
	e, u := &exposer{kube: addKubeFlags(cmd)}, &unexposer{cmd: cmd}
	cmd.ValidArgsFunction = e.kube.completeObject(exposable, theCluster.name)
	cmd.Flags().BoolVar(&u.dryRun, "dry-run", false, "Print what would be deleted, and delete nothing")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		subjects, err := parseSubjects(args)
		if err != nil {
			return err
		}
		// All are checked first, so that a mistake in one deletes nothing.
		namespaces := make([]string, len(subjects))
		for i, subject := range subjects {
			if namespaces[i], err = e.namespaceOf(subject); err != nil {
				return err
			}
		}
		if u.client, _, err = e.kube.client(time.Minute); err != nil {
			return err
		}
		for i, subject := range subjects {
			err = errors.Join(err, u.unexpose(namespaces[i], subject))
		}
		return err
	}
	return cmd
}

func (u *unexposer) unexpose(namespace string, s subject) error {
	var existing v1alpha1.McpResourceList
	if err := u.client.List(u.cmd.Context(), &existing, client.InNamespace(namespace)); err != nil {
		return err
	}
	// The subject need not exist any more. A workload's ConfigMaps and Secrets stay, since others may share them.
	ours := s.plan(namespace, nil, nil, &corev1.PodSpec{}).Wanted
	var others, automatic []string
	for _, resource := range existing.Items {
		switch {
		case !slices.ContainsFunc(ours, func(r *v1alpha1.McpResource) bool { return r.Name == resource.Name && r.Spec.URI == resource.Spec.URI }):
			others = append(others, resource.Name)
		case resource.Labels[v1alpha1.AutoExposedLabel] == "true":
			automatic = append(automatic, resource.Name)
		default:
			if err := u.delete(&resource, "mcpresource.mcpres.dev"); err != nil {
				return err
			}
		}
	}
	if automatic != nil {
		return fmt.Errorf("in %s, the operator would create %s again\nChange the namespace's labels so that autoExpose.namespaceSelector does not match, or set spec.suspend on them",
			namespace, report.List(automatic, 3))
	}
	if len(others) == len(existing.Items) {
		u.cmd.PrintErrf("Found none of these McpResources in %s.\n", namespace)
	}
	if others != nil {
		u.cmd.PrintErrf("Other McpResources still serve %s: %s.\n", namespace, report.List(others, 12))
	} else if s.kind == kube.Namespace || s == theCluster {
		return u.optOut(namespace)
	}
	return nil
}

// optOut deletes the RoleBindings by which expose let the operator read a namespace.
func (u *unexposer) optOut(namespace string) error {
	var bindings rbacv1.RoleBindingList
	if err := u.client.List(u.cmd.Context(), &bindings, client.InNamespace(namespace)); apierrors.IsForbidden(err) {
		u.cmd.PrintErrf("Note: you may not list RoleBindings, so if %s has opted in, it still has.\n", namespace)
		return nil
	} else if err != nil {
		return err
	}
	for _, binding := range bindings.Items {
		// One that anything else has written to may have gained another use.
		if len(binding.ManagedFields) > 0 && !slices.ContainsFunc(binding.ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return f.Manager != fieldManager }) {
			if err := u.delete(&binding, "rolebinding.rbac.authorization.k8s.io"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *unexposer) delete(object client.Object, kind string) error {
	suffix := " (dry run)"
	if !u.dryRun {
		if err := u.client.Delete(u.cmd.Context(), object, client.Preconditions{UID: new(object.GetUID())}); client.IgnoreNotFound(err) != nil {
			return err
		}
		suffix = ""
	}
	_, err := fmt.Fprintf(u.cmd.OutOrStdout(), "%s/%s deleted%s\n", kind, object.GetName(), suffix)
	return err
}
