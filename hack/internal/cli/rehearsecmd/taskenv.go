package rehearsecmd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
)

// A task sees only these of the user's environment variables: enough to read git and registries.
var (
	networkVariables = []string{
		"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	}
	// These say where the logins are. A task has another working directory, so they must be absolute.
	loginPaths = []string{"HOME", "AUTHFILE", "REGISTRY_AUTH_FILE", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"}
	// Credential helpers need these to reach a keyring.
	helperVariables = []string{"DBUS_SESSION_BUS_ADDRESS", "GNUPGHOME", "PASSWORD_STORE_DIR"}
)

func taskEnv(timeout time.Duration, checkouts map[string]string, withLogins bool) []string {
	env := []string{"NIGHTSHIFT_REQUEST_TIMEOUT=" + timeout.String()}
	var mirrors []string
	for url, dir := range checkouts {
		mirrors = append(mirrors, url+"="+dir)
	}
	if len(mirrors) > 0 {
		env = append(env, "NIGHTSHIFT_GIT="+strings.Join(mirrors, "\n"))
	}
	passed := networkVariables
	if withLogins {
		passed = slices.Concat(networkVariables, loginPaths, helperVariables)
	}
	for _, name := range passed {
		value := os.Getenv(name)
		if value == "" {
			continue
		}
		if slices.Contains(loginPaths, name) {
			value, _ = filepath.Abs(value)
		}
		env = append(env, name+"="+value)
	}
	return env
}

// checkoutDirs reads --git into an absolute directory for each URL.
func (r *rehearse) checkoutDirs() (map[string]string, error) {
	dirs, err := command.Pairs("--git", "URL=DIR", r.checkouts)
	if err != nil {
		return nil, err
	}
	for url, dir := range dirs {
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("--git: %w", err)
		}
		if dirs[url], err = filepath.Abs(dir); err != nil {
			return nil, err
		}
	}
	return dirs, nil
}
