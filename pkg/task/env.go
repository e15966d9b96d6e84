package task

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/textfile"
	"github.com/nightshift/nightshift/pkg/network"
)

// Tekton writes a service account's credentials here, and copies them to $HOME only if it can.
const tektonCredentials = "/tekton/creds"

// Env is what a running task knows of its surroundings.
type Env struct {
	Log    logrus.FieldLogger
	Stdout io.Writer
	// Network trusts the mounted CA and carries --request-timeout.
	Network network.Policy
	// AuthFile and GitCredentialsFile are the credential files that were found, or empty.
	AuthFile, GitCredentialsFile string
	// Checkouts maps a repository's URL to a directory that stands in for it.
	Checkouts map[string]string
	// InPod reports whether the task runs in a cluster.
	InPod bool

	line *commandLine
}

func newEnv(line *commandLine, log *logrus.Logger, stdout io.Writer) (*Env, error) {
	roots, err := trustedRoots(line.ca.CertPath)
	if err != nil {
		return nil, err
	}
	home := os.Getenv("HOME")
	env := &Env{
		Log: log, Stdout: stdout, line: line,
		Network:            network.Policy{Timeout: line.common.RequestTimeout, RootCAs: roots, Log: log},
		AuthFile:           cmp.Or(line.common.AuthFile, FindAuthFile()),
		GitCredentialsFile: firstFile([2]string{home, ".git-credentials"}, [2]string{tektonCredentials, ".git-credentials"}),
		Checkouts:          map[string]string{},
		InPod:              os.Getenv("KUBERNETES_SERVICE_HOST") != "",
	}
	for _, pair := range line.common.Checkouts {
		url, dir, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, usageError{fmt.Errorf("--git takes URL=DIR, not %q", pair)}
		}
		env.Checkouts[url] = dir
	}
	return env, nil
}

// Git returns a client with the task's credentials and checkouts. In a pod it follows only http and https URLs.
func (e *Env) Git() gitsource.Client {
	return gitsource.Client{Network: e.Network, CredentialsFile: e.GitCredentialsFile, Checkouts: e.Checkouts, AllowLocal: !e.InPod}
}

// FindAuthFile returns the registry credentials file that Tekton, podman or Docker wrote, or "" if there is none.
func FindAuthFile() string {
	home := os.Getenv("HOME")
	return cmp.Or(os.Getenv("AUTHFILE"), os.Getenv("REGISTRY_AUTH_FILE"), firstFile(
		[2]string{os.Getenv("DOCKER_CONFIG"), "config.json"},
		[2]string{os.Getenv("XDG_RUNTIME_DIR"), "containers/auth.json"},
		[2]string{home, ".docker/config.json"},
		[2]string{home, ".config/containers/auth.json"},
		[2]string{tektonCredentials, ".docker/config.json"},
	))
}

// firstFile takes pairs of a directory, which may be unset, and a name.
func firstFile(places ...[2]string) string {
	for _, place := range places {
		path := filepath.Join(place[:]...)
		if _, err := os.Stat(path); err == nil && place[0] != "" {
			return path
		}
	}
	return ""
}

// trustedRoots adds the bundle at path to the system's roots. Without a bundle it returns nil, which means the
// system's alone.
func trustedRoots(path string) (*x509.CertPool, error) {
	bundle, err := textfile.Read(path, 16<<20)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(bundle)) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the CA bundle: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("reading the system's certificate authorities: %w", err)
	}
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("the CA bundle %s holds no PEM certificate: check caTrustConfigMapName and caTrustConfigMapKey", path)
	}
	return roots, nil
}
