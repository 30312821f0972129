package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/internal/testing/golden"
)

// checkAnswers runs the cases of a file, and returns its text with the answers that they gave. A case is:
//
//	=== its title
//	# now: 2026-01-02T13:00:00Z (this and "# selector: team=a" are optional)
//	manifests, with --- between them
//	--> problems
//	the answer
//	--> view Deployment web
//	the answer
func checkAnswers(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for _, text := range strings.Split("\n"+strings.ReplaceAll(string(data), "\r\n", "\n"), "\n=== ")[1:] {
		blocks := strings.Split(text, "\n--> ")
		title, manifests, _ := strings.Cut(blocks[0], "\n")
		n := newNamespace(t, manifests)
		n.configure(manifests)
		fmt.Fprintf(&all, "=== %s\n", blocks[0])
		for _, block := range blocks[1:] {
			question, want, _ := strings.Cut(block, "\n")
			got := n.answer(question)
			if fmt.Fprintf(&all, "--> %s\n%s", question, got); !*golden.Update && strings.TrimSpace(got) != strings.TrimSpace(want) {
				t.Errorf("%s, %q, %s:\ngot\n%s\nwant\n%s\nIf the change is meant, run: go test ./internal/diagnose -update", path, title, question, got, want)
			}
		}
		all.WriteString("\n")
	}
	text := strings.TrimSuffix(all.String(), "\n")
	if *golden.Update {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return text
}

func (n *namespace) configure(manifests string) {
	for line := range strings.SplitSeq(manifests, "\n") {
		var err error
		switch name, value, _ := strings.Cut(line, ": "); name {
		case "# now":
			n.now, err = time.Parse(time.RFC3339, value)
		case "# selector":
			n.scope.Selector, err = labels.Parse(value)
		}
		n.must(err)
	}
}

func (n *namespace) answer(question string) string {
	if workload, isView := strings.CutPrefix(question, "view "); isView {
		return n.view(workload)
	}
	r, _ := n.findings().Report(n.redactors(), 16<<10, viewURI)
	var out strings.Builder
	for _, problem := range r.Problems {
		fmt.Fprintf(&out, "(%s%s)\n%s", problem.Code, when("since", problem.Since), problem.Text(""))
	}
	for _, idle := range slices.Sorted(maps.Keys(r.Coverage.Idle)) {
		fmt.Fprintf(&out, "(%d %s)\n", r.Coverage.Idle[idle], idle)
	}
	return cmp.Or(out.String(), "(none)\n")
}

func TestChecks(t *testing.T) {
	for _, c := range checks {
		t.Run(string(c.code), func(t *testing.T) {
			if text := checkAnswers(t, "testdata/checks/"+string(c.code)+".txt"); !strings.Contains(text, "\n("+string(c.code)) {
				t.Error("no case has a problem with this code")
			}
		})
	}
}

func TestEveryCodeIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/sources/problems.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "\n## Codes\n")
	table, _, _ = strings.Cut(table, "\n## ")
	var documented, codes []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` ").FindAllStringSubmatch(table, -1) {
		documented = append(documented, row[1])
	}
	for _, c := range checks {
		codes = append(codes, string(c.code))
	}
	if !slices.Equal(documented, codes) {
		t.Errorf("docs/sources/problems.md has\n%v, and the table\n%v", documented, codes)
	}
}

func TestViews(t *testing.T) { checkAnswers(t, "testdata/views.txt") }

// The incidents were seeded on a real node, and recorded by hack/incidents.
func TestRecordedIncidents(t *testing.T) {
	paths, _ := filepath.Glob("testdata/incidents/*.txt")
	var sizes []int
	for _, path := range paths {
		_, answers, _ := strings.Cut(checkAnswers(t, path), "\n--> ")
		// -update must not be able to accept these.
		expect(t, answers, "!tangerine-Harbor", "!walnut.Compass", "!maple-Lantern", "!kube-api-access", "!dnsPolicy")
		sizes = append(sizes, len(answers))
	}
	// The logs add at most LogBytes.
	if slices.Sort(sizes); sizes[len(sizes)/2]+LogBytes(8<<10) >= 5<<10 {
		t.Errorf("the two answers take %v bytes", sizes)
	}
}
