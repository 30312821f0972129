package logdigest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/report"
)

// outage is the log of a web server whose calls to cart fail from a reload on, if it is the broken one.
func outage(name string, broken bool) Summary {
	rng := rand.New(rand.NewPCG(5, uint64(len(name))))
	return summary(name, lines(6000, func(i int) string {
		switch late := i > 4000 && broken; {
		case i == 3980 && broken, i == 100:
			return fmt.Sprintf(`level=info msg="configuration reloaded" revision=%d`, i/1000)
		case i%100 == 50:
			return `level=error msg="could not export spans" err="queue is full"`
		case i%100 == 51 && i < 1500:
			return `level=warn msg="cache is cold"`
		case i%3 == 0 && late:
			return `level=error msg="request failed" method=GET path=/cart status=502 err="dial tcp: lookup cart-v2: no such host"`
		case i%3 == 1:
			return fmt.Sprintf(`level=info msg=called upstream=pricing duration=%dms`, map[bool]int{false: 15, true: 850}[late]+rng.IntN(10))
		}
		return fmt.Sprintf(`level=info msg=served method=GET path=/products/%d status=200 duration=%dms`, rng.IntN(99), 1+rng.IntN(40))
	}))
}

func failedRun(name, text string) Summary {
	return scan(Log{Name: name, Ending: "which was killed"}, text, "")
}

func TestDigests(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	trace := func(i int) string {
		return fmt.Sprintf(`{"level":"error","msg":"cannot %s","stack":"a.StoreError: closed\n\tat a.Store.get(Store.java:7)%s"}`,
			[]string{"add", "list", "empty", "merge", "price", "save", "load"}[i], strings.Repeat(`\n\tat a.Layer.call(Layer.java:1)`, 30+i))
	}
	for name, c := range map[string]struct {
		limit int
		logs  []Summary
	}{
		"outage":          {3000, []Summary{outage("web-0/app", true)}},
		"one-bad-replica": {3000, []Summary{outage("web-0/app", false), outage("web-10/app", true), outage("web-200/app", false)}},
		"variants": {1500, []Summary{summary("a", lines(7, trace)+
			repeat(`{"level":"error","msg":"request error","error":"dial tcp: lookup catalog on 10.0.0.%d:53: no such host"}`, 124))}},
		"codes": {1500, []Summary{summary("a", repeat("ERROR payment %d was declined: code 4021", 300)+"ERROR payment 7 was declined: code 5003\n"+
			repeat("ERROR query %d: ORA-00942", 50)+"ERROR query 3: ORA-01017\n"+repeat("INFO GET /items/%d 200", 300)+"INFO GET /items/7 500\n")}},
		"own-keys": {1500, []Summary{summary("a", repeat(`{"level":"error","msg":"call failed","try":%d,"detail":"connection refused"}`, 40)+
			`{"level":"error","msg":"call failed","try":1,"detail":"certificate is invalid"}`)}},
		"weekdays": {1500, []Summary{summary("a", lines(7, func(i int) string {
			return "connection from 10.0.0.1 at " + start.AddDate(0, i, i).Format(time.UnixDate)
		}))}},
		"names":         {1500, []Summary{summary("a", "INFO feature flags reloaded\n"+noise(rng, 20000, false)+"ERROR no database named orders was found\n")}},
		"names-in-json": {1500, []Summary{summary("a", `{"level":"info","msg":"feature flags reloaded"}`+"\n"+noise(rng, 5000, true))}},
		"failed-runs":   {1000, []Summary{failedRun("a", "starting\n"+repeat("loading shard %d", 3)), failedRun("b", "starting\nloading shard 9\n")}},
		"postgresql": {1000, []Summary{summary("a", "2026-01-02 10:00:00.000 UTC [7] ERROR:  deadlock detected\n"+
			"2026-01-02 10:00:00.000 UTC [7] DETAIL:  Process 7 waits for ShareLock\n2026-01-02 10:00:00.000 UTC [7] STATEMENT:  UPDATE stock\n")}},
	} {
		checkGolden(t, name, digestOf(c.limit, c.logs...))
	}
}

func TestADigestIsData(t *testing.T) {
	log := outage("web-0/app", true)
	d := Digest([]Summary{log}, end)
	if again := Digest([]Summary{log}, end); !reflect.DeepEqual(d, again) {
		t.Error("a digest changed its Summary")
	}
	g, total := d.Groups[0], 0
	for i, n := range g.Counts {
		if total += n; n > 0 && d.Start.Add(time.Duration((i+1)*d.StepSeconds)*time.Second).Before(g.First) {
			t.Errorf("step %d has records before the first", i)
		}
	}
	if g.Status != 502 || g.Trend != report.TrendNew || total != g.Count || d.Logs[0].ServerErrors != g.Count || len(g.Before) != 1 {
		t.Errorf("got %+v", g)
	}
	encoded, err := json.Marshal(d)
	var decoded report.LogDigest
	if err != nil || json.Unmarshal(encoded, &decoded) != nil || decoded.Text() != d.Text() {
		t.Errorf("JSON does not carry the digest: %v", err)
	}
}

