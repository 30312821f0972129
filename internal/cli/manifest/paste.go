package manifest

import (
	"regexp"
	"strings"
)

// pasteFaults are what an editor or a copy from a web page does to YAML, and the parser does not name.
var pasteFaults = []struct {
	line    *regexp.Regexp
	message string
	// silent faults may parse, as something that was not meant.
	silent bool
}{
	{regexp.MustCompile("^ *(```|~~~)"), "this is a Markdown code fence; remove it, and the text outside the fences", false},
	{regexp.MustCompile(`^ *\t\s*\S`), "this line is indented with a tab; YAML is indented with spaces", false},
	{regexp.MustCompile(`^[- ]*(([-\w./]+:)?\x{a0}|(apiVersion|kind|name|namespace|key|uri): +\S+ *\x{a0}\s*$)`),
		"this line has a no-break space (U+00A0), as text copied from a web page may; replace each with an ordinary space", true},
}

var blockScalar = regexp.MustCompile(`^[^#]*[:-] +[|>][-+0-9]* *(#.*)?\s*$`)

// pasteFault returns the first such fault outside block scalars, or nil. In text that has parsed, only a silent one counts.
func pasteFault(text string, at Position, parsed bool) *Finding {
	const outside = -1
	block := outside // the indentation of the line that began a block scalar
	for line := range strings.Lines(text) {
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if block == outside || indent <= block && strings.TrimSpace(line) != "" {
			for _, fault := range pasteFaults {
				if (fault.silent || !parsed) && fault.line.MatchString(line) {
					return &Finding{Position: at, Message: fault.message}
				}
			}
			if block = outside; blockScalar.MatchString(line) {
				block = indent
			}
		}
		at.Line++
	}
	return nil
}
