package sandbox

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
)

// GitServer serves repositories over git's smart HTTP, read-only. The work is done by the real git program.
type GitServer struct {
	// URL is the start of its repositories' URLs.
	URL string

	repositories sync.Map
}

// GitOptions make a repository's server less able or more demanding.
type GitOptions struct {
	NoFilters bool
	// Version0 refuses version 2 of the protocol.
	Version0       bool
	User, Password string
}

type served struct {
	dir string
	GitOptions
}

// Serve offers the repository in dir under a name such as "openshift/hypershift", and returns its URL.
func (g *GitServer) Serve(name, dir string, options GitOptions) string {
	g.repositories.Store("/"+name, served{dir, options})
	return g.URL + "/" + name
}

func (g *GitServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, advertise := strings.CutSuffix(r.URL.Path, "/info/refs")
	entry, found := g.repositories.Load(strings.TrimSuffix(strings.TrimSuffix(name, "/git-upload-pack"), ".git"))
	if !found {
		http.NotFound(w, r)
		return
	}
	repository := entry.(served)
	if user, password, _ := r.BasicAuth(); repository.User != "" && (user != repository.User || password != repository.Password) {
		w.Header().Set("WWW-Authenticate", `Basic realm="sandbox"`)
		http.Error(w, "log in", http.StatusUnauthorized)
		return
	}
	request, err := readBody(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	protocol := cmp.Or(r.Header.Get("Git-Protocol"), "version=0")
	if repository.Version0 {
		protocol = "version=0"
	}
	able := fmt.Sprint(!repository.NoFilters)
	args := []string{"-c", "uploadpack.allowFilter=" + able, "-c", "uploadpack.allowAnySHA1InWant=" + able, "upload-pack", "--stateless-rpc"}
	w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
	if advertise {
		args = append(args, "--advertise-refs")
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		fmt.Fprint(w, "001e# service=git-upload-pack\n0000")
	}
	git := exec.CommandContext(r.Context(), "git", append(args, "--", repository.dir)...)
	git.Env, git.Stdin, git.Stdout = append(gitEnv(), "GIT_PROTOCOL="+protocol), bytes.NewReader(request), w
	_ = git.Run() // git has told the client in its own way
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "gzip" {
		return io.ReadAll(r.Body)
	}
	plain, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}
