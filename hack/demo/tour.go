package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport"
)

const settingsURI = "config://app/settings"

// reads are the tour's. Each must give content that holds want.
var reads = []struct{ title, uri, want string }{
	{"A ConfigMap's key, without the password in it", settingsURI, "redis://app:[REDACTED]@"},
	{"A Secret: its shape, never its values", "secret://app", `"password": "[REDACTED]"`},
	{"A Deployment's logs, without the Secret that it printed", "logs://app", "database with [REDACTED]"},
	{"Chosen fields of an object", "oncall://app/status", "availableReplicas: 1"},
	{"The events of a Deployment and its pods", "oncall://app/events", "Started container"},
	{"Inline text, with a parameter", "user://42/profile", `"id": "42"`},
	{"A file from a granted volume", "file:///guides/refunds.md", "# Refunds"},
	{"A row from SQLite", "db://orders/2", "failed"},
}

// visitor is an assistant's side of the tour: the official Go SDK's client, with a token and no other permissions.
type visitor struct {
	*demo

	session    *mcp.ClientSession
	subscribed chan struct{}
	updated    chan string
}

func (d *demo) tour(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	v := &visitor{demo: d, subscribed: make(chan struct{}, 1), updated: make(chan string, 1)}
	if err := v.connect(ctx); err != nil {
		return fmt.Errorf("connecting: %w", err)
	}
	defer v.session.Close()

	if err := v.explainAnOutage(ctx); err != nil {
		return fmt.Errorf("explaining an outage: %w", err)
	}
	d.heading("The samples, which publish data of your own")
	if err := d.applySamples(ctx); err != nil {
		return fmt.Errorf("applying the samples: %w", err)
	}
	if err := v.list(ctx); err != nil {
		return fmt.Errorf("listing: %w", err)
	}
	for _, step := range reads {
		d.heading(step.title)
		if err := v.read(ctx, step.uri, step.want); err != nil {
			return fmt.Errorf("reading %s: %w", step.uri, err)
		}
	}
	if err := v.search(ctx); err != nil {
		return fmt.Errorf("calling a tool: %w", err)
	}
	if err := v.hearAnEdit(ctx); err != nil {
		return fmt.Errorf("hearing of an edit: %w", err)
	}
	return nil
}

func (v *visitor) connect(ctx context.Context) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "mcpres-demo", Version: "1"}, &mcp.ClientOptions{
		ResourceUpdatedHandler: func(_ context.Context, request *mcp.ResourceUpdatedNotificationRequest) {
			offer(v.updated, request.Params.URI)
		},
	})
	// Subscribe returns before the server has acknowledged it.
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "notifications/subscriptions/acknowledged" {
				offer(v.subscribed, struct{}{})
			}
			return next(ctx, method, request)
		}
	})
	v.session, err = client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:   v.endpoint,
		HTTPClient: &http.Client{Transport: transport.NewBearerAuthRoundTripper(v.token, http.DefaultTransport)},
	}, nil)
	return err
}

func (v *visitor) list(ctx context.Context) error {
	v.heading("What an assistant sees, through the official Go SDK's MCP client")
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for resource, err := range v.session.Resources(ctx, nil) {
		if err != nil {
			return err
		}
		// The shop has several for each of its objects.
		if !strings.Contains(resource.URI, "://"+namespace+"/") {
			_, _ = fmt.Fprintf(columns, "%s\t%s\n", resource.URI, resource.MIMEType)
		}
	}
	_ = columns.Flush()
	return v.expect("resources/list (without the shop's objects)", table.String(), settingsURI)
}

func (v *visitor) read(ctx context.Context, uri, want string) error {
	result, err := v.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, content := range result.Contents {
		text.WriteString(content.Text)
	}
	return v.expect("resources/read "+uri, text.String(), want)
}

func (v *visitor) search(ctx context.Context) error {
	v.heading("A tool, for clients that show the model no resources")
	return v.call(ctx, "search_resources", "query", "refund an order", "file:///guides/refunds.md")
}

// call shows what a tool answers to one argument. It asks again until that holds want, since the
// operator learns of a write a moment after it.
func (v *visitor) call(ctx context.Context, tool, argument, value, want string) error {
	var text strings.Builder
	err := v.await(ctx, func() error {
		text.Reset()
		result, err := v.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: map[string]string{argument: value}})
		if err != nil {
			return err
		}
		for _, content := range result.Content {
			if content, ok := content.(*mcp.TextContent); ok {
				text.WriteString(content.Text)
			}
		}
		return check(text.String(), want)
	})
	return cmp.Or(err, v.expect(fmt.Sprintf("tools/call %s {%q: %q}", tool, argument, value), text.String(), want))
}

func (v *visitor) hearAnEdit(ctx context.Context) error {
	v.heading("An edit arrives as a notification")
	if err := v.session.Subscribe(ctx, &mcp.SubscribeParams{URI: settingsURI}); err != nil {
		return err
	}
	if _, err := receive(ctx, v.subscribed); err != nil {
		return err
	}
	v.show("subscriptions/listen "+settingsURI, "")

	const before, after = "oneClickCheckout: false", "oneClickCheckout: true"
	configMaps := v.cluster.Clientset.CoreV1().ConfigMaps(namespace)
	configMap, err := configMaps.Get(ctx, app, metav1.GetOptions{})
	if err != nil {
		return err
	}
	v.say("  (An admin edits the ConfigMap: %s)", after)
	configMap.Data["settings.yaml"] = strings.Replace(configMap.Data["settings.yaml"], before, after, 1)
	if _, err := configMaps.Update(ctx, configMap, metav1.UpdateOptions{}); err != nil {
		return err
	}
	uri, err := receive(ctx, v.updated)
	if err != nil {
		return err
	}
	v.say("< notifications/resources/updated %s", uri)
	return v.read(ctx, uri, after)
}

// expect shows a result, and checks it.
func (v *visitor) expect(request, result, want string) error {
	v.show(request, result)
	if slices.ContainsFunc(v.passwords, func(password string) bool { return strings.Contains(result, password) }) {
		return errors.New("the result holds a Secret's value")
	}
	return check(result, want)
}

func check(result, want string) error {
	if !strings.Contains(result, want) {
		return fmt.Errorf("the result lacks %q", want)
	}
	return nil
}

func offer[T any](channel chan<- T, value T) {
	select {
	case channel <- value:
	default:
	}
}

func receive[T any](ctx context.Context, channel <-chan T) (value T, err error) {
	select {
	case value = <-channel:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
