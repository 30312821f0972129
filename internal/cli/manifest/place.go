package manifest

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// place knows the lines of an object's fields.
type place struct {
	// start is where the document begins. The lines of its nodes count from there.
	start Position
	// node returns the object. It is parsed on demand, since most objects are of other kinds.
	node func() *yaml.Node
}

func newPlace(text string, start Position) place {
	return place{start: start, node: sync.OnceValue(func() *yaml.Node {
		// A few escapes of JSON are no YAML. The document's first line then stands for all of it.
		var document yaml.Node
		if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
			return &yaml.Node{Line: 1}
		}
		return document.Content[0]
	})}
}

// item returns the place of an item of a List.
func (p place) item(index int) place {
	return place{start: p.start, node: func() *yaml.Node {
		node, _ := descend(p.node(), fmt.Sprintf("items[%d]", index))
		return node
	}}
}

// find returns the line of a field, or of the nearest one above it that the object has.
func (p place) find(field string) Position {
	_, line := descend(p.node(), field)
	return p.at(line)
}

func (p place) at(line int) Position {
	return Position{File: p.start.File, Line: p.start.Line + line - 1}
}

// descend follows a path such as a.b[0].c as far as it leads. line is that of the last key or item.
func descend(node *yaml.Node, path string) (_ *yaml.Node, line int) {
	line = node.Line
	for rest := "." + strings.NewReplacer("[", ".", "]", "").Replace(path) + "."; ; {
		name, key, value := child(node, rest)
		if value == nil {
			return node, line
		}
		node, line, rest = value, key.Line, rest[len(name)+1:]
	}
}

// child returns the key or item with which a path of the form .a.b. begins. A key may itself hold dots.
func child(node *yaml.Node, path string) (name string, key, value *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	for i, next := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode && strings.HasPrefix(path, "."+strconv.Itoa(i)+"."):
			return strconv.Itoa(i), next, next
		case node.Kind == yaml.MappingNode && i%2 == 0 && strings.HasPrefix(path, "."+next.Value+"."):
			return next.Value, next, node.Content[i+1]
		}
	}
	return "", nil, nil
}

// repeatedKeys finds the keys that stand twice in one mapping. kubectl would keep the last without a word.
func (p place) repeatedKeys() (findings []Finding) {
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		lines := map[string]int{}
		for i, next := range node.Content {
			if node.Kind != yaml.MappingNode || i%2 == 1 {
				visit(next)
			} else if first, repeated := lines[next.Value]; repeated {
				findings = append(findings, Finding{
					Position: p.at(next.Line), Message: fmt.Sprintf("%q is already set in line %d; keep one of the two", next.Value, p.at(first).Line),
				})
			} else {
				lines[next.Value] = next.Line
			}
		}
	}
	visit(p.node())
	return findings
}
