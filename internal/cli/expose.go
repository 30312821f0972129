package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/discover"
	"github.com/mcpres/mcpres/internal/resource/expose"
)

// The values of --dry-run.
const (
	dryRunNone   = "none"
	dryRunClient = "client"
	dryRunServer = "server"
)

func newExpose() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expose KIND/NAME... | cluster | --all-namespaces",
		Short: "Write the McpResources that publish a namespace, a workload, a ConfigMap, a Secret or the platform",
		Long: `Write the McpResources that publish a namespace, a workload, a ConfigMap, a Secret or the platform.

A namespace gets its problems and changes, and the views, logs and objects of all its workloads,
also of those made later. A Deployment, StatefulSet, DaemonSet or CronJob gets the view that explains
it, its status, events and logs, and the ConfigMaps and Secrets that its pods use. A ConfigMap is
served key by key. Of a Secret, only the type and the keys are served.

"cluster" is the platform that all namespaces share: nodes, admission webhooks, APIServices and
cluster DNS. Its McpResources go into kube-system, for you to share with every team.

Where namespaces may opt in, exposing a whole one also binds the roles by which the operator reads it.

A second run keeps your edits. It narrows what --selector and --without narrow, and widens only
with --overwrite.`,
		Example: `  mcpres expose namespace/shop
  mcpres expose namespace/shop -l team=payments --without logs,secrets
  mcpres expose --all-namespaces --namespace-selector tier=app
  mcpres expose cluster
  mcpres expose deployment/checkout -n shop
  mcpres expose namespace/shop --dry-run=client -o yaml > mcpresources.yaml`,
	}
	e := &exposer{withoutRBAC: sets.New[string](), kube: addKubeFlags(cmd), output: addOutputFlag(cmd, formatYAML, formatJSON, formatName)}
	e.dryRun = addChoiceFlag(cmd, "dry-run", "", "Write nothing; with server, have the API server check them", dryRunNone, dryRunClient, dryRunServer)
	e.dryRun.value = dryRunNone
	flags := cmd.Flags()
	flags.VarP(&e.selector, "selector", "l", "Serve only the objects of a namespace that match this label selector, such as team=payments")
	flags.Var(&e.without, "without", "Leave out some of "+strings.Join(expose.PartNames(), ", "))
	complete(cmd, "without", cobra.FixedCompletions(expose.PartNames(), cobra.ShellCompDirectiveNoFileComp))
	flags.StringSliceVar(&e.kinds, "kinds", nil, "Serve these custom resources of a namespace besides the well-known ones, each as `RESOURCE.GROUP`")
	flags.BoolVar(&e.overwrite, "overwrite", false, "Widen the McpResources that exist, and add what an earlier release did not write")
	flags.BoolVar(&e.wait, "wait", true, "Wait until the operator has accepted each McpResource, and opt the namespace in if that is required")
	flags.DurationVar(&e.timeout, "timeout", 30*time.Second, "How long to wait for each namespace")
	flags.BoolVarP(&e.all, "all-namespaces", "A", false, "Expose every namespace that exists now")
	flags.Var(&e.namespaceSelector, "namespace-selector", "With --all-namespaces, expose only the namespaces whose labels match")
	flags.StringVar(&e.optInAccount, "opt-in", "", "With --dry-run and -o yaml or json, also print the RoleBinding that opts in to the operator with this ServiceAccount, as `NAMESPACE/NAME`")
	flags.Lookup("opt-in").NoOptDefVal = "mcpres-system/mcpres"
	cmd.PreRunE = e.checkFlags
	cmd.ValidArgsFunction = e.kube.completeObject(exposable, theCluster.name)
	cmd.RunE = e.run
	return cmd
}

type exposer struct {
	kube            *kubeFlags
	output, dryRun  *choice
	selector        selectorFlag
	without         expose.Without
	kinds           []string
	overwrite, wait bool
	timeout         time.Duration

	all               bool
	namespaceSelector selectorFlag
	optInAccount      string

	client client.Client
	// found is set by the first call of addCustomKinds.
	found *discover.Kinds
	// withoutRBAC are the namespaces in which the author may not list Roles and RoleBindings.
	withoutRBAC sets.Set[string]
}

func (e *exposer) checkFlags(cmd *cobra.Command, args []string) error {
	var problem string
	accountNamespace, account, _ := strings.Cut(e.optInAccount, "/")
	switch given := cmd.Flags().Changed; {
	case !e.all && len(args) == 0:
		problem = "expose takes --all-namespaces, or " + subjectForms
	case e.all && (len(args) > 0 || given(clientcmd.FlagNamespace)):
		problem = "--all-namespaces cannot be combined with KIND/NAME or --namespace"
	case !e.all && given("namespace-selector"):
		problem = "--namespace-selector needs --all-namespaces"
	case given("opt-in") && (e.dryRun.value == dryRunNone || e.output.value != formatYAML && e.output.value != formatJSON):
		problem = "--opt-in needs --dry-run, and -o yaml or json; a real run opts in by itself"
	case given("opt-in") && (invalidNamespace(accountNamespace) || invalidNamespace(account)):
		problem = "--opt-in must be NAMESPACE/NAME, such as mcpres-system/mcpres"
	default:
		return nil
	}
	return usageError(cmd, errors.New(problem))
}

