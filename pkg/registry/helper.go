package registry

import (
	"context"
	"io"
	"os/exec"
	"time"

	"github.com/docker/docker-credential-helpers/client"
	"github.com/docker/docker-credential-helpers/credentials"
	"github.com/google/go-containerregistry/pkg/authn"
)

// A helperRequest is one host whose login one helper is asked for.
type helperRequest struct{ helper, host string }

// askHelper runs the program docker-credential-NAME for a host. A helper that fails leaves the login anonymous, as a
// public image needs none.
func (k *keychain) askHelper(ctx context.Context, name, host string) login {
	k.mu.Lock()
	defer k.mu.Unlock()
	asked := helperRequest{helper: name, host: host}
	if known, ok := k.fromHelpers[asked]; ok {
		return known
	}
	program := "docker-credential-" + name
	answer, err := client.Get(func(args ...string) client.Program {
		command := exec.CommandContext(ctx, program, args...)
		command.WaitDelay = time.Second
		return helper{command}
	}, host)

	var found login
	switch {
	case credentials.IsErrCredentialsNotFound(err): // The login stays anonymous.
	case err != nil: // The error quotes what the helper printed, which may be the secret.
		return login{problem: "the credential helper " + program + " is not installed, or failed"}
	case answer.Username == "<token>":
		found = login{config: authn.AuthConfig{IdentityToken: answer.Secret}, source: program}
	case answer.Secret != "":
		found = login{config: authn.AuthConfig{Username: answer.Username, Password: answer.Secret}, source: program}
	}
	k.fromHelpers[asked] = found
	return found
}

// helper is a client.Program that stops when its context ends. The one that the library offers takes no context.
type helper struct{ *exec.Cmd }

func (h helper) Input(in io.Reader) { h.Stdin = in }
