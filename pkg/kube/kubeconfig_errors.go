package kube

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// client-go's complaints about a kubeconfig quote it, credentials included. These say the same without doing so.

var (
	yamlLine     = regexp.MustCompile(`yaml: (line \d+)`)
	repeatedName = regexp.MustCompile(`duplicate name ("[^"]*")`)
)

// explainLoadError returns an error about the kubeconfig called name that is safe to show.
func explainLoadError(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return err
	}
	if line := yamlLine.FindStringSubmatch(err.Error()); line != nil {
		return fmt.Errorf("%s is not a kubeconfig: its YAML is broken at %s", name, line[1])
	}
	if repeated := repeatedName.FindStringSubmatch(err.Error()); repeated != nil {
		return fmt.Errorf("%s lists the name %s twice: keep one of the two entries", name, repeated[1])
	}
	return fmt.Errorf("%s is not a kubeconfig in YAML or JSON: is it a bare token, or still in base64?", name)
}

// checkContext finds an address that does not parse, and the name of a missing user or cluster. client-go would
// then connect anonymously, or to no server.
func checkContext(file *clientcmdapi.Config, name string) error {
	context := file.Contexts[name]
	if context == nil {
		return nil
	}
	cluster := file.Clusters[context.Cluster]
	switch {
	case cluster == nil:
		return fmt.Errorf("has no cluster %q, which its context %s names", context.Cluster, name)
	case context.AuthInfo != "" && file.AuthInfos[context.AuthInfo] == nil:
		return fmt.Errorf("has no user %q, which its context %s names", context.AuthInfo, name)
	case cluster.ProxyURL != "" && !isURL(cluster.ProxyURL, "http", "https", "socks5"):
		return fmt.Errorf("gives cluster %q a proxy-url that is not an http, https or socks5 URL; "+
			"special characters in a password must be percent-encoded", context.Cluster)
	case strings.Contains(cluster.Server, "@") && !isURL(cluster.Server, "http", "https"):
		return fmt.Errorf("gives cluster %q a server that is not an http or https URL", context.Cluster)
	}
	return nil
}

// checkSecretFiles does not show a path that leads to no file, as it may be the secret itself in the wrong field.
func checkSecretFiles(file *clientcmdapi.Config, name string) error {
	context := file.Contexts[name]
	if context == nil || context.AuthInfo == "" {
		return nil
	}
	isMissing := func(path string) bool {
		_, err := os.Stat(path)
		return path != "" && err != nil
	}
	switch user := file.AuthInfos[context.AuthInfo]; {
	case isMissing(user.ClientKey):
		return fmt.Errorf("gives user %q a client-key that is no file: a key itself goes in client-key-data",
			context.AuthInfo)
	case isMissing(user.TokenFile) && user.Token == "":
		return fmt.Errorf("gives user %q a tokenFile that is no file: a token itself goes in token", context.AuthInfo)
	}
	return nil
}

// isURL also refuses an @ after the host: that is what a password with a bare slash in it looks like.
func isURL(text string, schemes ...string) bool {
	address, err := url.Parse(text)
	return err == nil && slices.Contains(schemes, address.Scheme) &&
		!strings.Contains(address.Path+address.RawQuery+address.Fragment, "@")
}
