package diagnose

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/plaintext"
)

// message is free text from the cluster: that of a condition, an Event or a container's state. Only a
// Redactor can read it, so what checks need to know of it is worked out when it arrives.
type message struct {
	text redact.Raw
	// reason is the one that came with it.
	reason string
	// isOutput is set if a container or a command in it wrote the text.
	isOutput bool

	// ending is equal for messages that report the same error, which is often wrapped in different words.
	ending uint64
	// webhook is the hash of the name of the admission webhook that it mentions, or 0.
	webhook             uint64
	mentionsPodSecurity bool
}

var (
	// varying is what differs between messages that say the same: numbers, and names that end in a hash.
	varying     = regexp.MustCompile(`^\(combined from similar events\): |[-\w.]*-[bcdfghjklmnpqrstvwxz2456789]{5}(\b|_)|\b[-\da-f]*\d[-\da-f]*\b`)
	errorPrefix = regexp.MustCompile(`^Error( \w+)?: `)
	webhookName = regexp.MustCompile(`webhook "([^"]+)"`)

	hashSeed = maphash.MakeSeed()
)

// hash is keyed for each process, so that its result says nothing of the text.
func hash(text string) uint64 { return maphash.String(hashSeed, text) }

// newMessage returns nil for an empty text.
func newMessage(reason, text string) *message {
	const endingBytes = 80
	if text == "" {
		return nil
	}
	// A colour code in the middle of a Secret's value would hide it from the Redactor.
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = plaintext.Line(line)
	}
	m := &message{text: redact.NewRaw(strings.Join(lines, "\n")), reason: reason, mentionsPodSecurity: strings.Contains(text, "PodSecurity")}
	if name := webhookName.FindStringSubmatch(text); name != nil {
		m.webhook = hash(name[1])
	}
	fixed := errorPrefix.ReplaceAllString(varying.ReplaceAllString(text, ""), "")
	m.ending = hash(fixed[max(len(fixed)-endingBytes, 0):])
	return m
}

// newOutput is newMessage for text that a container wrote.
func newOutput(reason, text string) *message {
	m := newMessage(reason, text)
	if m != nil {
		m.isOutput = true
	}
	return m
}

// quotes reports whether one of the lines quotes a message that matches.
func quotes(lines []Line, matches func(*message) bool) bool {
	return slices.ContainsFunc(lines, func(line Line) bool { return line.quote != nil && matches(line.quote) })
}
