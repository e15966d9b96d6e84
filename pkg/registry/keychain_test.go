package registry_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task"
)

// privateRegistry returns an image that only the user with the right secret can read. expand turns HOST in a text
// into the registry's host, and RIGHT and WRONG into entries of an auth file.
func privateRegistry(t *testing.T) (image string, expand func(string) string) {
	s := tasktest.Sandbox(t)
	s.Registry.RequireLogin("user", "right-secret")
	entry := func(secret string) string {
		return fmt.Sprintf(`{"auth": %q}`, base64.StdEncoding.EncodeToString([]byte("user:"+secret)))
	}
	words := strings.NewReplacer("HOST", s.Registry.Host, "RIGHT", entry("right-secret"), "WRONG", entry("wrong-secret"))
	return s.Registry.Push("team/cpo", sandbox.Image{}), words.Replace
}

// wantLogin checks that the login worked, or else that it was denied with the complaint and with no secret.
func wantLogin(t *testing.T, err error, complaint string) {
	t.Helper()
	if complaint == "" {
		tasktest.NoError(t, err)
		return
	}
	tasktest.ErrorContains(t, err, complaint)
	tasktest.Lacks(t, err.Error(), "-secret")
	tasktest.Equal(t, errors.Is(err, registry.ErrDenied), true)
}

