package changes

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/testing/golden"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func (s *shop) helm(args ...string) error {
	path, err := programs.Helm(s.t.Context())
	if err == nil {
		_, err = programs.Output(exec.CommandContext(s.t.Context(), path, append(args, "--kubeconfig", kindtest.Cluster.Kubeconfig, "--namespace", s.Name)...))
	}
	return err
}

// chart returns the path of testdata/chart, packaged as this version.
func (s *shop) chart(version string) string {
	dir := s.t.TempDir()
	s.must(s.helm("package", "testdata/chart", "--version", version, "--destination", dir))
	return filepath.Join(dir, "shop-"+version+".tgz")
}

// rollOut replaces the pod of the Deployment web.
func (s *shop) rollOut(old *localcluster.Pod) *localcluster.Pod {
	pods, err := kindtest.Cluster.Kubelet.RunDeployment(s.t.Context(), s.Name, "web")
	if s.must(err); old != nil {
		s.must(old.Delete(s.t.Context()))
	}
	return pods[0]
}

// failHook does what the Job controller would for the Job migrate, once it exists.
func (s *shop) failHook() *localcluster.Pod {
	ctx, job := s.t.Context(), &batchv1.Job{}
	sourcetest.Eventually(s.t, func() error {
		return kindtest.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: s.Name, Name: "migrate"}, job)
	})
	pod, err := kindtest.Cluster.Kubelet.RunPod(ctx, &corev1.Pod{Spec: job.Spec.Template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: s.Name, Name: "migrate-x7k2p", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
	}})
	s.must(err)
	pod.Container("main").Log("connecting with marigold-hyacinth", `ERROR: column "total" of relation "orders" already exists`)
	s.must(pod.Container("main").Exit(ctx, 1))
	job.Status = batchv1.JobStatus{StartTime: new(metav1.Now()), Failed: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue, Reason: "BackoffLimitExceeded"},
		{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: "BackoffLimitExceeded"},
	}}
	s.must(kindtest.Cluster.Client.Status().Update(ctx, job))
	return pod
}

func TestABadUpgradeAFailedHookAndARollback(t *testing.T) {
	s := newShop(t, `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: marigold-hyacinth}}`)
	s.must(s.helm("install", "shop", s.chart("1.0.0"), "--set", "note=foxglove"))
	pod := s.rollOut(nil)
	resource, before := s.declare("changes", `{source: {changes: {include: [releases, problems, lastlogs]}}}`), s.declare("before", plain)
	r := s.replica(resource, before)
	r.record(resource)
	r.await(resource, "revision 1 deployed")

	s.must(s.helm("upgrade", "shop", s.chart("1.1.0"), "--set", "pool=0"))
	pod = s.rollOut(pod)
	pod.Container("main").Log("starting", "fatal: the pool size must be positive")
	s.must(pod.Container("main").Wait(t.Context(), "CrashLoopBackOff"))
	r.await(resource, "| fatal: the pool size")
	r.await(resource, "still open")

	upgraded, chart := make(chan error), s.chart("1.2.0")
	go func() { upgraded <- s.helm("upgrade", "shop", chart, "--set", "pool=0,migrate=true") }()
	hook := s.failHook()
	if err := <-upgraded; err == nil {
		t.Fatal("the upgrade did not fail")
	}
	// On a busy machine the fetch could lose its race with the deletion.
	r.await(resource, `| ERROR: column "total"`)
	s.must(hook.Delete(t.Context())) // as the garbage collector would

	s.must(s.helm("rollback", "shop", "1"))
	s.rollOut(pod)
	var story string
	sourcetest.Eventually(t, func() error {
		if story = r.await(resource, "(rollback) deployed"); strings.Contains(story, "still open") {
			return fmt.Errorf("a problem has not ended:\n%s", story)
		}
		return nil
	})
	if t.Logf("%d bytes:\n%s", len(story), story); len(story) > 3<<10 {
		t.Error("the story takes over 3 KiB")
	}
	kindtest.Holds(t, story, "Deployment web", "Problem began, ended")
	// The problems are in the words of the checks, and the Job's may be too short to be seen.
	story = regexp.MustCompile(`(?m)^\S+ Problem began.*\n(?:  .*\n)*|^Checked .*\n|^\d{4}-\S+ |-[a-z0-9]{10}-[a-z0-9]{5}\b`).ReplaceAllString(story, "")
	golden.Check(t, "testdata/helm.golden", inFixedOrder(story))
	kindtest.Lacks(t, s.storedText(), "marigold", "foxglove")
	kindtest.Lacks(t, r.await(before, "POOL_SIZE"), "Helm", "revision", "hook)", "Problem", "ERROR", "fatal", "ServiceAccount", "helm.sh/chart")

	s.must(s.helm("uninstall", "shop"))
	r.await(resource, "Helm release shop: revision 4 uninstalled")
}

// inFixedOrder sorts the entries that follow each revision, since those of different kinds may arrive in any order.
func inFixedOrder(story string) string {
	entries := regexp.MustCompile(`.+\n(?:  .*\n)*`).FindAllString(story, -1)
	for start, end := 0, 0; end <= len(entries); end++ {
		if end == len(entries) || strings.HasPrefix(entries[end], "Helm release") {
			slices.Sort(entries[start:end])
			start = end + 1
		}
	}
	return strings.Join(entries, "")
}
