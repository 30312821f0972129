package changes

import (
	"context"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
)

// problemBytes is room for more problems than a history follows.
const problemBytes = 1 << 20

// Connect lets the histories record the platform as far as it is granted, and what a source of the problems
// kind finds. histories and grants may be nil.
func Connect(histories *history.Manager, problems source.Kind, grants *clusterscope.Grants) {
	if histories == nil {
		return
	}
	connections := history.Connections{Problems: func(ctx context.Context, request history.ProblemRequest) (history.FindProblems, error) {
		found, err := problems.New(ctx, source.Spec{
			McpResourceSpec: &v1alpha1.McpResourceSpec{Source: v1alpha1.Source{Problems: request.Source}},
			Namespace:       request.Namespace, Limit: problemBytes, Redactor: request.Redactor, Secrets: request.Secrets,
		})
		if err != nil {
			return nil, err
		}
		found.Watch(ctx, source.Scope{}, request.Changed)
		return func(ctx context.Context) (*report.Report, error) {
			content, err := found.Read(ctx, nil)
			return content.Report, err
		}, nil
	}}
	if grants != nil {
		connections.Grants = grants.AllowsPlatform
	}
	histories.Connect(connections)
}