func TestEntriesOfAnAuthFile(t *testing.T) {
	t.Parallel()
	image, expand := privateRegistry(t)
	for name, c := range map[string]struct{ auths, complaint string }{
		"whole segments":           {auths: `"HOST": WRONG, "HOST/team": RIGHT, "HOST/team/cp": WRONG`},
		"the repository":           {auths: `"HOST/team": WRONG, "HOST/team/cpo": RIGHT`},
		"docker's prefix":          {auths: `"https://HOST/v1/": RIGHT`},
		"an entry with no secret":  {auths: `"HOST": RIGHT, "HOST/team": {}`},
		"bad entries of two hosts": {auths: `"a.example.com": {"auth": "%%%"}, "b.example.com": 1, "HOST": RIGHT`},
		"a bad entry of this host": {auths: `"HOST": {"auth": "plain-secret"}`, complaint: "is not BASE64 of USER:PASSWORD"},
		"a sibling":                {auths: `"HOST/other": RIGHT`, complaint: "no credentials for"},
		"refused":                  {auths: `"HOST/team": WRONG`, complaint: `/team"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := tasktest.Dir(t, map[string]string{"auth.json": expand("\ufeff" + `{"auths": {` + c.auths + "}}\r\n")})
			client := newClient(tasktest.Quick, registry.Options{AuthFiles: []string{filepath.Join(dir, "auth.json")}})
			wantLogin(t, resolve(t.Context(), client, image), c.complaint)
		})
	}
}

func TestAuthFileThatCannotBeRead(t *testing.T) {
	t.Parallel()
	dir := tasktest.Dir(t, map[string]string{"plain": "user:plain-secret"})
	for file, complaint := range map[string]string{"plain": "are not JSON", "absent": "reading the registry credentials"} {
		_, err := registry.New(tasktest.Quick, registry.Options{AuthFiles: []string{filepath.Join(dir, file)}})
		expect.Reason(t, err, reason.BadCredentials, complaint)
		tasktest.Lacks(t, err.Error(), "-secret")
	}
}

// installHelpers makes the only programs on PATH these credential helpers. It returns a file that gets a line for
// each helperRequest to the one that knows the login.
func installHelpers(t *testing.T, expand func(string) string) (questions string) {
	dir := t.TempDir()
	questions = filepath.Join(dir, "questions")
	for name, script := range map[string]string{
		"knows": `read -r host; echo "$1 $host" >> '` + questions + `'
			[ "$host" = HOST ] && echo '{"Username": "user", "Secret": "right-secret"}'`,
		"empty":  `echo 'credentials not found in native keychain'; exit 1`,
		"broken": `echo 'cannot unlock right-secret'; exit 1`,
	} {
		program := filepath.Join(dir, "docker-credential-"+name)
		tasktest.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\n"+expand(script)+"\n"), 0o700))
	}
	t.Setenv("PATH", dir)
	return questions
}

func TestLogsInWherePodmanAndDockerWould(t *testing.T) {
	const podman, config, docker = "run/containers/auth.json", "xdg/containers/auth.json", ".docker/config.json"
	const right, wrong = `{"auths": {"HOST": RIGHT}}`, `{"auths": {"HOST": WRONG}}`
	type files = map[string]string
	image, expand := privateRegistry(t)
	installHelpers(t, expand)
	for name, c := range map[string]struct {
		files     files
		complaint string
	}{
		"podman's file is empty":         {files: files{podman: "", docker: right}},
		"podman has logged out":          {files: files{podman: `{"auths": {}}`, docker: right}},
		"podman knows another host":      {files: files{podman: `{"auths": {"a.example.com": WRONG}}`, docker: right}},
		"podman's entry is bad":          {files: files{podman: `{"auths": {"HOST": {"auth": "%"}}}`, docker: right}},
		"podman's file is not JSON":      {files: files{podman: "{,}", docker: right}},
		"the only file is not JSON":      {files: files{docker: "{,}"}, complaint: "are not JSON"},
		"podman comes first":             {files: files{podman: right, docker: wrong}},
		"XDG_CONFIG_HOME":                {files: files{config: right, docker: wrong}},
		"credsStore":                     {files: files{docker: `{"auths": {"HOST": {}}, "credsStore": "knows"}`}},
		"credsStore beside a bad entry":  {files: files{docker: `{"auths": {"HOST": {"auth": "%"}}, "credsStore": "knows"}`}},
		"credsStore beside a good entry": {files: files{docker: `{"auths": {"HOST": RIGHT}, "credsStore": "absent"}`}},
		"credHelpers comes first": {files: files{
			docker: `{"auths": {"HOST": WRONG}, "credsStore": "broken", "credHelpers": {"HOST": "knows"}}`,
		}},
		"the helper of another host": {files: files{
			docker: `{"auths": {"HOST": RIGHT}, "credHelpers": {"a.example.com": "broken"}}`,
		}},
		"a helper that has nothing": {files: files{podman: `{"credHelpers": {"HOST": "empty"}}`, docker: right}},
		"nothing anywhere": {
			files: files{docker: `{"credsStore": "empty"}`}, complaint: "/team/cpo, or the repository does not exist",
		},
		"a helper that fails": {
			files: files{docker: `{"credsStore": "broken"}`}, complaint: "docker-credential-broken is not installed, or failed",
		},
		"a helper that is not installed": {
			files: files{podman: `{"credsStore": "absent"}`, docker: "{}"}, complaint: "docker-credential-absent is not",
		},
	} {
		t.Run(name, func(t *testing.T) {
			for path, text := range c.files {
				c.files[path] = expand(text)
			}
			home := tasktest.Dir(t, c.files)
			t.Setenv("HOME", home)
			t.Setenv("XDG_RUNTIME_DIR", filepath.Join(home, "run"))
			t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "xdg"))
			for _, variable := range []string{"AUTHFILE", "REGISTRY_AUTH_FILE", "DOCKER_CONFIG"} {
				t.Setenv(variable, "")
			}
			client := newClient(tasktest.Quick, task.FindRegistryLogins())
			wantLogin(t, resolve(t.Context(), client, image), c.complaint)
		})
	}
}

func TestHelperIsAskedOnceForAHost(t *testing.T) {
	image, expand := privateRegistry(t)
	questions := installHelpers(t, expand)
	dir := tasktest.Dir(t, map[string]string{"config.json": `{"credsStore": "knows"}`})
	client := newClient(tasktest.Quick, registry.Options{AuthFiles: []string{filepath.Join(dir, "config.json")}})
	tasktest.NoError(t, resolve(t.Context(), client, image))
	expect.Is(t, resolve(t.Context(), client, expand("HOST/team/other:v1")), registry.ErrNotFound)
	tasktest.Equal(t, string(tasktest.ReadFile(t, questions)), expand("get HOST\n"))
}

func TestPublicImageNeedsNoHelper(t *testing.T) {
	s := tasktest.Sandbox(t)
	t.Setenv("PATH", t.TempDir())
	file := s.WriteFile("config.json", []byte(`{"credsStore": "absent"}`))
	options := registry.Options{AuthFiles: []string{file}}
	image := s.Registry.Push("team/cpo", sandbox.Image{})
	tasktest.NoError(t, resolve(t.Context(), newClient(tasktest.Quick, options), image))
}
