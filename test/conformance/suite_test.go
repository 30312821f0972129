//go:build conformance

package conformance_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// check is one verdict of a scenario.
type check struct{ ID, Status, ErrorMessage string }

// exception names what cannot apply to mcpres: scenarios, or single checks as SCENARIO:CHECK.
type exception struct {
	Reason  string
	LeftOut []string
}

// TestSuite runs all that each revision requires. Whatever is not left out must pass without a
// warning, and whatever is left out must still fail, so that the list cannot go stale.
func TestSuite(t *testing.T) {
	// The suite sends no token.
	operator := serve(t, "--auth=none")
	unused := leftOut(t)
	for _, revision := range []string{harness.Modern, harness.Legacy} {
		t.Run(revision, func(t *testing.T) {
			reasons, results := leftOut(t), runSuite(t, operator.URL, revision)
			applicable := 0
			for _, scenario := range slices.Sorted(maps.Keys(results)) {
				failed := slices.DeleteFunc(slices.Clone(results[scenario]), func(c check) bool { return c.Status != "FAILURE" && c.Status != "WARNING" })
				ran := slices.ContainsFunc(results[scenario], func(c check) bool { return c.Status == "SUCCESS" })
				if reason := reasons[scenario]; reason != "" {
					if len(failed) > 0 || !ran {
						delete(unused, scenario)
					}
					t.Logf("left out  %s: %s", scenario, reason)
					continue
				}
				for _, c := range failed {
					if name := scenario + ":" + c.ID; reasons[name] != "" {
						delete(unused, name)
						t.Logf("left out  %s: %s", name, reasons[name])
					} else {
						t.Errorf("%s  %s: %s", c.Status, name, c.ErrorMessage)
					}
				}
				if !ran {
					t.Errorf("no check of %s succeeded: %v", scenario, results[scenario])
					continue
				}
				applicable++
				t.Logf("ran       %s", scenario)
			}
			t.Logf("%d of %d scenarios apply", applicable, len(results))
		})
	}
	for name := range unused {
		t.Errorf("%s is left out, but passes or no longer exists", name)
	}
}

func leftOut(t *testing.T) map[string]string {
	var exceptions []exception
	readYAML(t, "testdata/left-out.yaml", &exceptions)
	reasons := map[string]string{}
	for _, exception := range exceptions {
		for _, name := range exception.LeftOut {
			reasons[name] = exception.Reason
		}
	}
	return reasons
}

func readYAML(t *testing.T, path string, into any) {
	text, err := os.ReadFile(path)
	harness.Check(t, err)
	harness.Check(t, yaml.Unmarshal(text, into))
}

// resultDirectory is how the suite names a scenario's results.
var resultDirectory = regexp.MustCompile(`^server-(.+)-\d{4}-\d\d-\d\dT`)

// runSuite returns the checks of each scenario.
func runSuite(t *testing.T, url, revision string) map[string][]check {
	dir := t.TempDir()
	// It exits with 1 because of what is left out, so the files decide.
	log, exit := node(t, "conformance", "server", "--url", url, "--requirements", revision, "--output-dir", dir).CombinedOutput()
	files, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	harness.Check(t, err)
	results := map[string][]check{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		harness.Check(t, err)
		var checks []check
		harness.Check(t, json.Unmarshal(text, &checks))
		results[resultDirectory.FindStringSubmatch(filepath.Base(filepath.Dir(file)))[1]] = checks
	}

	var required struct{ Server []string }
	readYAML(t, "../clients/node_modules/@modelcontextprotocol/conformance/requirements/"+revision+".yaml", &required)
	if len(required.Server) == 0 {
		t.Fatalf("the suite requires nothing for %s", revision)
	}
	for _, scenario := range required.Server {
		if _, ok := results[scenario]; !ok {
			t.Fatalf("the suite has no result for %s (%v):\n%s", scenario, exit, log)
		}
	}
	return results
}
