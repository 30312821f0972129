package pattern

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func join(rng *rand.Rand, parts []string, most int) string {
	var b strings.Builder
	for range rng.IntN(most + 1) {
		b.WriteString(parts[rng.IntN(len(parts))])
	}
	return b.String()
}

func TestMatchesAreThoseOfRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	syntaxParts := strings.Fields(`a b ab é K . \n \w \W [^a] \pL ^ $ \A \z \b \B ( ) (?: (a|ab) (b|) | * + ? *? +? {2} {0,2} (?i) (?s) (?U) \x{FFFD}`)
	textParts := []string{"a", "b", "ab", "A", "é", "É", "k", "\u212a", " ", "\n", "\xff"}
	for range 10000 {
		expr, text := join(rng, syntaxParts, 7), join(rng, textParts, 9)
		re, wantErr := regexp.Compile(expr)
		p, err := Compile(expr)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("Compile(%q) = %v, want %v", expr, err, wantErr)
		} else if err != nil {
			continue
		}
		want := re.FindStringIndex(text)
		if start, end, _ := p.Find(t.Context(), text); (start >= 0 || want != nil) && !slices.Equal(want, []int{start, end}) {
			t.Fatalf("%q in %q: Find = %d, %d, want %v", expr, text, start, end, want)
		}
		if got, _ := p.Match(t.Context(), text); got != (want != nil) {
			t.Fatalf("%q in %q: Match = %v", expr, text, got)
		}
		if got, _ := p.MatchWhole(t.Context(), text); got != regexp.MustCompile(`\A(?:`+expr+`)\z`).MatchString(text) {
			t.Fatalf("%q in %q: MatchWhole = %v", expr, text, got)
		}
		var all [][]int
		list, _ := CompileList([]string{expr})
		list.FindAll(t.Context(), text, func(start, end int) { all = append(all, []int{start, end}) })
		wantAll := slices.DeleteFunc(regexp.MustCompile("(?m)"+expr).FindAllStringIndex(text, -1), func(m []int) bool { return m[0] == m[1] })
		if !slices.EqualFunc(all, wantAll, slices.Equal) {
			t.Fatalf("%q in %q: FindAll = %v, want %v", expr, text, all, wantAll)
		}
	}
}

func TestLargeExpressionsAreRefused(t *testing.T) {
	if _, err := Compile("(?:" + strings.Repeat(".", 1010) + "){1000}"); err == nil || !strings.Contains(err.Error(), "limit is 5000") {
		t.Errorf("error = %v, want the limit", err)
	}
	if _, err := CompileList(slices.Repeat([]string{`.{0,1000}`}, 32)); err == nil || !strings.Contains(err.Error(), "limit for all is 20000") {
		t.Errorf("error = %v, want the limit for all", err)
	}
}

func TestWhatUsersBringIsWithinTheLimits(t *testing.T) {
	text := strings.Repeat("GET /orders/12345678 from ada@example.com took 12ms "+strings.Repeat("QUJD", 60)+"\n", 50)
	list, err := CompileList(append(slices.Repeat([]string{`[\w.+-]{1,64}@[\w-]{1,63}(\.[\w-]{1,63}){1,3}`}, 4),
		`^[\pL\pN]{1,253}$`, `[A-Za-z0-9+/]{40,1000}`, `(?s)BEGIN.*?END`, `(?i).*(error|warn|fatal).*`))
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	if err := list.FindAll(t.Context(), text, func(int, int) { count++ }); err != nil || count != 5*50 {
		t.Errorf("%d matches, %v", count, err)
	}
}

func TestWorkIsBounded(t *testing.T) {
	text := strings.Repeat("a", 4000)
	quadratic, _ := CompileList([]string{`a.*b|a`})
	if err := quadratic.FindAll(t.Context(), text, func(int, int) {}); !errors.Is(err, ErrTooCostly) {
		t.Errorf("FindAll = %v", err)
	}
	wide, _ := Compile(`.{1000}.{1000}b`)
	if _, err := wide.Match(t.Context(), text); !errors.Is(err, ErrTooCostly) {
		t.Errorf("Match = %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	if err := quadratic.FindAll(ctx, text, func(int, int) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("FindAll, cancelled at its first match = %v", err)
	}
}
