package redact

// Raw is free text from the cluster, such as a condition's message, that has not been redacted. Only a
// Redactor can read it. Printed or encoded in any other way it is the placeholder, so code that forgets
// to redact loses the text and leaks nothing.
type Raw struct {
	// text is a pointer so that fmt, which reads unexported fields without calling their methods, finds
	// only an address.
	text *string
}

// NewRaw wraps text as it comes from the cluster.
func NewRaw(text string) Raw {
	if text == "" {
		return Raw{}
	}
	return Raw{&text}
}

// IsEmpty reports whether there is no text.
func (raw Raw) IsEmpty() bool { return raw.text == nil }

// String returns the placeholder.
func (Raw) String() string { return Placeholder }

// Show returns the text with every match replaced, and how many there were.
func (r *Redactor) Show(raw Raw) (out string, count int) {
	if raw.IsEmpty() {
		return "", 0
	}
	return r.Text(*raw.text)
}

// ShowCommand is Command for items that have not been redacted.
func (r *Redactor) ShowCommand(items []Raw) (out []string, count int) {
	texts := make([]string, len(items))
	for i, item := range items {
		if !item.IsEmpty() {
			texts[i] = *item.text
		}
	}
	return r.Command(texts)
}
