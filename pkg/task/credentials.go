package task

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nightshift/nightshift/pkg/registry"
)

// Tekton writes a service account's credentials here, and copies them to $HOME only if it can.
const tektonCredentials = "/tekton/creds"

// FindRegistryLogins returns the options with which a registry client logs in wherever podman, Docker and oc would.
func FindRegistryLogins() registry.Options {
	if named := cmp.Or(os.Getenv("AUTHFILE"), os.Getenv("REGISTRY_AUTH_FILE")); named != "" {
		return registry.Options{AuthFiles: []string{named}}
	}
	home := os.Getenv("HOME")
	runtimeFile := within(os.Getenv("XDG_RUNTIME_DIR"), "containers/auth.json")
	files := existing(
		cmp.Or(runtimeFile, fmt.Sprintf("/run/containers/%d/auth.json", os.Getuid())),
		within(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), within(home, ".config")), "containers/auth.json"),
		within(os.Getenv("DOCKER_CONFIG"), "config.json"),
		within(home, ".docker/config.json"),
		within(tektonCredentials, ".docker/config.json"),
	)
	return registry.Options{AuthFiles: files, SkipBadAuthFiles: true}
}

func findGitCredentials() string {
	const name = ".git-credentials"
	return cmp.Or(existing(within(os.Getenv("HOME"), name), within(tektonCredentials, name))...)
}

// within returns "" if dir is, as it is when its variable is not set.
func within(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

func existing(paths ...string) (found []string) {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			found = append(found, path)
		}
	}
	return found
}
