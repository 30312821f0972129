package main

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

var shellWord = regexp.MustCompile(`^[-./\w]+$`)

// screen lays out what the demo prints.
type screen struct{ out io.Writer }

func (s screen) say(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format+"\n", args...) }

func (s screen) heading(title string) { s.say("\n%s\n%s", title, strings.Repeat("-", len(title))) }

// show prints a request, and what came of it.
func (s screen) show(request, result string) {
	s.say("> %s", request)
	for line := range strings.Lines(result) {
		s.say("%s", strings.TrimRight("    "+line, " \n"))
	}
}

// quote makes text one word for a shell.
func quote(text string) string {
	if shellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
