package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/discover"
	"github.com/mcpres/mcpres/internal/resource/expose"
)

const subjectForms = "configmap/NAME, secret/NAME or deployment/NAME, or likewise a statefulset, daemonset, cronjob or namespace, or cluster"

// exposable are the kinds that expose takes.
var exposable = kube.Kinds{kube.ConfigMap, kube.CronJob, kube.DaemonSet, kube.Deployment, kube.Namespace, kube.Secret, kube.StatefulSet}

var shortNames = map[kube.Kind]string{
	kube.Namespace: "ns", kube.ConfigMap: "cm", kube.Pod: "po", kube.Deployment: "deploy", kube.StatefulSet: "sts", kube.DaemonSet: "ds", kube.CronJob: "cj",
}

// findKind knows kubectl's spellings, such as deploy, Deployment and deployments.apps.
func findKind(kinds kube.Kinds, spelling string) (kube.Kind, bool) {
	name, group, grouped := strings.Cut(strings.ToLower(spelling), ".")
	return xslices.Find(kinds, func(kind kube.Kind) bool {
		names := []string{cmp.Or(shortNames[kind], kind.Lower()), kind.Lower(), kind.Resource.Resource}
		return slices.Contains(names, name) && (!grouped || group == kind.Resource.Group)
	})
}

func groupVersionKind(kind kube.Kind) schema.GroupVersionKind {
	return kind.Resource.GroupVersion().WithKind(kind.Name)
}

// completeObject completes KIND/NAME, or one of the other words.
func (k *kubeFlags) completeObject(kinds kube.Kinds, others ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
		spelling, _, hasSlash := strings.Cut(typed, "/")
		switch kind, ok := findKind(kinds, spelling); {
		case cmd.ValidateArgs(append(given, typed)) != nil:
			return nil, cobra.ShellCompDirectiveNoFileComp
		case ok && hasSlash:
			return k.names(cmd.Context(), groupVersionKind(kind), spelling+"/"), cobra.ShellCompDirectiveNoFileComp
		}
		prefixes := slices.Concat(others, xslices.Map(kinds, func(kind kube.Kind) string { return kind.Lower() + "/" }))
		return prefixes, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

// theCluster stands for the platform. Its McpResources go into kube-system.
var theCluster = subject{name: "cluster"}

// subject is an object to expose.
type subject struct {
	kind kube.Kind
	name string
}

// plan returns what expose writes for a subject. Only a workload needs pod, which is its template.
func (s subject) plan(namespace string, selector *metav1.LabelSelector, without expose.Without, pod *corev1.PodSpec) expose.Plan {
	switch s.kind {
	case theCluster.kind:
		return expose.Cluster(without)
	case kube.Namespace:
		return expose.Namespace(namespace, selector, without)
	case kube.ConfigMap:
		return expose.Plan{Wanted: []*v1alpha1.McpResource{expose.ConfigMap(namespace, s.name)}}
	case kube.Secret:
		return expose.Plan{Wanted: []*v1alpha1.McpResource{expose.Secret(namespace, s.name)}}
	}
	return expose.Workload(s.kind, namespace, s.name, pod, without)
}

// parseSubjects reads KIND/NAME..., or KIND NAME... as kubectl does.
func parseSubjects(args []string) ([]subject, error) {
	prefix, isCluster := "", func(arg string) bool { return strings.EqualFold(strings.TrimSpace(arg), theCluster.name) }
	if len(args) > 1 && !strings.Contains(args[0], "/") && !isCluster(args[0]) {
		prefix, args = args[0]+"/", args[1:]
	}
	var subjects []subject
	for _, arg := range args {
		if isCluster(prefix + arg) {
			subjects = append(subjects, theCluster)
			continue
		}
		spelling, name, _ := strings.Cut(prefix+strings.TrimSpace(arg), "/")
		kind, ok := findKind(exposable, spelling)
		if !ok || name == "" {
			return nil, fmt.Errorf("cannot expose %q: it must be %s", prefix+arg, subjectForms)
		}
		if kind != kube.Namespace && len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("%q is not a valid %s name: use up to 253 lower-case letters, digits, '-' and '.'", name, kind.Name)
		}
		subjects = append(subjects, subject{kind: kind, name: name})
	}
	return subjects, nil
}

// listNamespaces returns the subjects of --all-namespaces.
func (e *exposer) listNamespaces(ctx context.Context) (subjects []subject, err error) {
	selector, err := labels.Parse(e.namespaceSelector.typed)
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(groupVersionKind(kube.Namespace))
	if err := e.client.List(ctx, &list, client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, err
	}
	for _, namespace := range list.Items {
		if namespace.DeletionTimestamp == nil {
			subjects = append(subjects, subject{kind: kube.Namespace, name: namespace.Name})
		}
	}
	if len(subjects) == 0 {
		return nil, fmt.Errorf("no namespace matches %s\nTo see their labels: kubectl get namespaces --show-labels", selector)
	}
	return subjects, nil
}

