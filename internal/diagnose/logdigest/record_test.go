package logdigest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpres/mcpres/internal/report"
)

var traces = map[string]struct {
	text  string
	shows []string
}{
	"Go": {"panic: runtime error: index out of range [3] with length 3\n[signal SIGSEGV: segmentation violation]\n\ngoroutine 7 [running]:\n" +
		"main.(*Cart).total(0xc000010000, {0x1, 0x2})\n\t/src/cart.go:88 +0x1d\ncreated by main.serve in goroutine 1\n\t/src/main.go:20 +0x2a\n" +
		repeat("\ngoroutine %d [select]:\nmain.wait()\n\t/src/wait.go:5 +0x1", 200),
		[]string{"index out of range", "cart.go:88"}},
	"Go's net/http": {"2026/01/02 10:00:00 http: panic serving 10.0.0.1:4000: assignment to entry in nil map\ngoroutine 9 [running]:\n" +
		"net/http.(*conn).serve.func1()\n\t/usr/local/go/src/net/http/server.go:1947 +0xbe\npanic({0x6a, 0x7b})\n\t/usr/local/go/src/runtime/panic.go:785 +0x132\n" +
		"main.add(...)\n\t/src/cart.go:31\n" + repeat("net/http.next%d()\n\t/usr/local/go/src/net/http/server.go:2220 +0x29", 20),
		[]string{"nil map", "cart.go:31"}},
	"Java": {"2026-01-02 10:00:00 ERROR request failed\norg.example.CheckoutException: cannot price the cart\n" +
		repeat("\tat org.springframework.web.Filter.next(Filter.java:%d)", 60) +
		"Caused by: java.lang.NullPointerException: rate is null\n\tat shop.Pricing.convert(Pricing.java:214)\n\t... 60 more\n",
		[]string{"cannot price the cart", "NullPointerException", "Pricing.java:214"}},
	"Python": {"Traceback (most recent call last):\n" + repeat("  File \"/app/layer.py\", line %d, in call\n    return inner()", 40) +
		"KeyError: 'eur'\n\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n" +
		"  File \"/app/rates.py\", line 17, in rate\n    raise Missing(name)\nrates.Missing: no rate for eur\n",
		[]string{"KeyError: 'eur'", `rates.py", line 17`, "no rate for eur"}},
	"Node": {"TypeError: Cannot read properties of undefined (reading 'sku')\n    at total (/app/cart.js:41:17)\n" +
		repeat("    at next (/app/node_modules/express/lib/router.js:%d:13)", 9) + "    at process.tick (node:internal/process/task_queues:95:5) {\n  code: 'E_SKU'\n}\n",
		[]string{"reading 'sku'", "cart.js:41"}},
	"Ruby": {"/app/cart.rb:12:in `total': undefined method `price' for nil (NoMethodError)\n\tfrom /app/shop.rb:7:in `checkout'\n",
		[]string{"undefined method", "shop.rb:7"}},
	"Rust": {"thread 'main' panicked at src/cart.rs:9:5:\ncalled `Option::unwrap()` on a `None` value\nstack backtrace:\n   0: shop::total\n             at ./src/cart.rs:9:5\n",
		[]string{"cart.rs:9", "`None` value"}},
	".NET": {"Unhandled exception. System.InvalidOperationException: Sequence is empty\n   at Shop.Cart.Total() in /src/Cart.cs:line 23\n",
		[]string{"Sequence is empty", "Cart.cs:line 23"}},
	".NET's console": {"fail: Shop.Cart[0]\n      An unhandled exception has occurred.\n      System.TimeoutException: The pool is empty\n         at Shop.Pool.Take() in /src/Pool.cs:line 9\n",
		[]string{"The pool is empty", "Pool.cs:line 9"}},
	"JSON": {`{"context":"` + strings.Repeat("x", 900) + `","level":"error","msg":"request failed","stack_trace":"java.lang.IllegalStateException: pool is closed` +
		`\n\tat shop.Pool.take(Pool.java:52)` + strings.Repeat(`\n\tat java.base/java.lang.Thread.run(Thread.java:1583)`, 50) + "\"}\n",
		[]string{"request failed", "pool is closed", "Pool.java:52"}},
}

