package promclient

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/spf13/pflag"
	"golang.org/x/net/http/httpguts"
	"k8s.io/client-go/rest"
)

// Options are the admin's settings. Nothing in an McpResource or a request changes them.
type Options struct {
	// URL is the server's. Without it there is no Client.
	URL string
	// TokenFile and PasswordFile are read for each request, so they may be rotated.
	TokenFile, Username, PasswordFile string
	CAFile                            string
	// Headers are sent with every request, each as NAME=VALUE.
	Headers []string
	// NamespaceLabel holds a series' namespace. The default is "namespace".
	NamespaceLabel string
	// Labels are required of every series, each as NAME=VALUE.
	Labels []string
}

// AddFlags binds the Options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.URL, "prometheus-url", "", "URL of the Prometheus that metrics sources query. With --local, also NAMESPACE/SERVICE:PORT.")
	flags.StringVar(&o.TokenFile, "prometheus-token-file", "", "File with a bearer token for Prometheus.")
	flags.StringVar(&o.Username, "prometheus-username", "", "User name for basic authentication to Prometheus.")
	flags.StringVar(&o.PasswordFile, "prometheus-password-file", "", "File with the password of --prometheus-username.")
	flags.StringVar(&o.CAFile, "prometheus-ca-file", "", "PEM certificates that verify Prometheus (default: the system's).")
	flags.StringArrayVar(&o.Headers, "prometheus-header", nil, "A header to send to Prometheus, such as X-Scope-OrgID=prod. Repeatable.")
	flags.StringVar(&o.NamespaceLabel, "prometheus-namespace-label", defaultNamespaceLabel, "The label that holds a series' namespace.")
	flags.StringArrayVar(&o.Labels, "prometheus-label", nil, "A label that every series must have, such as cluster=prod. Repeatable.")
}

const defaultNamespaceLabel = "namespace"

var serviceAddress = regexp.MustCompile(`^([a-z0-9][-a-z0-9]*)/([a-z0-9][-a-z0-9]*:[a-z0-9][-a-z0-9]*)(/[-\w/]*)?$`)

// endpoint returns the server's URL and the way to it. No error quotes the URL, which may hold a password.
func (o Options) endpoint(apiServer *rest.Config) (string, http.RoundTripper, error) {
	address := strings.TrimSpace(o.URL)
	if service := serviceAddress.FindStringSubmatch(address); service != nil {
		switch {
		case apiServer == nil:
			return "", nil, errors.New("--prometheus-url takes NAMESPACE/SERVICE:PORT only with --local; use http://SERVICE.NAMESPACE.svc:PORT")
		case o.TokenFile+o.Username+o.CAFile != "":
			return "", nil, errors.New("the API server passes no credentials or CA on to a Service; give --prometheus-url a URL")
		}
		host, _, err := rest.DefaultServerUrlFor(apiServer)
		if err != nil {
			return "", nil, err
		}
		transport, err := rest.TransportFor(apiServer)
		return host.JoinPath("api/v1/namespaces", service[1], "services", service[2], "proxy", service[3]).String(), transport, err
	}
	switch parsed, err := url.Parse(address); {
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return "", nil, errors.New("--prometheus-url must start with http:// or https://, or with --local be NAMESPACE/SERVICE:PORT")
	case parsed.User != nil || parsed.RawQuery != "":
		return "", nil, errors.New("--prometheus-url may not hold credentials or a query; use --prometheus-token-file or --prometheus-password-file")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = parallelSummaries + parallelQueries
	if o.CAFile != "" {
		pem, err := os.ReadFile(o.CAFile)
		if err != nil {
			return "", nil, fmt.Errorf("--prometheus-ca-file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return "", nil, errors.New("--prometheus-ca-file holds no PEM certificate")
		}
	}
	return address, transport, nil
}

func (o Options) headers() (http.Header, error) {
	headers := http.Header{}
	for _, pair := range o.Headers {
		name, value, ok := cutPair(pair)
		if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("--prometheus-header must be NAME=VALUE, such as X-Scope-OrgID=prod")
		}
		headers.Add(name, value)
	}
	return headers, nil
}

func (o Options) labels(namespaceLabel string) (map[string]string, error) {
	if !isLabelName(namespaceLabel) {
		return nil, fmt.Errorf("--prometheus-namespace-label: %q is not a valid label name", namespaceLabel)
	}
	labels := map[string]string{}
	for _, pair := range o.Labels {
		name, value, ok := cutPair(pair)
		switch {
		case !ok || !isLabelName(name) || strings.Contains(value, `"`):
			return nil, fmt.Errorf("--prometheus-label: %q is not NAME=VALUE without quotes, such as cluster=prod", pair)
		case name == namespaceLabel || labels[name] != "":
			return nil, fmt.Errorf("--prometheus-label: the label %s is set twice, or is the namespace label", name)
		}
		labels[name] = value
	}
	return labels, nil
}

func isLabelName(name string) bool {
	return model.LegacyValidation.IsValidLabelName(name) && !strings.HasPrefix(name, model.ReservedLabelPrefix)
}

func cutPair(pair string) (name, value string, ok bool) {
	name, value, _ = strings.Cut(pair, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	return name, value, name != "" && value != ""
}

// authorize adds the credentials to a request.
func (o Options) authorize(request *http.Request) error {
	switch {
	case o.TokenFile != "" && o.Username != "":
		return errors.New("--prometheus-token-file and --prometheus-username cannot be used together")
	case (o.Username == "") != (o.PasswordFile == ""):
		return errors.New("--prometheus-username and --prometheus-password-file must be used together")
	case o.TokenFile != "":
		token, err := readCredential(o.TokenFile)
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	case o.Username != "":
		password, err := readCredential(o.PasswordFile)
		request.SetBasicAuth(o.Username, password)
		return err
	}
	return nil
}

func readCredential(path string) (string, error) {
	data, err := os.ReadFile(path) //nolint:gosec // The admin names the file.
	if err != nil {
		return "", fmt.Errorf("reading the credential for Prometheus: %w", err)
	}
	credential := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if credential == "" || !httpguts.ValidHeaderFieldValue(credential) {
		return "", fmt.Errorf("%s must hold the credential for Prometheus on one line", path)
	}
	return credential, nil
}
