package fit

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCutting(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Cut("abc", 9), "abc"},
		{Cut("abc", -1), ""},
		{Cut("aé", 2), "a"},
		{Cut("a [REDACTED] b", 11), "a "},
		{Cut("a [REDACTED] b", 12), "a [REDACTED]"},
		{Cut("a [REDUCED] b", 6), "a [RED"},
		{Shorten("abcdefghij", 10), "abcdefghij"},
		{Shorten("abcdefghij", 9), "abc…hij"},
		{Shorten("abcdefghij", 2), ""},
		{Around("abcdefghijklmnopqrstuvwxyz", 25, 12), "…rstuvwxyz"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestNoCutSplitsACharacterOrAPlaceholder(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"a", " ", "é", "世", "😀", "[REDACTED]"}
	some := func() (text string) {
		for range random.IntN(200) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 2000 {
		before, size := some(), random.IntN(300)
		text := before + "match" + some()
		around := Around(text, len(before), size)
		for _, got := range []string{Cut(text, size), Shorten(text, size), around} {
			if len(got) > size || !utf8.ValidString(got) || strings.ContainsAny(strings.ReplaceAll(got, "[REDACTED]", ""), "[]REDACT") {
				t.Fatalf("%q cut to %d gives %q", text, size, got)
			}
		}
		if size >= 100 && !strings.Contains(around, "match") {
			t.Fatalf("%q cut to %d around its match gives %q", text, size, around)
		}
	}
}

func TestShares(t *testing.T) {
	for _, c := range []struct {
		wants []int
		total int
		want  []int
	}{
		{[]int{1, 2}, 10, []int{1, 2}},
		{[]int{100, 1, 100}, 11, []int{5, 1, 5}},
		{[]int{9, 9, 9}, 4, []int{2, 1, 1}},
		{[]int{0, 9}, -1, []int{0, 0}},
	} {
		if got := Shares(c.wants, c.total); !slices.Equal(got, c.want) {
			t.Errorf("Shares(%v, %d) = %v, want %v", c.wants, c.total, got, c.want)
		}
	}
}
