package task

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/textfile"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// Env is what a running task knows of its surroundings.
type Env struct {
	Log    logrus.FieldLogger
	Stdout io.Writer
	// Network trusts the mounted CA and carries --request-timeout and the param patience.
	Network network.Policy
	// AuthFile and GitCredentialsFile are the first credential files that were found, or empty.
	AuthFile, GitCredentialsFile string
	// Checkouts maps a repository's URL to a directory that stands in for it.
	Checkouts map[string]string
	// InPod reports whether the task runs in a cluster.
	InPod bool
	// Offline is set in a rehearsal that asks no outside registry. A client made with RegistryOptions then refuses to.
	Offline bool
	// Patient is set if outages are to be ridden out.
	Patient bool

	line     *commandLine
	logins   registry.Options
	sections map[string]json.RawMessage
}

func newEnv(line *commandLine, log *logrus.Logger, stdout io.Writer) (*Env, error) {
	roots, err := trustedRoots(line.ca.CertPath)
	if err != nil {
		return nil, err
	}
	logins := registry.Options{AuthFile: line.common.AuthFile}
	if logins.AuthFile == "" {
		logins = FindRegistryLogins()
	}
	patience := line.run.patience.Value
	policy := network.Policy{Timeout: line.common.RequestTimeout, RootCAs: roots, Log: log}
	if patience > 0 {
		policy = policy.WithPatience(patience)
	}
	env := &Env{
		Log: log, Stdout: stdout, line: line, logins: logins,
		Network:            policy,
		Patient:            patience > 0,
		Offline:            line.common.OnlyRegistry != "",
		AuthFile:           logins.AuthFile,
		GitCredentialsFile: findGitCredentials(),
		Checkouts:          map[string]string{},
		InPod:              os.Getenv("KUBERNETES_SERVICE_HOST") != "",
	}
	// The variable has one pair on each line.
	isLineBreak := func(r rune) bool { return r == '\n' }
	for _, pair := range strings.FieldsFunc(strings.Join(line.common.Checkouts, "\n"), isLineBreak) {
		url, dir, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, exit.With(fmt.Errorf("--git takes URL=DIR, not %q", pair), exit.Usage)
		}
		env.Checkouts[url] = dir
	}
	return env, nil
}

// Git returns a client with the task's credentials and checkouts. In a pod it follows only http and https URLs.
func (e *Env) Git() gitsource.Client {
	return gitsource.Client{
		Network: e.Network, CredentialsFile: e.GitCredentialsFile, Checkouts: e.Checkouts, AllowLocal: !e.InPod,
	}
}

// RegistryOptions say where the task's registry credentials are.
func (e *Env) RegistryOptions() registry.Options {
	options := e.logins
	if e.AuthFile != e.logins.AuthFile { // The task has chosen another file.
		options = registry.Options{AuthFile: e.AuthFile}
	}
	if e.Offline {
		options.OnlyHost = e.line.common.OnlyRegistry
	}
	return options
}

// trustedRoots adds the bundle at path to the system's roots. Without a bundle it returns nil, which means the
// system's alone.
func trustedRoots(path string) (*x509.CertPool, error) {
	bundle, err := textfile.Read(path, 16<<20)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the CA bundle: %w", err)
	}
	if len(bytes.TrimSpace(bundle)) == 0 {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("reading the system's certificate authorities: %w", err)
	}
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("the CA bundle %s holds no PEM certificate: "+
			"check caTrustConfigMapName and caTrustConfigMapKey", path)
	}
	return roots, nil
}
