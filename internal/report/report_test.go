package report

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/testing/golden"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// namespace returns the Report of a namespace with count problems.
func namespace(name string, severity Severity, count int, gaps ...Gap) Report {
	r := Report{Subject: Problems, Next: "workload://" + name + "/{kind}/{name}", Coverage: Coverage{
		Namespaces: []string{name}, Checked: map[string]int{"workload": 3, "Service": 1}, Idle: map[string]int{"scaled to zero": 1},
		Gaps: append(gaps, Gap{Reason: NotChecked, What: "logs"}),
	}}
	for i := range count {
		r.Problems = append(r.Problems, Problem{Severity: severity, Object: Object{Namespace: name, Kind: "Pod", Name: fmt.Sprint("p", i)}, Summary: "is down."})
	}
	return r
}

func history(name string, since time.Time, ages ...time.Duration) Report {
	r := Report{Subject: Changes, Coverage: Coverage{Namespaces: []string{name}, Since: since}}
	for _, age := range ages {
		r.Changes = append(r.Changes, Change{Time: noon.Add(-age), Object: Object{Namespace: name, Kind: "Secret", Name: "db"}, Action: Created})
	}
	return r
}

func many(count int, each func(name string, i int) Report) (reports []Report) {
	for i := range count {
		reports = append(reports, each(fmt.Sprintf("n%03d", i), i))
	}
	return reports
}

func TestMergedText(t *testing.T) {
	team := namespace("bank", Notice, 1)
	team.Coverage.Selector = "team=a"
	stale := func(age time.Duration) Gap {
		return Gap{Reason: Stale, What: "Pods", Detail: "the watch is failing", Since: noon.Add(-age)}
	}
	for name, reports := range map[string][]Report{
		"healthy-cluster": many(500, func(name string, _ int) Report { return namespace(name, "", 0) }),
		"stale":           {namespace("a", "", 0, stale(0)), namespace("b", "", 0, stale(time.Minute)), namespace("c", "", 0)},
		"overlapping":     {namespace("bank", Notice, 1), team, namespace("shop", Critical, 1)},
		"selector":        {team, namespace("shop", "", 0)},
		"flood":           {namespace("flood", Critical, 1000), namespace("calm", Notice, 1)},
		"changes": {
			history("a", noon.Add(-time.Hour), 0, time.Minute), history("b", noon.Add(-time.Hour+time.Second), 0), history("new", noon.Add(-time.Minute)),
		},
		"unreadable": many(40, func(name string, _ int) Report {
			return Report{Subject: Problems, Coverage: Coverage{Gaps: []Gap{{Reason: Unreadable, What: "problems://" + name, Place: name, Detail: "it is down"}}}}
		}),
	} {
		before, _ := json.Marshal(reports)
		got, path := Merge(reports...).Fit(fit.Room{Bytes: 450, Lines: 20}).CompactText(), "testdata/"+name+".golden"
		golden.Check(t, path, got)
		if after, _ := json.Marshal(reports); string(after) != string(before) {
			t.Errorf("%s: merging changed the reports, which a cache shares", name)
		}
	}
}

func TestAnAllClearIsTrue(t *testing.T) {
	for reason, clear := range map[GapReason]bool{NotChecked: true, Stale: false, Unreadable: false, Incomplete: false} {
		for _, r := range []Report{namespace("a", "", 0), history("a", noon)} {
			r.Coverage.Gaps = []Gap{{Reason: reason, What: "Pods"}}
			for _, text := range []string{r.Text(), r.Fit(fit.Room{}).Text(), Merge(r, Report{}).Text()} {
				if strings.Contains(text, "No "+string(r.Subject)) != clear || !strings.Contains(text, "Pods") {
					t.Errorf("with a gap that is %s:\n%s", reason, text)
				}
			}
		}
	}
	if text := namespace("a", Notice, 1).Fit(fit.Room{}).Text(); !strings.HasPrefix(text, "Left out to fit: 1 more problem.") {
		t.Errorf("with no room:\n%s", text)
	}
}

func TestAResultFitsAndCountsEveryEntry(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		var results []Result
		total := 1
		for _, cluster := range []string{"a", "b"} {
			merged := Merge(many(1+random.IntN(600), func(name string, i int) Report {
				count := random.IntN(2) * random.IntN(10)
				total += count
				return namespace(name, Critical, count, Gap{Reason: []GapReason{Stale, Unreadable, Incomplete, NotChecked}[i%4], What: name, Detail: strings.Repeat(name, i)})
			})...)
			result := Result{Report: &merged}.Fit()
			result.SetCluster(cluster)
			results = append(results, result)
		}
		calm := Result{Report: new(namespace("z", Notice, 1))}
		calm.SetCluster("calm")
		got := MergeResults(append(results, calm)...).Fit()

		text, counted := got.Text(), len(got.Report.Problems)
		for _, n := range got.Report.Coverage.OmittedIn {
			counted += n
		}
		if len(text) > fit.MaxBytes || fit.CountLines(text) >= fit.MaxLines || !strings.Contains(text, "Notice: [calm/z]") || !strings.Contains(text, "Stale: ") {
			t.Fatalf("got %d bytes:\n%.2000s", len(text), text)
		}
		if counted != total || len(got.Report.Problems)+got.Report.Coverage.Omitted != total {
			t.Fatalf("of %d problems, %d are shown or counted", total, counted)
		}
	}
}
