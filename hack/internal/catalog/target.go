package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/task"
)

// Target is the one repository to which everything is pushed.
type Target struct {
	repository string
	client     *registry.Client
	log        io.Writer
	// signer is nil if nothing is to be signed.
	signer *signer
	// pushed and total count the pushes, for the log.
	pushed, total int
}

// NewTarget makes no request.
func NewTarget(repository string, client *registry.Client, log io.Writer) (*Target, error) {
	if _, err := registry.ParseReference(repository + ":tag"); err != nil {
		return nil, fmt.Errorf("REGISTRY is %q, and must be a registry and a path, as in REGISTRY=quay.io/team/nightshift",
			task.SafeLine(repository))
	}
	return &Target{repository: repository, client: client, log: log}, nil
}

// push returns name:tag@digest. The tag has the start of the digest in it, so that it is never reused: a registry may
// collect an image that has lost its tag, and an older catalog still needs it.
func (t *Target) push(ctx context.Context, what, version string, content remote.Taggable) (string, error) {
	digest, err := partial.Digest(content)
	if err != nil {
		return "", err
	}
	tag, err := name.NewTag(fmt.Sprintf("%s:%s-%s-%s", t.repository, what, version, digest.Hex[:10]))
	if err != nil {
		return "", err
	}
	if err := t.client.Push(ctx, tag, content); err != nil {
		return "", fmt.Errorf("pushing %s: %w", tag, err)
	}
	done := "Pushed"
	if t.signer != nil {
		if err := t.signer.sign(ctx, tag.Context().Digest(digest.String()), content); err != nil {
			// cosign's exit code does not tell an outage from a refusal.
			if _, unreachable := t.client.Resolve(ctx, tag); errors.Is(unreachable, network.ErrUnavailable) {
				err = network.Unavailable(err)
			}
			return "", fmt.Errorf("signing %s: %w", tag, err)
		}
		done = "Pushed and signed"
	}
	t.pushed++
	fmt.Fprintf(t.log, "[%d/%d] %s %s\n", t.pushed, t.total, done, tag)
	return tag.String() + "@" + digest.String(), nil
}