func (e *exposer) run(cmd *cobra.Command, args []string) error {
	subjects, err := parseSubjects(args)
	// A client's dry run needs the cluster only to list namespaces, or to see what a workload uses.
	isWorkload := func(s subject) bool { return s.kind.Is(kube.Workload) }
	if err == nil && (e.dryRun.value != dryRunClient || e.all || slices.ContainsFunc(subjects, isWorkload)) {
		e.client, _, err = e.kube.client(time.Minute)
	}
	if err == nil && e.all {
		subjects, err = e.listNamespaces(cmd.Context())
	}
	if err != nil {
		return err
	}
	jobs, err := e.plan(cmd.Context(), subjects)
	if err != nil {
		return err
	}
	if len(jobs) > 1 {
		err = e.exposeAll(cmd, jobs)
	} else if err = e.expose(cmd, jobs[0]); err == nil && e.wait && e.dryRun.value == dryRunNone && e.output.value == "" {
		suggestNext(cmd, jobs[0])
	}
	if at := slices.IndexFunc(jobs, func(j *job) bool { return j.platform }); at >= 0 && err == nil && e.dryRun.value == dryRunNone {
		suggestSharing(cmd, jobs[at])
	}
	return errors.Join(err, e.printManifests(cmd.OutOrStdout(), jobs))
}

// job is the work in one namespace.
type job struct {
	namespace string
	// whole is set if the namespace itself is exposed, and platform if the cluster is. Either may opt it in.
	whole, platform bool
	plan            expose.Plan

	// written are the McpResources that exist afterwards.
	written  []*v1alpha1.McpResource
	outcomes map[outcome]int
	optedIn  bool
}

func (e *exposer) expose(cmd *cobra.Command, j *job) error {
	steps, err := e.steps(cmd.Context(), j.plan)
	if apimeta.IsNoMatchError(err) {
		return errors.New("mcpres is not installed in this cluster: it has no McpResource kind\n" +
			"Install it from a checkout: helm install mcpres charts/mcpres -n mcpres-system --create-namespace")
	}
	if err != nil {
		return err
	}
	err = e.takeAll(cmd, j, steps)
	noteAdditions(cmd, steps)
	if e.withoutRBAC.Has(j.namespace) {
		cmd.PrintErrln("Note: Roles and RoleBindings are left out, because you may not list them.")
	}
	if e.dryRun.value != dryRunNone || len(j.written) == 0 {
		return err
	}
	if e.selector.parsed != nil || len(e.without) > 0 {
		e.warnOfOthers(cmd, j)
	}
	if e.wait {
		err = errors.Join(err, e.await(cmd, j))
	}
	return err
}

func suggestNext(cmd *cobra.Command, j *job) {
	identity := ""
	if j.optedIn {
		identity = " --identity self" // The shared account does not read a namespace that opted in.
	}
	cmd.PrintErrln("See what an assistant is offered: mcpres list -n", j.namespace+identity)
	if j.whole {
		cmd.PrintErrln("See what is wrong: mcpres read problems://" + j.namespace + identity)
	} else if j.platform {
		cmd.PrintErrln("See what is wrong: mcpres read " + j.written[0].Spec.URI + identity)
	}
}

// suggestSharing grants the platform's McpResources by name, because the role mcpres-reader would also
// let a team read any other in kube-system.
func suggestSharing(cmd *cobra.Command, j *job) {
	var names []string
	platform := expose.Cluster(nil)
	for _, resource := range j.written {
		if platform.Has(resource) {
			names = append(names, resource.Name)
		}
	}
	cmd.PrintErrf(`To let every team read these, and nothing else in kube-system:
  kubectl create role mcpres-cluster-reader -n kube-system --verb get --resource mcpresources.mcpres.dev/content --resource-name %s
  kubectl create rolebinding mcpres-cluster-reader -n kube-system --role mcpres-cluster-reader --group system:authenticated
`, strings.Join(names, " --resource-name "))
}

func (e *exposer) printManifests(w io.Writer, jobs []*job) error {
	var objects []client.Object
	for _, j := range jobs {
		if namespace, name, ok := strings.Cut(e.optInAccount, "/"); ok && (j.whole || j.platform) {
			objects = append(objects, optInBinding(j.namespace, name+"-sources", namespace, name))
			objects = append(objects, customKindsGrant(j, optInBinding(j.namespace, name+"-sources", namespace, name))...)
		}
		for _, resource := range j.written {
			objects = append(objects, resource)
		}
	}
	switch format := e.output.value; {
	case format == formatJSON && len(objects) > 0:
		return printData(w, format, struct {
			metav1.TypeMeta
			Items []client.Object `json:"items"`
		}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, objects})
	case format == formatYAML:
		for _, object := range objects {
			// Before the first too, so that the output of two runs can be concatenated.
			fmt.Fprintln(w, "---")
			if err := printData(w, format, object); err != nil {
				return err
			}
		}
	}
	return nil
}
