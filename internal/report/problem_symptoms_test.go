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
