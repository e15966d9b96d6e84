package fleet

import (
	"errors"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

func TestStillAccepted(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	s.CI.Grant("no-verdicts", sandbox.Rule("get", "image.openshift.io", "imagestreams"))
	source := func(token string) stream.Source {
		return stream.Source{CI: s.CI.Client(token, tasktest.Quick), Imagestream: sandbox.SampleStream}
	}
	tag := tasktest.Must(source(sandbox.AdminToken).Read(t.Context())).In(stream.Accepted)[0].Tag
	check := stillAccepted(source(sandbox.AdminToken), tag)
	tasktest.NoError(t, check(t.Context()))

	for _, unknown := range [][2]string{{"expired", tag}, {"no-verdicts", tag}, {sandbox.AdminToken, "pruned"}} {
		err := stillAccepted(source(unknown[0]), unknown[1])(t.Context())
		tasktest.ErrorContains(t, err, unknown[1])
		tasktest.Equal(t, errors.Is(err, ErrNoLongerAccepted), false)
	}

	s.CI.Patch("ReleasePayload", `{spec: {payloadOverride: {override: Rejected, reason: it leaks}},
	  status: {conditions: [{type: PayloadRejected, status: "True"}]}}`)
	expect.Is(t, check(t.Context()), ErrNoLongerAccepted, tag, "it leaks")
}
