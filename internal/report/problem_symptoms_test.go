package report

import "testing"

func TestMergeSymptoms(t *testing.T) {
	ofLogs := func(namespace, selector string, problems ...Problem) Report {
		return Report{Subject: Problems, Problems: problems, Coverage: Coverage{
			Namespaces: []string{namespace}, Selector: selector, Checked: map[string]int{"workload": 3, "container log": 4},
		}}
	}
	symptom := func(name string, severity Severity) Problem {
		return Problem{Severity: severity, Object: Object{Namespace: "shop", Kind: "Pod", Name: name}, Summary: "logs errors", Evidence: []Evidence{{Text: "x9"}}}
	}
	problems := []Report{namespace("bank", Warning, 0), namespace("mail", Warning, 0), namespace("shop", Warning, 2)}
	symptoms := []Report{ofLogs("bank", "team=a"), ofLogs("shop", "", symptom("p1", Critical), symptom("web", Warning), symptom("p0", Notice))}
	const want = `Critical: [shop] Pod p1 logs errors
  x9
  it is down.
Warning: [shop] Pod p0 is down.
  it logs errors
    x9
Warning: [shop] Pod web logs errors
  x9
Checked 9 workloads (3 scaled to zero), 3 Services, 8 container logs in 3 namespaces (bank, mail, shop).
Not checked: logs in bank, mail.
`
	// Merged twice, since it must not change its arguments.
	for range 2 {
		if got := MergeSymptoms(problems, symptoms).Text(); got != want {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestWhatAnotherReportCoversCountsAsChecked(t *testing.T) {
	noSecrets := Gap{Reason: NotChecked, What: "Secrets"}
	shop := namespace("shop", Warning, 0, noSecrets, nodesNotChecked)
	platform := func(gaps ...Gap) Report { return Report{Coverage: Coverage{Platform: true, Gaps: gaps}} }
	selected := namespace("shop", Warning, 0)
	selected.Coverage.Selector = "team=a"
	for name, c := range map[string]struct {
		other Report
		want  string
	}{
		"the platform":               {platform(), "Not checked: Secrets, logs.\n"},
		"the platform without nodes": {platform(Gap{Reason: Unreadable, What: "Nodes"}), "Not checked: Secrets, Nodes, logs.\n"},
		"a read that failed":         {Report{}, "Not checked: Secrets, Nodes, logs.\n"},
		"the same namespace":         {namespace("shop", Warning, 0, nodesNotChecked), "Not checked: Nodes, logs.\n"},
		"a part of the namespace":    {selected, "Not checked: logs, Secrets, Nodes.\n"},
		"another namespace":          {namespace("bank", Warning, 0), "Not checked: logs; Secrets, Nodes in shop.\n"},
	} {
		if got := gapLines(MergeSymptoms([]Report{c.other, shop}, nil).Coverage.Gaps, NotChecked); got != c.want {
			t.Errorf("beside %s: got %q, want %q", name, got, c.want)
		}
	}
}
