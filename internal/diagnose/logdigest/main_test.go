package logdigest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/testing/golden"
)

func checkGolden(t *testing.T, name, got string) {
	t.Helper()
	golden.Check(t, "testdata/"+name+".golden", got)
}

// Every test's log spans these ten minutes.
var (
	start = time.Date(2026, 1, 2, 10, 0, 0, 0, time.UTC)
	end   = start.Add(10 * time.Minute)
)

// scan spreads the lines of text evenly over the ten minutes, but at most half a second apart. Those
// that contain needle match.
func scan(log Log, text, needle string) Summary {
	scanner, step := NewScanner(log), min(end.Sub(start)/time.Duration(strings.Count(text, "\n")+1), time.Second/2)
	at := start
	for line := range strings.Lines(text) {
		next := Line{At: at, Text: strings.TrimSuffix(line, "\n")}
		if log.Search && strings.Contains(line, needle) {
			next.Matched, next.Match = true, needle
		}
		scanner.Add(next)
		at = at.Add(step)
	}
	return scanner.Summary()
}

func summary(name, text string) Summary { return scan(Log{Name: name}, text, "") }

func digestOf(limit int, logs ...Summary) string {
	return Digest(logs, logs[0].log.Last).Fit(limit).Text()
}

func repeat(format string, n int) string {
	return lines(n, func(i int) string { return fmt.Sprintf(format, i) })
}

func lines(n int, line func(i int) string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(line(i) + "\n")
	}
	return b.String()
}

// name returns a word without digits.
func name(rng *rand.Rand) string {
	b := make([]byte, 7)
	for i := range b {
		b[i] = "abcdefghijklmnopqrstuvwxyz"[rng.IntN(26)]
	}
	return string(b)
}

// noise is a busy log, with names that hold no digit, and frequent warnings and errors.
func noise(rng *rand.Rand, n int, asJSON bool) string {
	return lines(n, func(int) string {
		level, message := "INFO", fmt.Sprintf("GET /products/%d 200 %dms", rng.IntN(1e4), rng.IntN(90))
		switch rng.IntN(12) {
		case 0:
			message = "user " + name(rng) + " signed in from the app"
		case 1:
			level, message = "WARN", fmt.Sprintf("slow query took %dms", rng.IntN(900))
		case 2:
			level, message = "ERROR", "no coupon named "+name(rng)+" was found"
		}
		if asJSON {
			return fmt.Sprintf(`{"time":"2026-01-02T10:00:00Z","level":%q,"msg":%q,"request_id":"%016x"}`, strings.ToLower(level), message, rng.Uint64())
		}
		return fmt.Sprintf("2026-01-02 10:00:00 %s %s", level, message)
	})
}
