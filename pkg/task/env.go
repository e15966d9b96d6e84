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
	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/internal/reason"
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
	// Release and PipelineRun are the params release and pipelineRun, each namespace/name or "".
	Release, PipelineRun string
	// Offline is set in a rehearsal that asks no outside registry. A client made with RegistryOptions then refuses to.
	Offline bool
	// Patient is set if requests keep retrying through an outage.
	Patient bool

	line *commandLine
	// checkouts maps a repository's URL to a directory that stands in for it.
	checkouts map[string]string
	sections  map[string]json.RawMessage
}

func newEnv(line *commandLine, log *logrus.Logger, stdout io.Writer) (*Env, error) {
	roots, err := trustedRoots(line.params.CertPath)
	if err != nil {
		return nil, reason.BadCredentials.About("", err)
	}
	patience := line.params.Patience
	policy := network.Policy{Timeout: line.common.RequestTimeout, RootCAs: roots, Log: log}
	if patience > 0 {
		policy = policy.WithPatience(patience)
	}
	env := &Env{
		Log: log, Stdout: stdout, Network: policy,
		Release: line.params.Release, PipelineRun: line.params.PipelineRun,
		Patient: patience > 0, Offline: line.common.OnlyRegistry != "",
		line: line, checkouts: map[string]string{},
	}
	// The variable has one pair on each line.
	isLineBreak := func(r rune) bool { return r == '\n' }
	for _, pair := range strings.FieldsFunc(strings.Join(line.common.Checkouts, "\n"), isLineBreak) {
		url, dir, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, exit.With(fmt.Errorf("--git takes URL=DIR, not %q", pair), exit.Usage)
		}
		env.checkouts[url] = dir
	}
	return env, nil
}

// Git returns a client with the task's credentials and checkouts. In a pod it follows only http and https URLs.
func (e *Env) Git() gitsource.Client {
	inPod := os.Getenv("KUBERNETES_SERVICE_HOST") != ""
	return gitsource.Client{
		Network: e.Network, CredentialsFile: findGitCredentials(), Checkouts: e.checkouts, AllowLocal: !inPod,
	}
}

// RegistryOptions say where the task's registry credentials are.
func (e *Env) RegistryOptions() registry.Options {
	options := FindRegistryLogins()
	if named := e.line.common.AuthFile; named != "" {
		options = registry.Options{AuthFiles: []string{named}}
	}
	options.OnlyHost = e.line.common.OnlyRegistry
	return options
}

// trustedRoots adds the bundle at path to the system's roots. Without a bundle it returns nil, which means the
// system's alone.
func trustedRoots(path string) (*x509.CertPool, error) {
	bundle, err := disk.ReadText(path, 16<<20)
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