// More kinds of error than a Scanner holds must hide neither the commonest nor another log, and what is
// left out must be counted exactly.
func TestWhatIsLeftOutIsCounted(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	distinct := func() string {
		return lines(2*maxGroups, func(int) string { return "ERROR " + name(rng) + " " + name(rng) + " " + name(rng) })
	}
	noisy := summary("noisy", distinct()+repeat("ERROR pool exhausted after %d", 50)+distinct())
	got := digestOf(800, noisy, summary("quiet", "INFO waiting for a leader\n"))
	left := 4*maxGroups - (strings.Count(got, "ERROR") - 1)
	for _, want := range []string{"waiting for a leader", "x50", fmt.Sprintf("left out %d records to fit, including %[1]d errors", left)} {
		if !strings.Contains(got, want) || len(noisy.table.groups) > keptGroups {
			t.Errorf("want %q from %d groups in:\n%s", want, len(noisy.table.groups), got)
		}
	}
}

func TestTrends(t *testing.T) {
	every := func(step, from, to int) (seconds []int) {
		for ; from < to; from += step {
			seconds = append(seconds, from)
		}
		return seconds
	}
	for name, c := range map[string]struct {
		seconds []int
		want    report.LogTrend
	}{
		"all along":           {every(5, 2, 600), report.TrendSteady},
		"seldom":              {every(170, 100, 600), report.TrendSteady},
		"in bursts":           {append(append(every(1, 90, 130), every(1, 290, 330)...), every(1, 490, 530)...), report.TrendSteady},
		"twice":               {[]int{500, 590}, ""},
		"from the middle":     {every(2, 300, 600), report.TrendNew},
		"just now":            {every(1, 595, 600), report.TrendNew},
		"at the start":        {every(1, 0, 60), report.TrendStopped},
		"for a while":         {every(1, 200, 300), report.TrendStopped},
		"seldom, then always": {append(every(60, 40, 450), every(1, 450, 600)...), report.TrendRising},
	} {
		var s series
		for _, second := range c.seconds {
			s.add(start.Add(time.Duration(second)*time.Second), duration{})
		}
		if got, _ := s.trend(start, end, newAxis(start, end)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEarlierSlowTimeHidesNoShift(t *testing.T) {
	for _, slowUntil := range []int{20, 55, 120} {
		var s series
		for i := range slowUntil + 90 {
			millis := 1000.0
			if i >= slowUntil && i < slowUntil+25 {
				millis = 50
			}
			s.add(start.Add(time.Duration(i)*time.Second), newDuration(millis+float64(i%7), 1))
		}
		if d := s.durations(); d.Shifted.Sub(start) != time.Duration(slowUntil+25)*time.Second || d.Before > 60 || d.After < 1000 {
			t.Errorf("slow for the first %d s: %+v", slowUntil, d)
		}
	}
}

func TestAnIDWithoutDigitsSplitsNoGroup(t *testing.T) {
	for _, format := range []string{`level=error msg=failed request_id=%s`, `{"level":50,"req":{"id":%q},"msg":"failed"}`, `ERROR [traceId: %s] failed`} {
		text := fmt.Sprintf(format+"\n"+format+"\n"+format, "7dnhym4gdpasly32", "vjkhjwqxpecconen", "vmedycsqqyqnujcz")
		if groups := Digest([]Summary{summary("a", text)}, end).Groups; len(groups) != 1 {
			t.Errorf("%s gave %d groups", format, len(groups))
		}
	}
}

func TestChanceShiftsNoDurations(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	shifts := 0
	for range 200 {
		var s series
		for i := range 10 + rng.IntN(500) {
			s.add(start.Add(time.Duration(i)*time.Second), newDuration(50*rng.ExpFloat64(), 1))
		}
		if !s.durations().Shifted.IsZero() {
			shifts++
		}
	}
	if shifts > 1 {
		t.Errorf("%d of 200 steady series have shifted", shifts)
	}
}

func TestSearches(t *testing.T) {
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	var out string
	for _, c := range []struct {
		name, needle string
		context      int
		texts        []string
	}{
		{"nothing", "two", 0, []string{"one\n"}},
		{"no log", "two", 0, nil},
		{"context", "two", 1, []string{"one\ntwo\nthree\nfour\nfive\ntwo again\n"}},
		{"deep in a trace", "Filter.java:47", 0, []string{traces["Java"].text}},
		{"in a long line", "needle", 0, []string{strings.Repeat("a", 5000) + " needle " + strings.Repeat("b", 5000)}},
		{"in JSON", "Pool.take", 0, []string{traces["JSON"].text}},
		{"in a key", `"user"`, 0, []string{`{"msg":"signed in","user":"ann"}`}},
		{"a request through two logs", id, 0, []string{"msg=received trace=" + id + "\n\n\nmsg=answered trace=" + id, "\n" + `{"msg":"priced","trace":"` + id + `"}`}},
		{"nearly the same", "order", 0, []string{"order rejected\n" + repeat("order %d shipped", 35)}},
		{"too many, with context", "shipped", 1, []string{repeat("order %d packed\nlabel printed\norder shipped\nmail sent", 500)}},
	} {
		var logs []Summary
		for i, text := range c.texts {
			logs = append(logs, scan(Log{Name: fmt.Sprint("log-", i), Search: true, Context: c.context}, text, c.needle))
		}
		out += "== " + c.name + "\n" + Search(logs, start).Fit(2000).Text()
	}
	checkGolden(t, "searches", out)
}

func BenchmarkScanner(b *testing.B) {
	for name, asJSON := range map[string]bool{"plain": false, "JSON": true} {
		text := noise(rand.New(rand.NewPCG(4, 4)), 50000, asJSON)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				digestOf(6<<10, summary("a", text))
			}
		})
	}
}