// plan returns a job for each namespace. It writes nothing, so a misspelt name stops the whole command.
func (e *exposer) plan(ctx context.Context, subjects []subject) (all []*job, err error) {
	for _, subject := range subjects {
		namespace, err := e.namespaceOf(subject)
		if err != nil {
			return all, err
		}
		plan, err := e.planFor(ctx, namespace, subject)
		switch {
		case apierrors.IsNotFound(err) && subject.kind == kube.Namespace:
			return all, fmt.Errorf("namespace %s was not found\nTo list them: kubectl get namespaces", namespace)
		case apierrors.IsNotFound(err):
			return all, fmt.Errorf("the %s %s was not found in namespace %s\nTo find it: kubectl get %s -A",
				subject.kind.Name, subject.name, namespace, subject.kind.Lower())
		case err != nil:
			return all, err
		}
		at := slices.IndexFunc(all, func(j *job) bool { return j.namespace == namespace })
		if at < 0 {
			at, all = len(all), append(all, &job{namespace: namespace, outcomes: map[outcome]int{}})
		}
		all[at].whole = all[at].whole || subject.kind == kube.Namespace
		all[at].platform = all[at].platform || subject == theCluster
		all[at].plan.Join(plan)
	}
	return all, nil
}

// namespaceOf returns where a subject's McpResources go, unless the flags do not fit the subject.
func (e *exposer) namespaceOf(subject subject) (namespace string, err error) {
	switch flag := e.kube.overrides.Context.Namespace; {
	case subject.kind != kube.Namespace && e.kinds != nil:
		return "", errors.New("--kinds is only for namespace/NAME")
	case subject.kind != kube.Namespace && e.selector.parsed != nil:
		return "", errors.New("--selector is only for namespace/NAME")
	case subject == theCluster && flag != "" && flag != metav1.NamespaceSystem:
		return "", errors.New("the cluster's McpResources go into kube-system; leave out --namespace")
	case subject == theCluster:
		namespace = metav1.NamespaceSystem
	case subject.kind != kube.Namespace:
		namespace, err = e.kube.namespace()
	case flag != "" && flag != subject.name:
		return "", fmt.Errorf("namespace/%s does not match --namespace %s", subject.name, flag)
	default:
		namespace = subject.name
	}
	return namespace, cmp.Or(err, checkNamespace(namespace))
}

func (e *exposer) planFor(ctx context.Context, namespace string, subject subject) (expose.Plan, error) {
	key := client.ObjectKey{Namespace: namespace, Name: subject.name}
	switch subject.kind {
	case theCluster.kind:
		return subject.plan(namespace, nil, e.without, nil), nil
	case kube.Namespace:
		// Someone who works in one namespace often may not get it.
		if err := e.checkExists(ctx, subject.kind, client.ObjectKey{Name: namespace}); err != nil && !apierrors.IsForbidden(err) {
			return expose.Plan{}, err
		}
		plan := subject.plan(namespace, e.selector.parsed, e.withoutFor(ctx, namespace), nil)
		return plan, e.addCustomKinds(ctx, namespace, plan)
	case kube.ConfigMap, kube.Secret:
		if slices.Contains(e.without, v1alpha1.Part(subject.kind.Resource.Resource)) {
			return expose.Plan{}, fmt.Errorf("%s/%s conflicts with --without %s", subject.kind.Lower(), subject.name, e.without)
		}
		return subject.plan(namespace, nil, nil, nil), e.checkExists(ctx, subject.kind, key)
	}
	var object unstructured.Unstructured
	object.SetGroupVersionKind(groupVersionKind(subject.kind))
	if err := e.client.Get(ctx, key, &object); err != nil {
		return expose.Plan{}, err
	}
	var workload struct {
		Spec struct {
			Template    corev1.PodTemplateSpec   `json:"template"`
			JobTemplate *batchv1.JobTemplateSpec `json:"jobTemplate"`
		} `json:"spec"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &workload)
	if job := workload.Spec.JobTemplate; job != nil {
		workload.Spec.Template = job.Spec.Template
	}
	return subject.plan(namespace, nil, e.withoutFor(ctx, namespace), &workload.Spec.Template.Spec), err
}

// addCustomKinds adds those of --kinds, and the well-known ones that the cluster has and the author may list.
// A client's dry run without --kinds adds none, so that it needs no cluster.
func (e *exposer) addCustomKinds(ctx context.Context, namespace string, plan expose.Plan) error {
	if e.found == nil && (e.dryRun.value != dryRunClient || e.kinds != nil) {
		config, _, err := e.kube.load()
		if err != nil {
			return err
		}
		config.Timeout = cmp.Or(config.Timeout, time.Minute)
		if e.found, err = discover.Find(ctx, config, e.kinds); err != nil {
			return err
		}
	}
	expose.AddKinds(plan.Wanted, e.found.In(ctx, namespace))
	return nil
}

// withoutFor adds Roles and RoleBindings to --without for an author who may not list them, as with the
// role edit. Their McpResources would otherwise be refused for a small part of what they serve.
func (e *exposer) withoutFor(ctx context.Context, namespace string) expose.Without {
	if e.dryRun.value == dryRunClient || slices.Contains(e.without, expose.PartRBAC) {
		return e.without
	}
	for _, kind := range kube.RBAC {
		permission := authorizationv1.ResourceAttributes{Verb: "list", Group: kind.Resource.Group, Resource: kind.Resource.Resource}
		if e.mayNot(ctx, namespace, permission) {
			e.withoutRBAC.Insert(namespace)
			return append(slices.Clip(e.without), expose.PartRBAC)
		}
	}
	return e.without
}

// checkExists catches a misspelt name. A client's dry run does without, so that it needs no cluster.
func (e *exposer) checkExists(ctx context.Context, kind kube.Kind, key client.ObjectKey) error {
	if e.dryRun.value == dryRunClient || e.all {
		return nil
	}
	var object metav1.PartialObjectMetadata
	object.SetGroupVersionKind(groupVersionKind(kind))
	return e.client.Get(ctx, key, &object)
}
