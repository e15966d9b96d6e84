package registry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/internal/textfile"
)

// A keychain maps "host" or "host/path" to credentials. go-containerregistry's own tries only the whole repository
// and the bare host, and failing those takes any entry on that host.
type keychain map[string]authn.AuthConfig

func readKeychain(path string) (keychain, error) {
	if path == "" {
		return nil, nil
	}
	text, err := textfile.Read(path, 4<<20)
	if err != nil {
		return nil, fmt.Errorf("reading the registry credentials: %w", err)
	}
	var file struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	// The decoder's message can quote the file, so it is left out.
	if len(bytes.TrimSpace(text)) > 0 && json.Unmarshal(text, &file) != nil {
		return nil, fmt.Errorf(`the registry credentials in %s are not JSON of the form {"auths": {"HOST": {"auth": "BASE64 of USER:PASSWORD"}}}`, path)
	}
	keys := keychain{}
	for _, key := range slices.Sorted(maps.Keys(file.Auths)) {
		if config := file.Auths[key]; config.Password != "" || config.IdentityToken != "" || config.RegistryToken != "" {
			keys[normalKey(key)] = config
		}
	}
	return keys, nil
}

// normalKey undoes the spellings that `docker login` leaves, such as https://index.docker.io/v1/.
func normalKey(key string) string {
	if _, rest, ok := strings.Cut(key, "://"); ok {
		key = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(rest, "/"), "/v1"), "/v2")
	}
	host, path, _ := strings.Cut(key, "/")
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	return strings.TrimSuffix(host+"/"+path, "/")
}

// find returns the entry that shares the most whole path segments with repo.
func (k keychain) find(repo name.Repository) (entry string, auth authn.Authenticator) {
	for key := repo.Name(); ; key = key[:strings.LastIndex(key, "/")] {
		if config, ok := k[key]; ok {
			return key, authn.FromConfig(config)
		}
		if !strings.Contains(key, "/") {
			return "", authn.Anonymous
		}
	}
}
