package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

var (
	separator = regexp.MustCompile(`(?m)^---(?:[ \t].*)?$`)
	// jsonStart tells JSON from YAML in flow style, which starts with a brace too.
	jsonStart = regexp.MustCompile(`^\s*\{\s*"`)
	yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
)

// document is one YAML document or JSON value.
type document struct {
	value any
	place place
}

// split returns the documents of a file. One that cannot be parsed is a Finding, and hides no other.
func split(file, text string) (documents []document, findings []Finding) {
	start := Position{File: file, Line: 1}
	if line := firstNotText(text); line > 0 {
		return nil, []Finding{{Position: Position{file, line}, Message: "this is not UTF-8 text; save the file as UTF-8"}}
	}
	from := 0
	for _, next := range append(separator.FindAllStringIndex(text, -1), []int{len(text)}) {
		part := text[from:next[0]]
		parsed, finding := parse(part, start)
		if documents = append(documents, parsed...); finding != nil {
			findings = append(findings, *finding)
		}
		from, start = next[0], start.after(part)
	}
	return documents, findings
}

// after returns where text ends that starts at p.
func (p Position) after(text string) Position {
	return Position{File: p.File, Line: p.Line + strings.Count(text, "\n")}
}

// firstNotText returns the number of the first line that is not UTF-8 text, or 0.
func firstNotText(text string) (number int) {
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return number
		}
	}
	return 0
}

// parse reads what stands between two separators with the parsers of kubectl, for which yes is true and
// 010 is 8.
func parse(text string, start Position) ([]document, *Finding) {
	var notJSON *Finding
	if jsonStart.MatchString(text) {
		var documents []document
		// The YAML parser would stop after the first of several values, and miss a later fault.
		if documents, notJSON = parseJSON(text, start); notJSON == nil || len(documents) > 0 {
			return documents, notJSON
		}
	}
	d := document{place: newPlace(text, start)}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(data, &d.value)
	}
	switch pasted := pasteFault(text, start, err == nil); {
	case err != nil && notJSON != nil:
		return nil, notJSON
	case pasted != nil:
		return nil, pasted
	case err == nil:
		return []document{d}, nil
	}
	message := err.Error()
	if match := yamlError.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		start.Line, message = start.Line+max(line-1, 0), match[2]
	}
	if strings.Contains(text, "{{") {
		message += "; if this is a template, render it first, as with helm template"
	}
	return nil, &Finding{Position: start, Message: "this is not valid YAML: " + message}
}

// parseJSON reads a series of JSON values, as jq prints them.
func parseJSON(text string, start Position) (documents []document, _ *Finding) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		from := decoder.InputOffset()
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		part := text[from:decoder.InputOffset()]
		d := document{place: newPlace(part, start)}
		if err == nil {
			err = utiljson.Unmarshal(raw, &d.value)
		}
		if err != nil {
			// A Decoder's offsets leave out white space, and those of Unmarshal do not.
			if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text[from:]), &raw)); ok {
				start = start.after(text[from : from+max(syntax.Offset-1, 0)])
			}
			return documents, &Finding{Position: start, Message: "this is not valid JSON: " + err.Error()}
		}
		documents, start = append(documents, d), start.after(part)
	}
}
