package sandbox

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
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
	// ReferenceDeltas makes packs name a delta's base by its id, even if the client can read offsets.
	ReferenceDeltas bool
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
	name = strings.TrimSuffix(name, "/git-upload-pack")
	entry, found := g.repositories.Load(strings.TrimSuffix(name, ".git"))
	if !found {
		http.NotFound(w, r)
		return
	}
	repository := entry.(served)
	if !repository.admits(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="sandbox"`)
		http.Error(w, "log in", http.StatusUnauthorized)
		return
	}
	request, err := readBody(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if repository.ReferenceDeltas {
		request = withoutOffsetDeltas(request)
	}
	protocol := cmp.Or(r.Header.Get("Git-Protocol"), "version=0")
	if repository.Version0 {
		protocol = "version=0"
	}
	filters := strconv.FormatBool(!repository.NoFilters)
	args := []string{
		"-c", "uploadpack.allowFilter=" + filters, "-c", "uploadpack.allowAnySHA1InWant=" + filters,
		"upload-pack", "--stateless-rpc",
	}
	w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
	if advertise {
		args = append(args, "--advertise-refs")
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		fmt.Fprint(w, "001e# service=git-upload-pack\n0000")
	}
	git := exec.CommandContext(r.Context(), "git", append(args, "--", repository.dir)...)
	git.Env = append(gitEnv(), "GIT_PROTOCOL="+protocol)
	git.Stdin = bytes.NewReader(request)
	git.Stdout = w
	_ = git.Run() // git has told the client in its own way
}

func (s served) admits(r *http.Request) bool {
	if s.User == "" {
		return true
	}
	user, password, _ := r.BasicAuth()
	return user == s.User && password == s.Password
}

// withoutOffsetDeltas takes the option ofs-delta out of a request, so that git answers with reference deltas.
func withoutOffsetDeltas(request []byte) []byte {
	// In version 2 it is a packet of its own, with or without a newline.
	request = bytes.ReplaceAll(request, []byte("000eofs-delta\n"), nil)
	request = bytes.ReplaceAll(request, []byte("000dofs-delta"), nil)
	// In version 0 it is one word of a packet, which must keep its length.
	word := []byte(" ofs-delta")
	return bytes.ReplaceAll(request, word, bytes.Repeat([]byte(" "), len(word)))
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
