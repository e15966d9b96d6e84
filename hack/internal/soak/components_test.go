package soak

import (
	"fmt"
	"net/http"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// A component has its own repository and its own stream, and is the truth about both.
type component struct {
	name   string
	git    *repository
	stream kube.Ref
	// cadence is its release controller's least time between two adoptions.
	cadence time.Duration
	merges  []time.Time

	// current is the build of a push that started last, of those that have ended. Every new Snapshot has it.
	current *build
	// inStream are in the order of their arrival.
	inStream []*tag
	// firstTags has each Release's first tag whose import succeeded.
	firstTags                map[string]*tag
	lastArrived, lastAdopted *tag
	lastPromoted             *build
}

// product is the application. Its two streams adopt at different times, so they skip different tags.
type product struct {
	operator, companion *component
	components          []*component
}

func (w *world) startComponents() {
	image := w.Registry.Push("tenant/control-plane-operator-4-20", sandbox.CPOImage("4.20"))
	overrides := fmt.Sprintf(`platforms:
  aws:
    overrides: [{version: 4.20.1, cpoImage: %q}]
    testing: {latest: "example.com/ocp:4.20.1-x86_64", previous: "example.com/ocp:4.20.1-x86_64", runTests: true}
`, image)
	w.operator = &component{
		name: sandbox.SampleComponent, git: newRepository("openshift/hypershift", overrides),
		stream: sandbox.SampleStream, cadence: 4 * time.Hour, firstTags: map[string]*tag{},
	}
	w.companion = &component{
		name: "companion", git: newRepository("openshift/companion", ""),
		stream:  kube.Ref{Namespace: sandbox.SampleStream.Namespace, Name: "companion-nightly"},
		cadence: 7 * time.Hour, firstTags: map[string]*tag{},
	}
	w.components = []*component{w.operator, w.companion}
}

func (w *world) gitServer() http.Handler {
	mux := http.NewServeMux()
	for _, c := range w.components {
		mux.Handle("/"+c.git.path+"/", c.git)
		mux.Handle("/"+c.git.path+".git/", c.git)
	}
	return mux
}

// of returns the component that has this stream.
func (p product) of(stream string) *component {
	if stream == p.companion.stream.String() {
		return p.companion
	}
	return p.operator
}

// link is the name under which people are told of one of its links.
func (c *component) link(name string) string {
	if c.stream == sandbox.SampleStream {
		return name
	}
	return name + " of " + c.name
}
