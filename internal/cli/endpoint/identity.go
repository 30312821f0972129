package endpoint

import (
	"cmp"
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access/login"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// Identity says under whose name the kubeconfig's user reads. The zero value is IdentityAuto.
type Identity string

// The identities.
const (
	// IdentityAuto is IdentityShared for those who may mint that account's tokens, and else IdentitySelf.
	// Where namespaces opt in, someone who may read all namespaces gets IdentitySelf, which shows more.
	IdentityAuto Identity = "auto"
	// IdentitySelf is the user's own name and groups.
	IdentitySelf Identity = "self"
	// IdentityShared is the chart's account for the CLI, which reads every namespace that the chart names.
	IdentityShared Identity = "shared"
)

// issuers chooses whom to read as, in order of preference. With --url, install is nil unless the identity
// is the shared one.
func (c *cluster) issuers(ctx context.Context, o Options, install *install) ([]issuer, error) {
	self := c.loginIssuer()
	switch {
	case o.ServiceAccount != "":
		named, err := c.namedIssuer(o, install)
		return []issuer{named}, err
	case o.Identity == IdentitySelf:
		return []issuer{self}, nil
	case install.Annotations[accountAnnotation] != "":
		shared := c.sharedIssuer(o, install)
		switch {
		case o.Identity == IdentityShared || !install.takesLogins():
			return []issuer{shared}, nil
		case install.selfService() && c.mayReadEverything(ctx):
			// The shared account does not read the namespaces that opted in.
			return []issuer{self, shared}, nil
		}
		return []issuer{shared, self}, nil
	case o.Identity == IdentityShared:
		return nil, fmt.Errorf("the install %s has no shared account, since the chart's client.enabled is off\nPass --identity self or --service-account NAMESPACE/NAME", install)
	case install.takesLogins():
		return []issuer{self}, nil
	}
	return []issuer{noToken}, nil
}

func (i *install) takesLogins() bool { return i.Annotations[loginsAnnotation] == "true" }

func (i *install) selfService() bool { return i.Annotations[selfServiceAnnotation] == "true" }

// mayReadEverything reports whether the kubeconfig's user may read the McpResources of all namespaces.
// If the review fails, the shared account is used, and its notice says what that leaves out.
func (c *cluster) mayReadEverything(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	allowed, _ := kubewatch.May(ctx, c.client, authorizationv1.ResourceAttributes{Verb: "get", Group: v1alpha1.GroupVersion.Group, Resource: "mcpresources", Subresource: "content"})
	return allowed
}

func (c *cluster) sharedIssuer(o Options, install *install) issuer {
	account := types.NamespacedName{Namespace: install.Namespace, Name: install.Annotations[accountAnnotation]}
	audience := cmp.Or(o.Audience, install.Annotations[audienceAnnotation], defaultAudience)
	shared := accountIssuer(c.client.CoreV1(), account, audience, askForAccess(install.Namespace, install.Name))
	if install.selfService() {
		shared.notice = "Not included: namespaces that opted in through selfService, because the shared ServiceAccount " + account.Name +
			" cannot read them. To read those, run mcpres with --identity self."
		if !install.takesLogins() {
			shared.notice += " An admin must first set the chart's login.users or login.groups."
		}
	}
	return shared
}

func (c *cluster) namedIssuer(o Options, install *install) (issuer, error) {
	account, err := c.parseName("--service-account", o.ServiceAccount)
	if err != nil {
		return issuer{}, err
	}
	audience := cmp.Or(o.Audience, defaultAudience)
	if install != nil && o.Audience == "" {
		audience = cmp.Or(install.Annotations[audienceAnnotation], defaultAudience)
		// Anyone can label a Service. If it named the API server's audience, its pods would be sent
		// a working credential of another namespace.
		if audience != defaultAudience && account.Namespace != install.Namespace {
			return issuer{}, fmt.Errorf("the Service %s asks for a token of %s with the audience %q\nIf that is intended, confirm it: --audience %[3]q",
				install, account, audience)
		}
	}
	grant := fmt.Sprintf("An admin can allow it. You can then use all of that account's permissions, against the API server too:\n"+
		"  kubectl create role mint-%[2]s -n %[1]s --verb create --resource serviceaccounts/token --resource-name %[2]s\n"+
		"  kubectl create rolebinding mint-%[2]s -n %[1]s --role mint-%[2]s --user USER", account.Namespace, account.Name)
	return accountIssuer(c.client.CoreV1(), account, audience, grant), nil
}

// accountIssuer mints tokens of a ServiceAccount. grant says how to get the permission for that.
func accountIssuer(client corev1client.ServiceAccountsGetter, account types.NamespacedName, audience, grant string) issuer {
	issue := func(ctx context.Context) (string, error) {
		reply, err := client.ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name,
			&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
				Audiences:         []string{audience},
				ExpirationSeconds: new(int64(tokenLifetime.Seconds())),
			}}, metav1.CreateOptions{})
		switch {
		case apierrors.IsForbidden(err):
			return "", refusef("you may not mint a token for the ServiceAccount %s\n%s", account, grant)
		case apierrors.IsNotFound(err):
			return "", refusef("the ServiceAccount %s was not found\nTo list them: kubectl get serviceaccounts -n %s", account, account.Namespace)
		case err != nil:
			return "", fmt.Errorf("minting a token for %s: %w", account, err)
		}
		return reply.Status.Token, nil
	}
	advice := fmt.Sprintf("it does not accept a new token of %s with the audience %q\n"+
		"Pass the operator's audience with --audience, and check that --context names its cluster.", account, audience)
	return issuer{issue: issue, reuse: tokenLifetime / 2, advice: advice}
}

// loginIssuer issues tokens of the kubeconfig's user.
func (c *cluster) loginIssuer() issuer {
	issue := func(ctx context.Context) (string, error) {
		token, request, err := login.New(tokenLifetime)
		if err == nil {
			_, err = c.client.CertificatesV1().CertificateSigningRequests().Create(ctx, request, metav1.CreateOptions{})
		}
		switch {
		case apierrors.IsForbidden(err):
			return "", refusef("you may not log in to mcpres: %v\n%s", err, askForLogin)
		case err != nil:
			return "", fmt.Errorf("logging in: %w", err)
		}
		return token, nil
	}
	const advice = "it does not accept a new login\nCheck that --context names its cluster. " +
		"An admin turns logins on with the chart's login.users or login.groups (the flag --kubeconfig-logins)."
	return issuer{issue: issue, reuse: tokenLifetime / 2, advice: advice}
}
