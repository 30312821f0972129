package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/cli/expose"
)

// The values of --dry-run.
const (
	dryRunNone   = "none"
	dryRunClient = "client"
	dryRunServer = "server"
)

var (
	configMapKind  = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	secretKind     = corev1.SchemeGroupVersion.WithKind("Secret")
	deploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")

	// exposable holds kubectl's spellings of each kind.
	exposable = map[string]schema.GroupVersionKind{
		"configmap": configMapKind, "configmaps": configMapKind, "cm": configMapKind,
		"secret": secretKind, "secrets": secretKind,
		"deployment": deploymentKind, "deployments": deploymentKind, "deploy": deploymentKind,
		"deployment.apps": deploymentKind, "deployments.apps": deploymentKind,
	}
)

func newExpose() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expose (configmap|secret|deployment)/NAME...",
		Short: "Write the McpResources that publish a ConfigMap, a Secret or a Deployment",
		Long: `Write the McpResources that publish a ConfigMap, a Secret or a Deployment.

A ConfigMap is served key by key. Of a Secret, only the type and the keys are served. A Deployment
gets its status, events and logs, and the ConfigMaps and Secrets that its pods use.
An McpResource that exists is never changed.`,
		Example: `  mcpres expose deployment/checkout -n shop
  mcpres expose configmap/app -n shop --dry-run=client -o yaml > mcpresources.yaml`,
		Args: arguments(cobra.MinimumNArgs(1), "configmap/NAME, secret/NAME or deployment/NAME"),
	}
	e := &exposer{kube: addKubeFlags(cmd), output: addOutputFlag(cmd, formatYAML, formatJSON, formatName)}
	e.dryRun = addChoiceFlag(cmd, "dry-run", "", "Write nothing; with server, have the API server check them", dryRunNone, dryRunClient, dryRunServer)
	e.dryRun.value = dryRunNone
	cmd.Flags().BoolVar(&e.wait, "wait", true, "Wait for the operator's verdict on each")
	cmd.Flags().DurationVar(&e.timeout, "timeout", 30*time.Second, "How long to wait for it")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		if kind, _, ok := strings.Cut(typed, "/"); ok && !exposable[kind].Empty() {
			return e.kube.names(cmd.Context(), exposable[kind], kind+"/"), cobra.ShellCompDirectiveNoFileComp
		}
		return []string{"configmap/", "secret/", "deployment/"}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	cmd.RunE = e.run
	return cmd
}

// subject is an object to expose.
type subject struct {
	kind schema.GroupVersionKind
	name string
}

// parseSubjects reads KIND/NAME..., or KIND NAME... as kubectl does.
func parseSubjects(args []string) ([]subject, error) {
	prefix := ""
	if len(args) > 1 && !strings.Contains(args[0], "/") {
		prefix, args = args[0]+"/", args[1:]
	}
	var subjects []subject
	for _, arg := range args {
		spelling, name, _ := strings.Cut(prefix+strings.TrimSpace(arg), "/")
		kind, ok := exposable[strings.ToLower(spelling)]
		if !ok || name == "" {
			return nil, fmt.Errorf("cannot expose %q: it must be configmap/NAME, secret/NAME or deployment/NAME", prefix+arg)
		}
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("%q is no %s's name: one has up to 253 lower-case letters, digits, '-' and '.'", name, kind.Kind)
		}
		subjects = append(subjects, subject{kind: kind, name: name})
	}
	return subjects, nil
}

type exposer struct {
	kube           *kubeFlags
	output, dryRun *choice
	wait           bool
	timeout        time.Duration

	client client.Client
}

func (e *exposer) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	subjects, err := parseSubjects(args)
	if err != nil {
		return err
	}
	resources, err := e.plan(ctx, subjects)
	if err != nil {
		return err
	}

	// One refusal, such as of a Secret that the author may not read, does not hold up the others.
	var failures []error
	var written []*v1alpha1.McpResource
	for _, resource := range resources {
		outcome, err := e.write(ctx, resource)
		if apimeta.IsNoMatchError(err) {
			return errors.New("mcpres is not installed in this cluster: it has no McpResource kind\n" +
				"Install it from a checkout: helm install mcpres charts/mcpres -n mcpres-system --create-namespace")
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		written = append(written, resource)
		switch e.output.value {
		case "":
			fmt.Fprintf(cmd.OutOrStdout(), "mcpresource.mcpres.dev/%s %s\n", resource.Name, outcome)
		case formatName:
			fmt.Fprintf(cmd.OutOrStdout(), "mcpresource.mcpres.dev/%s\n", resource.Name)
		}
	}
	failures = append(failures, printManifests(cmd.OutOrStdout(), e.output.value, written))
	if e.wait && e.dryRun.value == dryRunNone && len(written) > 0 {
		failures = append(failures, e.await(cmd, written))
	}
	return errors.Join(failures...)
}

func (e *exposer) plan(ctx context.Context, subjects []subject) ([]*v1alpha1.McpResource, error) {
	namespace, err := e.kube.namespace()
	if err != nil {
		return nil, err
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, fmt.Errorf("%q is no namespace's name: one has up to 63 lower-case letters, digits and '-'", namespace)
	}
	var resources []*v1alpha1.McpResource
	for _, subject := range subjects {
		planned, err := e.resourcesFor(ctx, namespace, subject)
		if apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("there is no %s %s in the namespace %s\nLook for it: kubectl get %s -A",
				subject.kind.Kind, subject.name, namespace, strings.ToLower(subject.kind.Kind))
		}
		if err != nil {
			return nil, err
		}
		for _, resource := range planned {
			if !slices.ContainsFunc(resources, func(r *v1alpha1.McpResource) bool { return r.Name == resource.Name }) {
				resources = append(resources, resource)
			}
		}
	}
	return resources, nil
}

