package mcpserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mark3labs/mcp-go/mcp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
)

// listedFleet is a replica with as many fixed URIs as templates, which alternate and have one instance each.
type listedFleet struct {
	*replica

	// uris and templates are in the order of lists.
	uris, templates []string
}

func startFleet(t testing.TB, size int) listedFleet {
	f := listedFleet{replica: startReplica(t, func(_ *replica, _ *Options, limits *access.Limits) { limits.Rate = 0 })}
	for i := range 2 * size {
		namespace, name := fmt.Sprint("team-", i*3/(2*size)), fmt.Sprintf("app-%05d", i)
		spec := v1alpha1.McpResourceSpec{
			URI: "text://" + namespace + "/" + name, Description: `The "settings" of ` + name, Source: v1alpha1.Source{Inline: &v1alpha1.InlineSource{}},
		}
		if f.uris = append(f.uris, spec.URI); i%2 == 1 {
			f.uris[i] += "/one"
			spec.URI, spec.Parameters = spec.URI+"/{page}", []v1alpha1.Parameter{{Name: "page", Enum: []string{"one"}}}
			f.templates = append(f.templates, spec.URI)
		}
		f.sources.Store(spec.URI, &memorySource{})
		f.registry.Apply(&v1alpha1.McpResource{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec})
	}
	eventually(t, "every template is listed", func() bool { return f.registry.Reasons()[v1alpha1.ReasonServing] == 2*size })
	return f
}

// firstPage returns a function that asks for the first page of a list, and discards it.
func (f listedFleet) firstPage(method string) func() {
	header, body := request(modern, method, nil)
	post, w := newRequest(f.t.Context(), http.MethodPost, f.url, header, body), discardingWriter{http.Header{}}
	return func() {
		post.Body, _ = post.GetBody()
		f.handler.ServeHTTP(w, post)
	}
}

func TestPagesHoldEachURIOnceAndInOrder(t *testing.T) {
	// The concrete URIs fill their last page exactly, and the templates do not.
	f := startFleet(t, pageSize*3/2)
	for _, era := range []string{modern, legacy} {
		for method, want := range map[string][]string{"resources/list": f.uris, "resources/templates/list": f.templates} {
			var got []string
			for params := (object{}); params != nil; {
				var reply struct {
					Result struct {
						Resources         []mcp.Resource
						ResourceTemplates []struct{ URITemplate string }
						NextCursor        string
					}
				}
				check(t, json.Unmarshal([]byte(f.post(request(era, method, params)).text()), &reply))
				page, before := reply.Result, len(got)
				for _, resource := range page.Resources {
					got = append(got, resource.URI)
				}
				for _, template := range page.ResourceTemplates {
					got = append(got, template.URITemplate)
				}
				if size := len(got) - before; size == 0 || size != min(pageSize, len(want)-before) {
					t.Fatalf("%s: a page of %d after %d", method, size, before)
				}
				if params = nil; page.NextCursor != "" {
					params = object{"cursor": page.NextCursor}
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s %s: %.2000s", era, method, diff)
			}
		}
	}
}

func TestAPageOfTemplatesAllocatesNothingForEach(t *testing.T) {
	if allocations := testing.AllocsPerRun(20, startFleet(t, pageSize).firstPage("resources/templates/list")); allocations > pageSize/5 {
		t.Errorf("a page takes %v allocations", allocations)
	}
}

func BenchmarkList(b *testing.B) {
	for _, size := range []int{pageSize, 10 * pageSize} {
		f := startFleet(b, size)
		for _, method := range []string{"resources/list", "resources/templates/list"} {
			b.Run(fmt.Sprint(method, "/", size), func(b *testing.B) {
				page := f.firstPage(method)
				b.ReportAllocs()
				for b.Loop() {
					page()
				}
			})
		}
	}
}
