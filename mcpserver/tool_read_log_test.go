package mcpserver

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

const testNote = "[mcpres: web-1 did not answer]\n"

var advice = regexp.MustCompile(`(start|end)_line=(-?\d+) (?:and|with) anchor=([-\w]+)`)

// follow returns the arguments that a result advises after these words, if it does.
func follow(text, words string) (arguments readArguments, ok bool) {
	_, rest, found := strings.Cut(text, words)
	if !found {
		return arguments, false
	}
	match := advice.FindStringSubmatch(rest)
	line, _ := strconv.Atoi(match[2])
	if match[1] == "start" {
		return readArguments{StartLine: &line, Anchor: match[3]}, true
	}
	return readArguments{EndLine: &line, Anchor: match[3]}, true
}

func shownOf(t *testing.T, text string, arguments readArguments) string {
	t.Helper()
	page, err := newLogView(text, strings.Count(text, testNote)).show(t.Context(), arguments, nil, fit.WholeRoom())
	check(t, err)
	return report.Result{Page: &page}.Text()
}

func TestALongLogShowsItsNotesAndNewestLines(t *testing.T) {
	r := startReplica(t)
	const uri = "logs://shop/web"
	r.serve(uri, testNote+lines("request %d was served in good time", 1, 3000))
	text := afterNow(t, r.succeeds("read_resource", object{"uri": uri}))
	contains(t, text, testNote, "3001\trequest 3000 ", "Older lines are left out")
	lacks(t, text, "request 1 ")
	contains(t, r.succeeds("read_resource", object{"uri": uri, "start_line": 1}), testNote, "2\trequest 1 ", "To go on")
	contains(t, r.succeeds("read_resource", object{"uri": uri, "grep": "served"}), "request 3000 ", "To go back")
	contains(t, r.succeeds("read_resource", object{"uri": uri, "grep": "panic"}), testNote, "No line matches among the 3000 lines", "rotated", "query_logs")
	contains(t, r.succeeds("search_resources", object{"query": "served"}), "request 3000 ", "2980 more", "Only the end of 1 log", "query_logs")
	r.fails("read_resource", object{"uri": uri, "anchor": "7"}, "anchor is not one")
}

// The window moves between any two calls, each of which knows only its arguments, as another replica would.
func TestLineNumbersHoldWhileALogMoves(t *testing.T) {
	const window, format = 4000, "request %d was served"
	random := rand.New(rand.NewPCG(1, 2))
	for _, words := range []string{"To go back", "To go on"} {
		newest := window
		read := func(arguments readArguments) string {
			notes := strings.Repeat(testNote, random.IntN(3))
			if arguments.Anchor == "" {
				notes = "" // so that request N is line N
			}
			text := shownOf(t, notes+lines(format, newest-window+1, newest), arguments)
			newest += random.IntN(200)
			return text
		}
		arguments, more := readArguments{}, true
		if words == "To go on" {
			arguments.StartLine = new(500)
		}
		seen := map[int]bool{}
		low, high := 1<<30, 0
		for more {
			text := read(arguments)
			for line := range strings.Lines(text) {
				var number, request int
				if _, err := fmt.Sscanf(line, "%d\t"+format, &number, &request); err != nil {
					continue
				}
				if number != request || seen[request] {
					t.Fatalf("%s: request %d is line %d, or is shown twice", words, request, number)
				}
				seen[request], low, high = true, min(low, request), max(high, request)
			}
			arguments, more = follow(text, words)
		}
		if len(seen) != high-low+1 || len(seen) < 3000 {
			t.Errorf("%s: %d lines were shown, from %d to %d", words, len(seen), low, high)
		}
	}
}

func TestGoingOnFromTheEndOfALog(t *testing.T) {
	healthy := func(count int) string { return strings.Repeat("GET /health\n", count) }
	for name, c := range map[string]struct{ before, after, want, unwanted string }{
		"nothing is new":       {lines("l%d", 1, 9), lines("l%d", 1, 9), "start_line=10", "\t"},
		"it grew":              {healthy(20), healthy(20) + "panic\n" + healthy(20), "21\tpanic\n", "20\t"},
		"it moved":             {lines("l%d", 1, 20), lines("l%d", 11, 30), "21\tl21\n", "20\t"},
		"its neighbours went":  {"a\nb\nc\n", "c\nd\n", "4\td\n", "3\t"},
		"its lines are alike":  {healthy(30), healthy(15) + "panic\n" + healthy(14), "\tpanic\n", "no longer"},
		"and a reader is told": {healthy(30), healthy(15) + "panic\n" + healthy(14), "may repeat", "no longer"},
	} {
		t.Run(name, func(t *testing.T) {
			arguments, _ := follow(shownOf(t, c.before, readArguments{}), "Later lines")
			text := shownOf(t, c.after, arguments)
			contains(t, text, c.want)
			lacks(t, text, c.unwanted)
		})
	}
	arguments, _ := follow(shownOf(t, lines("l%d", 1, 9), readArguments{}), "Later lines")
	for _, after := range []string{lines("l%d", 50, 59), ""} {
		if text, err := newLogView(after, 0).show(t.Context(), arguments, nil, fit.WholeRoom()); err == nil || !strings.Contains(err.Error(), "query_logs") {
			t.Errorf("a line that is gone gives %v, %v", text, err)
		}
	}
}