func (e *exposer) resourcesFor(ctx context.Context, namespace string, subject subject) ([]*v1alpha1.McpResource, error) {
	key := client.ObjectKey{Namespace: namespace, Name: subject.name}
	if subject.kind == deploymentKind {
		var deployment appsv1.Deployment
		if err := e.get(ctx, key, &deployment); err != nil {
			return nil, err
		}
		return expose.Deployment(&deployment), nil
	}
	// A client's dry run needs no cluster for these. Otherwise a misspelt name is caught here.
	if e.dryRun.value != dryRunClient {
		var object metav1.PartialObjectMetadata
		object.SetGroupVersionKind(subject.kind)
		if err := e.get(ctx, key, &object); err != nil {
			return nil, err
		}
	}
	if subject.kind == secretKind {
		return []*v1alpha1.McpResource{expose.Secret(namespace, subject.name)}, nil
	}
	return []*v1alpha1.McpResource{expose.ConfigMap(namespace, subject.name)}, nil
}

func (e *exposer) get(ctx context.Context, key client.ObjectKey, into client.Object) (err error) {
	if e.client == nil {
		if e.client, _, err = e.kube.client(time.Minute); err != nil {
			return err
		}
	}
	return e.client.Get(ctx, key, into)
}

// write creates an McpResource. One that exists keeps its edits, which may be redactions.
func (e *exposer) write(ctx context.Context, resource *v1alpha1.McpResource) (outcome string, err error) {
	options, note := &client.CreateOptions{FieldManager: "mcpres-expose"}, ""
	switch e.dryRun.value {
	case dryRunClient:
		return "created (dry run)", nil
	case dryRunServer:
		options.DryRun, note = []string{metav1.DryRunAll}, " (server dry run)"
	}
	key := client.ObjectKeyFromObject(resource)
	var existing v1alpha1.McpResource
	switch err := e.get(ctx, key, &existing); {
	case apierrors.IsNotFound(err):
		return "created" + note, e.client.Create(ctx, resource.DeepCopy(), options)
	case err != nil:
		return "", err
	case existing.Spec.URI != resource.Spec.URI || !equality.Semantic.DeepEqual(subjectOf(existing.Spec.Source), subjectOf(resource.Spec.Source)):
		return "", fmt.Errorf("the McpResource %s exists with another URI or source\nTo replace it, first run: kubectl delete mcpr %s -n %s", key, key.Name, key.Namespace)
	}
	return "unchanged" + note, nil
}

// subjectOf returns what a source is about, without the fields that only tune it.
func subjectOf(source v1alpha1.Source) v1alpha1.Source {
	switch {
	case source.ConfigMap != nil:
		source.ConfigMap = &v1alpha1.ConfigMapSource{Name: source.ConfigMap.Name}
	case source.Secret != nil:
		source.Secret = &v1alpha1.SecretSource{Name: source.Secret.Name}
	case source.Object != nil:
		source.Object = &v1alpha1.ObjectSource{Resource: source.Object.Resource, Name: source.Object.Name}
	case source.Events != nil:
		source.Events = &v1alpha1.EventsSource{Regarding: source.Events.Regarding}
	case source.PodLogs != nil:
		source.PodLogs = &v1alpha1.PodLogsSource{Workload: source.PodLogs.Workload}
	}
	return source
}

// await fails for what is not accepted. It only warns of a missing source, such as the logs of a
// Deployment that is scaled to zero, since that is served as soon as it exists.
func (e *exposer) await(cmd *cobra.Command, resources []*v1alpha1.McpResource) error {
	deadline := time.Now().Add(e.timeout)
	var failures []error
	for _, resource := range resources {
		var current v1alpha1.McpResource
		err := wait.PollUntilContextCancel(cmd.Context(), 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			err := e.get(ctx, client.ObjectKeyFromObject(resource), &current)
			return readiness(&current) != nil || time.Now().After(deadline), err
		})
		switch why := whyNotReady(&current); {
		case err != nil:
			return err
		case readiness(&current) == nil:
			return errors.New(why)
		case !apimeta.IsStatusConditionTrue(current.Status.Conditions, v1alpha1.ConditionAccepted) && !current.Spec.Suspend:
			failures = append(failures, errors.New(why))
		case why != "":
			cmd.PrintErrln("Warning:", why)
		}
	}
	if len(failures) == 0 && e.output.value == "" {
		cmd.PrintErrln("See what an assistant is offered: mcpres list -n", resources[0].Namespace)
	}
	return errors.Join(failures...)
}

func printManifests(w io.Writer, format string, resources []*v1alpha1.McpResource) error {
	switch format {
	case formatJSON:
		return printData(w, format, struct {
			metav1.TypeMeta
			Items []*v1alpha1.McpResource `json:"items"`
		}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, resources})
	case formatYAML:
		for _, resource := range resources {
			// Before the first too, so that the output of two runs can be joined.
			fmt.Fprintln(w, "---")
			if err := printData(w, format, resource); err != nil {
				return err
			}
		}
	}
	return nil
}
