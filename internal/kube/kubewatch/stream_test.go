package kubewatch_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

// updates are those of a stream of ConfigMaps, in short.
type updates struct {
	t     *testing.T
	lines chan string
}

// stream follows the namespace's ConfigMaps. If blocked is not nil, the reader waits for it after its first list.
func stream(t *testing.T, ns *kindtest.Namespace, blocked <-chan struct{}) updates {
	return streamOf(t, ns.Watches, kubewatch.ConfigMaps.Resource, ns.Name, blocked)
}

func streamOf(t *testing.T, cluster *kubewatch.Cluster, resource schema.GroupVersionResource, namespace string, blocked <-chan struct{}) updates {
	u := updates{t, make(chan string, 1000)}
	cluster.Stream(t.Context(), resource, namespace, func(update kubewatch.Update) {
		line := []string{"began", "put", "deleted", "ended", "failed"}[update.Type]
		switch {
		case update.Object != nil && strings.ToLower(kubewatch.ToUnstructured(update.Object).GetKind())+"s" == resource.Resource && len(update.Object.GetManagedFields()) > 0:
			line += " " + update.Object.GetLabels()["v"]
		case update.Type == kubewatch.ListBegan && !update.Since.IsZero():
			line += " again"
		}
		if u.lines <- line; update.Type == kubewatch.ListEnded && blocked != nil {
			<-blocked
		}
	})
	return u
}

func (u updates) next() string {
	u.t.Helper()
	select {
	case line := <-u.lines:
		return line
	case <-time.After(time.Minute):
		u.t.Fatal("the stream is silent")
		return ""
	}
}

// await passes over everything before a line.
func (u updates) await(line string) {
	u.t.Helper()
	for got := u.next(); got != line; {
		got = u.next()
	}
}

// expect passes over repeats of a failure.
func (u updates) expect(want ...string) {
	u.t.Helper()
	for _, line := range want {
		got := u.next()
		for got != line && got == "failed" {
			got = u.next()
		}
		if got != line {
			u.t.Fatalf("got %q, want %q of %q", got, line, want)
		}
	}
}

func TestAStreamThatJoinsDuringEditsGetsEachLaterVersionOnce(t *testing.T) {
	const edits = 40
	ns := kindtest.NewNamespace(t, configMap("app", "v0"))
	await(t, "watched", "v0 private", note(t, kubewatch.Open(t.Context(), ns.Watches, typedConfigMaps, ns.Name)))
	var streams []updates
	for i := 1; i <= edits; i++ {
		if i%4 == 1 {
			streams = append(streams, stream(t, ns, nil))
		}
		ns.Apply(configMap("app", fmt.Sprint("v", i)))
	}
	for _, u := range streams {
		u.expect("began")
		var listed int
		if _, err := fmt.Sscanf(u.next(), "put v%d", &listed); err != nil {
			t.Fatal(err)
		}
		u.expect("ended")
		for i := listed + 1; i <= edits; i++ {
			u.expect(fmt.Sprint("put v", i))
		}
	}
	ns.Delete(configMap("app", "any"))
	streams[0].expect(fmt.Sprint("deleted v", edits))
}

func TestAStreamReportsFailuresAndListsAgain(t *testing.T) {
	ns := asOperator(t, kindtest.NewNamespace(t, configMap("app", "one"), role("list, watch")))
	u := stream(t, ns, nil)
	u.expect("failed")
	ns.Apply(binding)
	u.expect("began", "put one", "ended")

	ns.Proxy.Refuse()
	u.expect("failed")
	ns.Apply(configMap("app", "two"))
	if err := ns.Proxy.Accept(t.Context()); err != nil {
		t.Fatal(err)
	}
	u.expect("began again", "put two", "ended")
}

func TestAReaderThatFallsBehindDelaysNoViewAndGetsANewList(t *testing.T) {
	const edits = 24
	ns := kindtest.NewNamespace(t, configMap("app", "v0"))
	blocked := make(chan struct{})
	u, s := stream(t, ns, blocked), open(t, ns)
	u.expect("began", "put v0", "ended")
	for i := 1; i <= edits; i++ {
		ns.Apply(configMap("app", fmt.Sprint("v", i)) + "\ndata: {large: " + strings.Repeat("x", 900<<10) + "}")
	}
	await(t, "the view", fmt.Sprint("v", edits), state(t, s, "app"))
	close(blocked)
	u.expect("began again", fmt.Sprint("put v", edits), "ended")
}
