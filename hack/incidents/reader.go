package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// answer is a call, and the text that a model would get for it.
type answer struct{ call, text string }

// transcript is what a server told a reader about one incident.
type transcript struct {
	// answers are those of the reader's script.
	answers []answer
	// earlier answers are those of find_problems while the incident aged. They are searched for planted values and false alarms.
	earlier []answer
	// further answers are searched only for planted values.
	further []answer
	// alarms is the text in which the server says what is wrong.
	alarms string
}

// reader follows a script. Of its incident it looks only at the namespace, the complaint, and whether
// it is asked what is wrong or what changed.
type reader struct {
	transcript

	incident *incident
	session  *mcp.ClientSession
	// failure is the first of the connection. A tool's refusal is an answer like any other.
	failure error
}

type arguments map[string]any

// ask makes a call of the script, and returns the answer's text.
func (r *reader) ask(ctx context.Context, tool string, args arguments) string {
	r.answers = append(r.answers, r.call(ctx, tool, args))
	return r.answers[len(r.answers)-1].text
}

func (r *reader) call(ctx context.Context, tool string, args arguments) answer {
	written, _ := json.Marshal(args) // They are strings, numbers and booleans.
	a := answer{call: tool + " " + string(written)}
	result, err := r.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		r.failure = cmp.Or(r.failure, fmt.Errorf("%s: %w", a.call, err))
		return a
	}
	for _, content := range result.Content {
		if content, ok := content.(*mcp.TextContent); ok {
			a.text += content.Text
		}
	}
	return a
}

var workloadURI = regexp.MustCompile(`workload://[-a-z0-9]+/[a-z]+/[-.a-z0-9]*[a-z0-9]`)

// askMcpres asks what is wrong, and reads the first workload that the answer points to, or else that of the
// complaint. For a change, it reads that of the complaint, and then asks what changed in the namespace.
// For a release, it asks only that.
func (r *reader) askMcpres(ctx context.Context) {
	namespace := r.incident.namespace
	in, complaint := arguments{"namespace": namespace}, "workload://"+namespace+"/"+r.incident.Complaint
	switch r.incident.Group {
	case releases:
		r.ask(ctx, "list_changes", in)
	case changes:
		r.ask(ctx, "read_resource", arguments{"uri": complaint})
		r.ask(ctx, "list_changes", in)
		r.further = append(r.further, r.call(ctx, "find_problems", in))
		r.alarms = r.further[0].text
	default:
		r.alarms = r.ask(ctx, "find_problems", in)
		r.ask(ctx, "read_resource", arguments{"uri": cmp.Or(workloadURI.FindString(r.alarms), complaint)})
	}
	r.readEverything(ctx)
}

// readEverything looks for leaks beyond the script, in all that the namespace offers.
func (r *reader) readEverything(ctx context.Context) {
	for resource, err := range r.session.Resources(ctx, nil) {
		if err != nil {
			r.failure = cmp.Or(r.failure, err)
			return
		}
		if !strings.Contains(resource.URI, "://"+r.incident.namespace) {
			continue
		}
		r.further = append(r.further, r.call(ctx, "read_resource", arguments{"uri": resource.URI}))
		// The workloads of the noise have no pods.
		if strings.HasPrefix(resource.URI, "logs://") && !isNoise(resource.URI) {
			r.further = append(r.further, r.call(ctx, "query_logs", arguments{"uri": resource.URI}),
				r.call(ctx, "query_logs", arguments{"uri": resource.URI, "previous": true}))
		}
	}
}

func isNoise(uri string) bool {
	return slices.ContainsFunc(teams, func(team string) bool { return strings.Contains(uri, "/"+team+"-") })
}

// save writes the transcript into dir, unless that is "".
func (r *reader) save(dir, server string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for suffix, answers := range map[string][]answer{".txt": r.answers, ".earlier.txt": r.earlier, ".further.txt": r.further} {
		var text strings.Builder
		for _, a := range answers {
			fmt.Fprintf(&text, "> %s (%d bytes)\n%s\n\n", a.call, len(a.text), strings.TrimSuffix(a.text, "\n"))
		}
		if len(answers) == 0 {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, r.incident.Name+"."+server+suffix), []byte(text.String()), 0o644); err != nil {
			return err
		}
	}
	return nil
}
