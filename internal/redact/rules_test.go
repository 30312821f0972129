package redact

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func examplesOf[Row any](table []Row) (examples []string) {
	for _, row := range table {
		examples = append(examples, reflect.ValueOf(row).FieldByName("example").String())
	}
	return examples
}

func TestEveryRowDoesWhatItsExampleShows(t *testing.T) {
	examples := slices.Concat(examplesOf(rules), examplesOf(endings), examplesOf(forms), examplesOf(wrappers),
		examplesOf(records), examplesOf(addresses), examplesOf(exceptions))
	for _, row := range standIns {
		examples = append(examples, "password: "+row.example, "run --token="+row.example+" now")
	}
	r := mustNew(t, true)
	for _, example := range examples {
		if example == "" {
			t.Error("a row has no example")
		}
		checkMarked(t, r, example, strings.ReplaceAll(example+"\n", "\n", "\r\n"))
	}
}

func TestEveryEndingHasATrigger(t *testing.T) {
	r := mustNew(t, true)
	for _, row := range endings {
		for word := range strings.FieldsSeq(row.words) {
			if name := "x_" + word; classify(name) != row.kind || r.Matches(name+"="+filler) != (row.kind != harmless) {
				t.Errorf("%q is not found as its row says; does nameTriggers have a part of it?", word)
			}
		}
	}
}

func TestRulesFitTheirIndex(t *testing.T) {
	if len(rules) > maxRules || len(buckets) > 255 {
		t.Errorf("%d rules and %d buckets", len(rules), len(buckets))
	}
}

func TestRuleIDsAreUniqueAndDocumented(t *testing.T) {
	docs, err := os.ReadFile("../../docs/redaction.md")
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, r := range rules {
		if seen[r.id] || !strings.Contains(string(docs), "`"+r.id+"`") || r.id == "" {
			t.Errorf("the rule ID %q is empty, used twice or missing from docs/redaction.md", r.id)
		}
		seen[r.id] = true
	}
}
