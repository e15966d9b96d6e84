package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/internal/disk"
)

// A keychain finds the login for a repository as podman does: in the first file that has one, by the longest matching
// path. go-containerregistry's own reads one file only, refuses all of it for one bad entry, and may send the
// credentials of one repository to another on the same host.
type keychain struct {
	files []authFile

	mu sync.Mutex
	// fromHelpers keeps each helper's answer for each host, as a helper may be slow or ask the user.
	fromHelpers map[helperRequest]login
}

// An authFile is in the format of Docker's config.json.
type authFile struct {
	// Auths are decoded only when they are used, so that a bad one harms no other host.
	Auths        map[string]json.RawMessage `json:"auths"`
	HostHelpers  map[string]string          `json:"credHelpers"`
	CommonHelper string                     `json:"credsStore"`

	path       string
	unreadable error
}

// A login is what the keychain has for a repository. The zero value is anonymous.
type login struct {
	config authn.AuthConfig
	// source says where the credentials are from. problem says why those that were meant cannot be used.
	source, problem string
}

func (l login) authenticator() authn.Authenticator {
	if l.source == "" {
		return authn.Anonymous
	}
	return authn.FromConfig(l.config)
}

func readKeychain(options Options) (*keychain, error) {
	keys := &keychain{fromHelpers: map[helperRequest]login{}}
	for _, path := range options.AuthFiles {
		file := readAuthFile(path)
		if file.unreadable != nil && !options.SkipBadAuthFiles {
			return nil, file.unreadable
		}
		keys.files = append(keys.files, file)
	}
	return keys, nil
}

func readAuthFile(path string) authFile {
	text, err := disk.ReadText(path, 4<<20)
	if err != nil {
		return authFile{unreadable: fmt.Errorf("reading the registry credentials: %w", err)}
	}
	file := authFile{path: path}
	// The decoder's message can quote the file, so it is left out.
	if len(bytes.TrimSpace(text)) > 0 && json.Unmarshal(text, &file) != nil {
		return authFile{unreadable: fmt.Errorf("the registry credentials in %s are not JSON of the form "+
			`{"auths": {"HOST": {"auth": "BASE64 of USER:PASSWORD"}}}`, path)}
	}
	return file
}

// find returns the first login that a file has for repo. If none has one, it has the first problem that was met.
func (k *keychain) find(ctx context.Context, repo name.Repository) login {
	var problem string
	for _, file := range k.files {
		found := k.findIn(ctx, file, repo)
		if found.source != "" {
			return found
		}
		problem = cmp.Or(problem, found.problem)
	}
	return login{problem: problem}
}

// findIn asks the host's own helper if the file names one. Otherwise it tries the entries, and then the common helper.
func (k *keychain) findIn(ctx context.Context, file authFile, repo name.Repository) login {
	if file.unreadable != nil {
		return login{problem: file.unreadable.Error()}
	}
	for _, host := range slices.Sorted(maps.Keys(file.HostHelpers)) {
		if normalKey(host) == repo.RegistryStr() {
			return k.askHelper(ctx, file.HostHelpers[host], host)
		}
	}
	entry := file.entryFor(repo)
	if entry.source != "" || file.CommonHelper == "" {
		return entry
	}
	host := repo.RegistryStr()
	if host == name.DefaultRegistry {
		host = authn.DefaultAuthKey
	}
	stored := k.askHelper(ctx, file.CommonHelper, host)
	stored.problem = cmp.Or(stored.problem, entry.problem)
	return stored
}

// entryFor returns the entry with a secret that shares the most whole path segments with repo.
func (f authFile) entryFor(repo name.Repository) login {
	keys := slices.Sorted(maps.Keys(f.Auths))
	for prefix := repo.Name(); prefix != "."; prefix = path.Dir(prefix) {
		for _, key := range keys {
			if normalKey(key) != prefix {
				continue
			}
			var config authn.AuthConfig
			if json.Unmarshal(f.Auths[key], &config) != nil {
				return login{problem: fmt.Sprintf("the entry %q of %s is not BASE64 of USER:PASSWORD", key, f.path)}
			}
			if config.Password != "" || config.IdentityToken != "" || config.RegistryToken != "" {
				return login{config: config, source: fmt.Sprintf("the entry %q", prefix)}
			}
		}
	}
	return login{}
}

// normalKey undoes the spellings that `docker login` leaves, such as https://index.docker.io/v1/.
func normalKey(key string) string {
	if _, rest, ok := strings.Cut(key, "://"); ok {
		key = rest
		for _, ending := range []string{"/", "/v1", "/v2"} {
			key = strings.TrimSuffix(key, ending)
		}
	}
	host, path, _ := strings.Cut(key, "/")
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	return strings.TrimSuffix(host+"/"+path, "/")
}
