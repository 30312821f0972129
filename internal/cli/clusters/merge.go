package clusters

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/cli/relay"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// structured returns the request with a wish for its result as data.
func structured(m rpc.Message) rpc.Message {
	return withParam(m, "_meta", decode(decode(m.Params)["_meta"]).with(toolset.MetaStructured, encode(true)))
}

// data returns the cluster's result of a tool, with the cluster's name on it. ok is false if it sent only text.
func (a answer) data() (result report.Result, ok bool) {
	if json.Unmarshal(a.result["structuredContent"], &result) != nil {
		return result, false
	}
	result.SetCluster(a.Name)
	return result, true
}

// merge returns one result for the answers. Each cluster that cannot be part of it is named in a gap.
func merge(answers []answer) report.Result {
	var results []report.Result
	for _, a := range answers {
		result, ok := a.data()
		if cause := a.failure(result, ok); cause != "" {
			result = report.Result{Clusters: []string{a.Name}, Notes: result.Notes, Gaps: []report.Gap{{Reason: report.Unreadable, What: "cluster " + a.Name, Detail: cause}}}
		}
		// The endpoint may add a notice after the server's text.
		for i, block := range a.result.objects("content") {
			if i > 0 && block.text("type") == "text" {
				result.Notes = append(result.Notes, a.Name+": "+block.text("text"))
			}
		}
		results = append(results, result)
	}
	return report.MergeResults(results...)
}

// failure says why an answer cannot be merged, or returns "".
func (a answer) failure(result report.Result, hasData bool) string {
	switch {
	case errors.Is(a.err, relay.ErrSlow):
		return a.err.Error() + ". Pass cluster to wait longer"
	case a.err != nil:
		return a.err.Error()
	case !hasData:
		return "its mcpres is too old for its answers to be merged. Pass cluster or read by URI, and ask for an upgrade"
	case result.Error != nil:
		return result.Error.Error()
	}
	return ""
}

// respond renders a merged result.
func respond(m rpc.Message, data report.Result) (rpc.Message, error) {
	data = data.Fit()
	result := mcp.NewToolResultText(data.Text())
	if result.IsError = data.Error != nil; m.Parameters().Meta.Structured {
		result.StructuredContent = data
	}
	return relay.ToolResult(m, result)
}

// passOn renders the only cluster's result again, and keeps what follows its text, such as an image.
func (a answer) passOn(m rpc.Message) rpc.Message {
	data, ok := a.data()
	data = data.Fit()
	if content := a.result.objects("content"); len(content) > 0 {
		text := data.Text()
		if !ok {
			text = fmt.Sprintf("Cluster: %s. Put %s in front of its URIs.\n%s", a.Name, a.qualify(""), content[0].text("text"))
		}
		content[0]["text"] = encode(text)
		a.result["content"] = encode(content)
	}
	if delete(a.result, "structuredContent"); ok && m.Parameters().Meta.Structured {
		a.result["structuredContent"] = encode(data)
	}
	return m.Response(encode(a.result))
}

// qualifyLinks renders a typed resource's content again, with the cluster's name on the URIs to read next.
func (c Cluster) qualifyLinks(content object, keepData bool) {
	const metaReport = "mcpres.dev/report"
	meta := decode(content["_meta"])
	var data report.Report
	if json.Unmarshal(meta[metaReport], &data) != nil {
		return
	}
	data.QualifyLinks(c.Name)
	if delete(meta, metaReport); keepData {
		meta[metaReport] = encode(data)
	}
	content["text"], content["_meta"] = encode(data.Text()), encode(meta)
}
