package redact

import (
	"regexp"
	"strings"
)

var (
	// directiveLead is what a name may follow in a line of configuration.
	directiveLead = regexp.MustCompile(`(?:\b(?:ENV|ARG|(?i:setenv|set|\w+_(?:header|param)))|\b(?:login|user) \S+)[ \t]+\$?$`)
	// proseWords go on a sentence.
	proseWords = wordSet(`then it this that these they you we if when at by as of from with without will may are
		any all each only see use please enter run try check ask contact leave set reset change keep never always`)
)

// wordAt returns the word or string at i, without its quotes, and its end with them.
func wordAt(s string, i int) (word span, next int) {
	if word, next = quoted(s, i, false); next > i {
		return word, next
	}
	next = wordEnd(window(s, 0, i+maxValue), i)
	return span{start: i, end: next}, next
}

// directive reads a line of configuration that ends with a name and one word.
func (sc *scanner) directive(f field, i int) int {
	s := sc.s
	i = blanks.skip(s, i)
	if f.kind == password && quoteAt(s, i) != "" || f.name == "requirepass" || f.name == "masterauth" {
		return sc.value(f, i)
	}
	// The names of one word turn up in sentences too: "token expired", "secret db".
	isWord := lower.all(f.name[1:]) && len(f.name) <= len("passphrase") || upper.all(f.name) && f.kind != password || strings.Contains(f.name, " ")
	if isWord && f.kind != password && !strings.Contains(f.lead, "ENV ") || f.evidence != anyValue {
		return 0
	}
	value, next := wordAt(s, i)
	if at(s, next) == ';' {
		next++
	}
	next = blanks.skip(s, next)
	endsLine := next == len(s) || lineBreaks[s[next]] || s[next] == '#'
	isNetrc := strings.Contains(f.lead, "machine ") || strings.Contains(f.lead, "default login ")
	startsLine := f.ownLine && !strings.ContainsAny(f.lead, "-#")
	if !isNetrc && (!endsLine || !startsLine && !directiveLead.MatchString(f.lead)) {
		return 0
	}
	word := strings.ToLower(s[value.start:value.end])
	if value.start == i && (causeWords[word] || proseWords[word] || isWord && verbForm.MatchString(word)) {
		return f.end
	}
	sc.credential(f, value)
	return value.end
}

// linkWords stand between a name and its value in a sentence, each with the
// number of words that belong to it, as "ada" does to "for".
var linkWords = map[string]int{
	"for": 1, "of": 1, "is": 0, "was": 0, "has": 0, "been": 0, "now": 0, "set": 0, "reset": 0, "changed": 0, "to": 0, "->": 0,
}

// inProse reads the word after a name in a sentence, if it looks like a credential.
func (sc *scanner) inProse(f field, i int) int {
	s := sc.s
	if at(s, f.start-1) == '/' || f.kind == authorization {
		return 0
	}
	ahead := window(s, 0, i+maxName)
	for owed := 0; ; {
		i = blanks.skip(s, i)
		word := s[i:spaces.next(ahead, i)]
		more, links := linkWords[strings.TrimSuffix(word, ":")]
		if word == "" || !links && owed == 0 && (word[0] != '(' || !strings.HasSuffix(word, "):")) {
			break
		}
		if word != "user" {
			owed = more
		}
		i += len(word)
	}
	value, next := wordAt(s, i)
	isQuoted := next > value.end
	if !isQuoted {
		value.end = i + len(strings.TrimRight(s[i:value.end], ".:"))
		if strings.Contains(strings.TrimRight(s[i:value.end], "="), "=") {
			return 0 // the next field of a log line
		}
	}
	switch text := s[value.start:value.end]; {
	case strings.EqualFold(strings.TrimRight(f.name, "s"), "secret") && !alnum.all(text) && objectName.MatchString(text) && !uuid.MatchString(text):
		return f.end // Kubernetes' messages: secret "db-7f9c8d6b5a" not found
	case f.kind == password && isQuoted && strings.Contains(s[f.end:i], " is"):
	case f.kind == password, f.kind == token && (f.ownLine || isQuoted) && !strings.EqualFold(f.name, "secret"):
		f.evidence = passwordLikeValue
	default:
		f.evidence = randomValue
	}
	sc.credential(f, value)
	return f.end
}
