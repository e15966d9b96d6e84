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

// askHelper runs the program docker-credential-NAME for a host. A helper that fails leaves the login anonymous, as a
// public image needs none.
func (k *keychain) askHelper(ctx context.Context, name, host string) login {
	k.mu.Lock()
	defer k.mu.Unlock()
	if known, asked := k.fromHelpers[[2]string{name, host}]; asked {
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
	case credentials.IsErrCredentialsNotFound(err):
	case err != nil: // The error quotes what the helper printed, which may be the secret.
		return login{problem: "the credential helper " + program + " is not installed, or failed"}
	case answer.Username == "<token>":
		found = login{config: authn.AuthConfig{IdentityToken: answer.Secret}, source: program}
	case answer.Secret != "":
		found = login{config: authn.AuthConfig{Username: answer.Username, Password: answer.Secret}, source: program}
	}
	k.fromHelpers[[2]string{name, host}] = found
	return found
}

// A helper is a program that ends with its context, which the library's own does not.
type helper struct{ *exec.Cmd }

func (h helper) Input(in io.Reader) { h.Stdin = in }
