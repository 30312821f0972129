package endpoint

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// What the chart puts on its Service.
const (
	installLabel          = "app.kubernetes.io/name=mcpres"
	portName              = "mcp"
	audienceAnnotation    = "mcpres.dev/audience"
	accountAnnotation     = "mcpres.dev/client-service-account"
	loginsAnnotation      = "mcpres.dev/logins"
	selfServiceAnnotation = "mcpres.dev/self-service"
	caConfigMapAnnotation = "mcpres.dev/ca-configmap"
)

const apiTimeout = 30 * time.Second

// cluster is the API server, as the kubeconfig's user.
type cluster struct {
	config    *rest.Config
	client    kubernetes.Interface
	namespace string
}

func openCluster(kubeconfig Kubeconfig) (*cluster, error) {
	config, namespace, err := kubeconfig()
	if err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(config)
	return &cluster{config: config, client: client, namespace: namespace}, err
}

// parseName reads NAMESPACE/NAME, or a NAME in the user's namespace.
func (c *cluster) parseName(flag, value string) (types.NamespacedName, error) {
	namespace, name, qualified := strings.Cut(strings.TrimSpace(value), "/")
	if !qualified {
		namespace, name = c.namespace, namespace
	}
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return types.NamespacedName{}, fmt.Errorf("%s must be NAMESPACE/NAME, in lower case, not %q", flag, value)
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, nil
}

// install is the Service of an mcpres, and its port for MCP.
type install struct {
	*corev1.Service
	port corev1.ServicePort
}

func asInstall(service *corev1.Service) (*install, bool) {
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == portName })
	if i < 0 || len(service.Spec.Selector) == 0 {
		return nil, false
	}
	return &install{Service: service, port: service.Spec.Ports[i]}, true
}

func (i *install) String() string { return i.Namespace + "/" + i.Name }

func (i *install) secure() bool { return i.port.AppProtocol != nil && *i.port.AppProtocol == "https" }

// find returns the named install, or else the only one that the user can see.
func (c *cluster) find(ctx context.Context, named string) (*install, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	if named != "" {
		return c.get(ctx, named)
	}

	found, err := c.list(ctx, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		found, err = c.listUsual(ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, errors.New("mcpres is not installed in this cluster: no Service has the label " + installLabel +
			"\nCheck the context with `kubectl config current-context`, or install it from a checkout:" +
			"\n  helm install mcpres charts/mcpres -n mcpres-system --create-namespace" +
			"\nOr read with your own permissions and no install: add --local -n NAMESPACE")
	case len(found) > 1:
		// None is preferred, or a look-alike in the right namespace would be sent the token.
		var choices strings.Builder
		for _, install := range found {
			fmt.Fprintf(&choices, "\n  --service %s", install)
		}
		return nil, fmt.Errorf("mcpres is installed %d times; choose one:%s", len(found), &choices)
	}
	return found[0], nil
}

func (c *cluster) get(ctx context.Context, named string) (*install, error) {
	name, err := c.parseName("--service", named)
	if err != nil {
		return nil, err
	}
	service, err := c.client.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("the Service %s was not found\nTo find mcpres: kubectl get services -A -l %s", name, installLabel)
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("you may not get the Service %s\n%s", name, askForAccess(name.Namespace, name.Name))
	case err != nil:
		return nil, fmt.Errorf("looking for mcpres: %w", err)
	}
	install, ok := asInstall(service)
	if !ok {
		return nil, fmt.Errorf("the Service %s does not belong to mcpres: it needs a selector and a port named %s", name, portName)
	}
	return install, nil
}

func (c *cluster) list(ctx context.Context, namespace string) ([]*install, error) {
	services, err := c.client.CoreV1().Services(namespace).List(ctx, metav1.ListOptions{LabelSelector: installLabel})
	if err != nil {
		return nil, fmt.Errorf("looking for mcpres: %w", err)
	}
	var found []*install
	for i := range services.Items {
		if install, ok := asInstall(&services.Items[i]); ok {
			found = append(found, install)
		}
	}
	return found, nil
}

// listUsual is for a user who may not list Services everywhere.
func (c *cluster) listUsual(ctx context.Context) ([]*install, error) {
	namespaces := slices.Compact(slices.Sorted(slices.Values([]string{c.namespace, "mcpres-system", "mcpres", "default"})))
	var found []*install
	for _, namespace := range namespaces {
		here, err := c.list(ctx, namespace)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		found = append(found, here...)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("you may not list Services in all namespaces, and see no mcpres in %s\n"+
			"If it is elsewhere, name it with --service NAMESPACE/NAME.\n%s", strings.Join(namespaces, ", "), askForAccess("NAMESPACE", "mcpres"))
	}
	return found, nil
}

// authority returns the certificates that verify the install, or nil for the system's.
func (c *cluster) authority(ctx context.Context, install *install) (*x509.CertPool, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	name := install.Annotations[caConfigMapAnnotation]
	if name == "" {
		return nil, nil
	}
	published, err := c.client.CoreV1().ConfigMaps(install.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("mcpres uses TLS, and its CA cannot be read: %w\nPass it with --ca-file", err)
	}
	return certificates([]byte(published.Data["ca.crt"]), "ConfigMap "+install.Namespace+"/"+name)
}

// askForLogin says how to get the permissions that the chart's roles for logins hold.
const askForLogin = "An admin can add you to the chart's login.users or login.groups. You then read what RBAC grants to your own name."

// askForAccess says how to get the permissions that the CLI needs, the narrower way first.
func askForAccess(namespace, release string) string {
	return askForLogin + fmt.Sprintf("\nTo read every namespace in the chart's namespaces value, including other teams', you need client.users or client.groups, or:\n"+
		"  kubectl create rolebinding %[2]s-connect-USER -n %[1]s --role %[2]s-connect --user USER", namespace, release)
}