func TestOneStackTraceShowsAmongThousandsOfLines(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	plain, json := noise(rng, 3000, false), noise(rng, 3000, true)
	var alone string
	for _, language := range slices.Sorted(maps.Keys(traces)) {
		trace, around := traces[language], plain
		s := summary("a", trace.text)
		if alone += "== " + language + "\n" + digestOf(1500, s); s.log.Records != 1 || s.log.Errors != 1 {
			t.Errorf("%s: the trace is %d records, with %d errors", language, s.log.Records, s.log.Errors)
		}
		if language == "JSON" {
			around = json
		}
		got := digestOf(1200, summary("a", around+trace.text+around))
		for _, want := range append(trace.shows, "no coupon named") {
			if !strings.Contains(got, want) || len(got) > 1200 {
				t.Errorf("%s: want %q in these %d bytes:\n%s", language, want, len(got), got)
			}
		}
	}
	checkGolden(t, "traces", alone)
}

func TestATraceSurvivesOtherLinesWithinIt(t *testing.T) {
	d := Digest([]Summary{summary("a", "java.io.IOException: closed\n\tat a.B.c(B.java:1)\nINFO served\n\tat a.B.d(B.java:2)\n INFO padded\nINFO served\n")}, end)
	if d.Logs[0].Records != 4 || len(d.Groups[0].Example.Lines) != 3 {
		t.Errorf("got:\n%s", d.Text())
	}
}

func TestAnEndlessTraceKeepsItsRootCause(t *testing.T) {
	frames := repeat("\tat a.B.c(B.java:%d)", 5*maxTraceLines)
	example := Digest([]Summary{summary("a", "java.io.IOException: closed\n"+frames+"Caused by: a.DiskError: full\n"+frames)}, end).Groups[0].Example
	total := 0
	for _, line := range example.Lines {
		total += 1 + line.Skipped
	}
	if got := example.Message(200); got != "java.io.IOException: closed | Caused by: a.DiskError: full" || total != 2+10*maxTraceLines {
		t.Errorf("got %q, and accounts for %d lines", got, total)
	}
}

func formats(t testing.TB) []string {
	text, err := os.ReadFile("testdata/formats.txt")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestFormats(t *testing.T) {
	var p parser
	var out strings.Builder
	for _, text := range formats(t) {
		r := record{Line: Line{Text: text}}
		f := p.read(r)
		level, took := f.level.String(), "-"
		if !f.stated {
			level += "?"
		}
		if f.duration.known {
			took = report.LogDurations{Unitless: f.duration.unitless}.Format(f.duration.value)
		}
		fmt.Fprintf(&out, "%-6s %3d %-6s %s\n", level, f.status, took, p.example(r, false).Message(200))
	}
	checkGolden(t, "formats", out.String())
}

// FuzzRecords checks that any text gives an answer that fits, and whose counts add up.
func FuzzRecords(f *testing.F) {
	for _, text := range append(formats(f), "é[REDACTED]"+strings.Repeat("日本", 900), "{\"\n }\n]\n#1\n") {
		f.Add(text, "a", uint16(600))
	}
	for _, trace := range traces {
		f.Add(trace.text[:min(len(trace.text), 1500)], "at", uint16(900))
	}
	f.Fuzz(func(t *testing.T, text, needle string, size uint16) {
		// Lines are valid UTF-8 by the time that they are redacted.
		text, needle = strings.ToValidUTF8(text, "?"), strings.ToValidUTF8(needle, "?")
		limit := 300 + int(size)
		log := scan(Log{Name: "a", Ending: []string{"", "which failed"}[size%2]}, text, "")
		whole := Digest([]Summary{log, log}, end)
		if records, errors := whole.Omitted(); log.log.Records <= keptGroups && (records != 0 || errors != 0) {
			t.Errorf("%d records and %d errors are in no group", records, errors)
		}
		found := Search([]Summary{scan(Log{Name: "a", Search: true, Context: int(size % 3)}, text, needle)}, end)
		for _, got := range []string{whole.Fit(limit).Text(), found.Fit(limit).Text()} {
			if len(got) > limit || !utf8.ValidString(got) || got != "" && !strings.HasSuffix(got, "\n") {
				t.Errorf("%d bytes for a limit of %d:\n%s", len(got), limit, got)
			}
		}
	})
}
