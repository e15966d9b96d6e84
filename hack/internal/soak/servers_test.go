package soak

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// servers are the hosts NAME.invalid, and the trouble on the way to them.
type servers struct {
	handlers map[string]http.Handler
	// downUntil has the end of each server's latest outage.
	downUntil  map[string]time.Time
	lossyUntil time.Time
	// answers keeps the encoding of what is read again and again, by resource. Writing it is half of a year's work.
	answers map[string]map[string][]byte
	// touched is when each resource last changed.
	touched map[string]time.Time
}

func (w *world) startServers() {
	w.servers = servers{
		handlers: map[string]http.Handler{
			"konflux": w.Konflux, "ci": w.CI, "registry": w.Registry, "git": w.gitServer(),
			"hub": w.fleet.Hub, "proxy": http.HandlerFunc(w.serveProxy),
			"webhook": http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
		},
		downUntil: map[string]time.Time{}, touched: map[string]time.Time{}, answers: map[string]map[string][]byte{},
	}
	readOften := []string{"imagestreams", "releasepayloads", "releases", "snapshots", "releaseplanadmissions"}
	for _, resource := range readOften {
		w.answers[resource] = map[string][]byte{}
	}
}

// touch must follow each change that a neighbour makes.
func (w *world) touch(resources ...string) {
	for _, resource := range resources {
		w.touched[resource] = time.Now()
		clear(w.answers[resource])
	}
}

func (w *world) isDown(server string) bool { return time.Now().Before(w.downUntil[server]) }

// onceUp is after, for a neighbour that needs a server.
func (w *world) onceUp(server string, wait time.Duration, act func()) {
	w.after(wait, func() {
		if w.isDown(server) {
			w.onceUp(server, time.Until(w.downUntil[server]), act)
		} else {
			act()
		}
	})
}

// A call is a request on its way to a server.
type call struct {
	*http.Request
	run              *run
	server, resource string
	// namespace and name are "" if the path has none.
	namespace, name string
	body            []byte
}

// ServeHTTP is the network between one run and every server.
func (r *run) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	c := call{Request: request, run: r, server: strings.TrimSuffix(request.URL.Host, ".invalid")}
	if _, path, found := strings.Cut(request.URL.Path, "/namespaces/"); found {
		parts := strings.Split(path+"//", "/")
		c.namespace, c.resource, c.name = parts[0], parts[1], parts[2]
	}
	purpose := r.name + request.Method + request.URL.Path + request.URL.RawQuery
	luck := r.roll(purpose, time.Now().UnixNano())
	_ = sleep(request.Context(), 10*time.Millisecond+time.Duration(luck*float64(200*time.Millisecond)))

	var fault sandbox.Fault
	r.locked(func() { fault = r.faultOf(c) })
	serve := http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { r.locked(func() { r.serve(out, c) }) })
	if fault == "" {
		serve(out, request)
	} else {
		fault.Inflict(out, request, serve)
	}
}

// faultOf returns "" for a request that is served well.
func (w *world) faultOf(c call) (fault sandbox.Fault) {
	r := c.run
	r.requests++
	if r.requests == r.killedAt {
		w.inflict("a killed run", r.name)
		r.kill()
	}
	switch {
	case r.killedAt > 0 && r.requests >= r.killedAt || c.Context().Err() != nil:
		fault = sandbox.ResetBefore
	case w.isDown(c.server):
		fault = sandbox.ServerError
	case time.Now().Before(w.lossyUntil) && c.Method != http.MethodGet && w.unlucky(0.2, "lost", time.Now().UnixNano()):
		w.counts["fault: a lost reply"]++
		fault = sandbox.ResetAfter
	case time.Now().Before(w.lossyUntil) && w.unlucky(0.05, "fails", time.Now().UnixNano()):
		w.counts["fault: a failed request"]++
		fault = pick(w, sandbox.Faults, "how", time.Now().UnixNano())
	}
	r.disturbed = r.disturbed || fault != ""
	return fault
}

func (w *world) serve(out http.ResponseWriter, c call) {
	key := tokenOf(c.Request) + c.URL.String()
	if known := w.answers[c.resource][key]; known != nil && c.Method == http.MethodGet && !w.hasEnded(c) {
		c.run.received(c, known)
		_, _ = out.Write(known)
		return
	}
	c.body = tasktest.Must(io.ReadAll(c.Body))
	if strings.HasSuffix(c.URL.Path, "/token") {
		c.body = w.shortenToken(c.body)
	}
	c.Body = io.NopCloser(bytes.NewReader(c.body))
	answer := httptest.NewRecorder()
	w.handlers[c.server].ServeHTTP(answer, c.Request)
	switch {
	case answer.Code >= http.StatusMultipleChoices || c.URL.Query().Has("dryRun"):
	case c.Method != http.MethodGet:
		w.observe(c)
	case w.answers[c.resource] != nil:
		w.answers[c.resource][key] = answer.Body.Bytes()
	}
	c.run.received(c, answer.Body.Bytes())
	c.run.disturbed = c.run.disturbed || (answer.Code == http.StatusUnauthorized && c.server != "proxy")
	maps.Copy(out.Header(), answer.Header())
	out.WriteHeader(answer.Code)
	_, _ = out.Write(answer.Body.Bytes())
}

// hasEnded reports whether a token for the CI cluster has. Those on Konflux never do.
func (w *world) hasEnded(c call) bool { return c.server == "ci" && refuses(w.CI, tokenOf(c.Request)) }

// observe learns of a write that has been stored.
func (w *world) observe(c call) {
	switch c.server + " " + c.Method + " " + c.resource {
	case "ci POST imagestreamtags", "ci PUT imagestreamtags":
		w.observeTag(c)
	case "ci PATCH imagestreamtags":
		w.observeMark(c)
	case "ci DELETE imagestreamtags":
		w.observePruning(c)
	case "ci PATCH releasepayloads":
		w.observeWithdrawal(c)
	case "konflux POST releases":
		w.observeRelease(c)
	case "konflux POST secrets", "konflux PATCH secrets":
		w.observeSecret(c)
	case "hub POST configmaps", "hub PATCH configmaps":
		w.observeOverride(c)
	case "webhook POST ":
		w.observeMessage(c)
	}
	w.touch(strings.Replace(c.resource, "imagestreamtags", "imagestreams", 1))
}
