package cli

import (
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/report"
)

func TestTheGatePassesOnlyIfAllWasCheckedAndNothingIsBadEnough(t *testing.T) {
	checked := func(reasons ...report.GapReason) report.Coverage {
		coverage := report.Coverage{Namespaces: []string{"shop"}}
		for _, reason := range reasons {
			coverage.Gaps = append(coverage.Gaps, report.Gap{Reason: reason, What: "Pods"})
		}
		return coverage
	}
	with := func(severity report.Severity) []report.Problem { return []report.Problem{{Severity: severity}} }
	redacted := checked()
	redacted.Gaps = []report.Gap{{Reason: report.Incomplete, What: report.Messages}}
	for name, test := range map[string]struct {
		report.Report
		passes bool
	}{
		"no problems":          {report.Report{Coverage: checked()}, true},
		"a lesser problem":     {report.Report{Problems: with(report.Notice), Coverage: checked()}, true},
		"strictly redacted":    {report.Report{Problems: with(report.Notice), Coverage: redacted}, true},
		"left out on purpose":  {report.Report{Coverage: checked(report.NotChecked)}, true},
		"at the threshold":     {report.Report{Problems: with(report.Warning), Coverage: checked()}, false},
		"above it":             {report.Report{Problems: with(report.Critical), Coverage: checked()}, false},
		"stale":                {report.Report{Coverage: checked(report.Stale)}, false},
		"unreadable":           {report.Report{Coverage: checked(report.Unreadable)}, false},
		"incomplete":           {report.Report{Coverage: checked(report.Incomplete)}, false},
		"a later kind of gap":  {report.Report{Coverage: checked("Unheard")}, false},
		"no namespace":         {report.Report{Coverage: report.Coverage{Platform: true}}, false},
		"problems did not fit": {report.Report{Coverage: report.Coverage{Namespaces: []string{"shop"}, Omitted: 1}}, false},
	} {
		if err := gate(test.Report, report.Warning); (err == nil) != test.passes {
			t.Errorf("%s: the verdict is %v", name, err)
		}
	}
}

func TestOnlyOurOwnColorsReachATerminal(t *testing.T) {
	const text, escaped = "Critical: Pod \x1b[8mweb\n  \x1b]0;title\a\n", `Critical: Pod \u001b[8mweb`
	const evidence = "\n  " + `\u001b]0;title\u0007` + "\n"
	for _, test := range []struct {
		terminal      bool
		noColor, want string
	}{
		{true, "", "\x1b[1;31m" + escaped + "\x1b[0m" + evidence},
		{true, "1", escaped + evidence},
		{false, "", escaped + evidence},
	} {
		t.Setenv("TERM", "xterm")
		t.Setenv("NO_COLOR", test.noColor)
		var got strings.Builder
		err := printReport(&got, text)
		if test.terminal {
			got.Reset()
			err = printReport(escapingWriter{&got}, text)
		}
		if err != nil || got.String() != test.want {
			t.Errorf("%+v: got %q, %v", test, got.String(), err)
		}
	}
}
