package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report"
)

// explainTimeout bounds how long a failure is held back for the sake of advice.
const explainTimeout = 5 * time.Second

// explain adds to the server's refusal of a URI what the kubeconfig's user can find out about it.
// The server must not tell absent from forbidden, but that user may be allowed to know.
func (t *target) explain(ctx context.Context, address string, err error) error {
	refusal, ok := errors.AsType[*rpc.Error](err)
	typed := address
	p, address, found := t.placeOf(address)
	if !ok || !found {
		return err
	}
	var near neighbours
	if notFound(refusal) {
		near = t.neighboursOf(ctx, typed)
	}
	if advice := report.DidYouMean(path.Base(typed), near.names); advice != "" && !near.emptyHost {
		err = fmt.Errorf("%w\n%s", err, advice)
	}
	if t.local.enabled && notFound(refusal) {
		return fmt.Errorf("%w\nSee what can be read: mcpres list --local, with the same flags", err)
	} else if t.local.enabled {
		return err
	}
	var resource *v1alpha1.McpResource
	// A cluster that is known only by its URL has no context to ask.
	if !t.several() || p.kube.overrides.CurrentContext != "" {
		resource = p.kube.matchingResource(ctx, address)
	}
	if resource != nil {
		if why := whyNotReady(resource); why != "" {
			return fmt.Errorf("%w\n%s", err, why)
		}
	}
	switch {
	case !notFound(refusal):
		return err
	case resource == nil && near.emptyHost && !invalidNamespace(uri.Host(address)):
		return fmt.Errorf("%w\n%s\nSee what can be read: mcpres list", err, t.exposeAdvice(uri.Host(address)))
	case resource == nil, near.offered:
		return fmt.Errorf("%w\nSee what can be read: mcpres list", err)
	case p.endpoint.ServiceAccount == "" && p.endpoint.TokenFile == "":
		return fmt.Errorf("%w\nThe McpResource %s is Ready. See what it offers: mcpres list -n %s\n"+
			"If it is not listed, you may not read it under this identity. Try --identity self, which an admin of the namespace can allow:\n%s",
			err, client.ObjectKeyFromObject(resource), resource.Namespace, allowReading(resource.Namespace, ""))
	}
	account := cmp.Or(strings.Replace(p.endpoint.ServiceAccount, "/", ":", 1), "NAMESPACE:NAME")
	if namespace, _ := p.kube.namespace(); !strings.Contains(account, ":") {
		account = namespace + ":" + account
	}
	return fmt.Errorf("%w\nThe McpResource %s is Ready. If `mcpres list` does not show it, the caller may not read it. To allow that:\n%s",
		err, client.ObjectKeyFromObject(resource), allowReading(resource.Namespace, "system:serviceaccount:"+account))
}

var serviceAccountUser = regexp.MustCompile(`^system:serviceaccount:([\w-]+):([\w.-]+)$`)

// allowReading returns the command that lets a caller read a namespace. Only a ServiceAccount's name in RBAC is known here.
func allowReading(namespace, caller string) string {
	name, subject := "USER", "--user USER"
	if account := serviceAccountUser.FindStringSubmatch(caller); account != nil {
		name, subject = account[1]+"-"+account[2], "--serviceaccount "+account[1]+":"+account[2]
	}
	return fmt.Sprintf("  kubectl create rolebinding mcpres-reader-%s -n %s --clusterrole mcpres-reader %s", name, namespace, subject)
}

// exposeAdvice is for a namespace, or "" for all, of which the caller may read nothing.
func (t *target) exposeAdvice(namespace string) string {
	if t.local.enabled {
		return "See what can be read: mcpres list --local, with the same flags"
	}
	return fmt.Sprintf("Run `mcpres expose namespace/%s`, or add --local to read with your own permissions and no install", cmp.Or(namespace, "NAME"))
}

// neighbours is what the caller's own list has near a URI.
type neighbours struct {
	// names are the last segments of the URIs that differ from it only there.
	names []string
	// offered says that the list has a template that matches, so the caller lacks no permission.
	offered bool
	// emptyHost says that the list has nothing with the URI's host.
	emptyHost bool
}

func (t *target) neighboursOf(ctx context.Context, address string) neighbours {
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	listed, unanswered, err := fetchListing(ctx, t.server)
	near, parent := neighbours{emptyHost: err == nil && len(unanswered) == 0}, address[:strings.LastIndexByte(address, '/')+1]
	for _, e := range slices.Concat(listed.Resources, listed.Templates) {
		near.emptyHost = near.emptyHost && uri.Host(e.URI+e.Template) != uri.Host(address)
		if name, found := strings.CutPrefix(e.URI, parent); found && !strings.Contains(name, "/") {
			near.names = append(near.names, name)
		} else if template, err := uri.Parse(e.Template); err == nil && !near.offered {
			_, near.offered = template.Match(address)
		}
	}
	return near
}

func notFound(refusal *rpc.Error) bool {
	return refusal.Code == mcp.INVALID_PARAMS || refusal.Code == mcp.RESOURCE_NOT_FOUND
}

// matchingResource returns the McpResource that best matches a URI, of those that the user can see, or nil.
func (k *kubeFlags) matchingResource(ctx context.Context, address string) *v1alpha1.McpResource {
	address, err := uri.Normalize(address)
	if err != nil {
		return nil
	}
	c, namespace, err := k.client(explainTimeout)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	for _, namespace := range []string{uri.Host(address), namespace, metav1.NamespaceAll} {
		var list v1alpha1.McpResourceList
		if c.List(ctx, &list, client.InNamespace(namespace)) != nil {
			continue
		}
		if resource := bestMatch(list.Items, address); resource != nil {
			return resource
		}
	}
	return nil
}

// bestMatch follows the server: the longest literal prefix wins, and of equals the accepted one.
func bestMatch(resources []v1alpha1.McpResource, address string) *v1alpha1.McpResource {
	var best *v1alpha1.McpResource
	longest := 0
	for i := range resources {
		resource := &resources[i]
		template, err := uri.Parse(resource.EffectiveURI())
		if err != nil {
			continue
		}
		if _, ok := template.Match(address); !ok {
			continue
		}
		length := len(template.Prefix())
		if length > longest || (length == longest && apimeta.IsStatusConditionTrue(resource.Status.Conditions, v1alpha1.ConditionAccepted)) {
			best, longest = resource, length
		}
	}
	return best
}

// readiness returns the Ready condition, or nil if the operator has not yet reconciled this spec.
func readiness(resource *v1alpha1.McpResource) *metav1.Condition {
	if resource.Status.ObservedGeneration != resource.Generation {
		return nil
	}
	return apimeta.FindStatusCondition(resource.Status.Conditions, v1alpha1.ConditionReady)
}

// whyNotReady says what is wrong and what to run, or "" if the resource is Ready.
func whyNotReady(resource *v1alpha1.McpResource) string {
	key := client.ObjectKeyFromObject(resource)
	switch ready := readiness(resource); {
	case ready == nil:
		return fmt.Sprintf("The operator has not yet reconciled the McpResource %s.\n"+
			"Check that it runs: kubectl get pods -A -l app.kubernetes.io/name=mcpres", key)
	case ready.Status != metav1.ConditionTrue:
		return fmt.Sprintf("The McpResource %s is not Ready (%s): %s\nSee more: kubectl describe mcpr %s -n %s",
			key, ready.Reason, ready.Message, key.Name, key.Namespace)
	}
	return ""
}
