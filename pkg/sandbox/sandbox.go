// Package sandbox runs, on loopback and in one process, the servers that a nightly needs: the Konflux cluster, the CI
// cluster with its imagestreams, a registry and a git server. They speak the real protocols. `nightshift rehearse`
// uses them, as do this project's tests, and so may the tests of your own tasks.
//
// They are as awkward as the real ones:
//
//   - A list comes in short pages, from the clusters and from Prow's storage.
//   - A Release gets the labels of Konflux's webhook.
//   - An imagestream is full at 1.5 MiB, and an image with an entry of no platform is never imported.
//   - The release controller knows no stream until that has a tag, and lists a job's attempts out of order.
//
// Like net/http/httptest, it panics when it is given a broken fixture.
package sandbox

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
)

// Sandbox is a set of running servers.
type Sandbox struct {
	Konflux, CI *Cluster
	// Streams is the CI cluster's image API.
	Streams  *ImageStreams
	Registry *Registry
	Git      *GitServer
	// Controller has the release controller's HTTP API, and the logs of Prow's jobs.
	Controller *Controller

	dir         string
	servers     []*httptest.Server
	interceptor atomic.Pointer[Interceptor]
}

// An Interceptor stands in front of every server. server is "konflux", "ci", "registry", "git" or "controller".
type Interceptor func(server string, w http.ResponseWriter, r *http.Request, next http.Handler)

// New returns servers that do not listen, to be called as handlers or through InProcess. It has no git server.
func New() *Sandbox {
	s := &Sandbox{Konflux: NewCluster(), CI: NewCluster(), Streams: NewImageStreams(), Registry: NewRegistry()}
	s.Registry.Host = "registry.invalid"
	s.Streams.registry = s.Registry
	s.CI.images = s.Streams
	s.Controller = &Controller{sandbox: s}
	return s
}

// Start starts the servers, empty. They keep their files in dir.
func Start(dir string) *Sandbox {
	s := New()
	s.dir, s.Git = dir, &GitServer{}
	s.Konflux.server = s.serve("konflux", s.Konflux, startTLS)
	s.CI.server = s.serve("ci", s.CI, startTLS)
	s.Registry.Host = s.serve("registry", s.Registry, (*httptest.Server).Start).Listener.Addr().String()
	s.Git.URL = s.serve("git", s.Git, (*httptest.Server).Start).URL
	s.Controller.URL = s.serve("controller", s.Controller.handler(), (*httptest.Server).Start).URL
	return s
}

func (s *Sandbox) serve(name string, handler http.Handler, start func(*httptest.Server)) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		intercept := s.interceptor.Load()
		if intercept != nil && *intercept != nil {
			(*intercept)(name, w, r, handler)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(server)
	s.servers = append(s.servers, server)
	return server
}

// Intercept puts f in front of every server, in place of any earlier one. nil removes it.
func (s *Sandbox) Intercept(f Interceptor) { s.interceptor.Store(&f) }

// WriteFile writes a file in the sandbox's directory and returns its path.
func (s *Sandbox) WriteFile(name string, content []byte) string {
	path := filepath.Join(s.dir, name)
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	must(os.WriteFile(path, content, 0o600))
	return path
}

// Close stops the servers.
func (s *Sandbox) Close() {
	for _, server := range s.servers {
		server.CloseClientConnections()
		server.Close()
	}
}

func must(err error) {
	if err != nil {
		panic("sandbox: " + err.Error())
	}
}

// value returns v, and panics if err is set.
func value[T any](v T, err error) T {
	must(err)
	return v
}
