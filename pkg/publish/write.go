package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// Each lost race means that another Release has won a name, so this is also how many can run at once.
const maxRaces = 100

func (r *run) spec(e *entry) imagestream.Tag {
	return imagestream.Tag{Name: e.name.String(), Image: e.image, Annotations: e.origin.Annotations(), Reference: r.Settings.Reference}
}

func (r *run) write(ctx context.Context) error {
	if r.DryRun {
		return nil
	}
	for i, e := range r.missing() {
		if err := r.create(ctx, e, i == 0); err != nil {
			return err
		}
		e.exists = true
	}
	return nil
}

func (r *run) create(ctx context.Context, e *entry, firstWrite bool) error {
	for range maxRaces {
		err := imagestream.Create(ctx, r.CI, e.stream, r.spec(e))
		if errors.Is(err, network.ErrUnavailable) {
			return fmt.Errorf("%w (the tag may have been stored all the same, and a rerun will find it)", err)
		} else if !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
			return err
		}
		if err := r.reread(ctx, e.stream); err != nil {
			return err
		}
		switch holder := r.streams[e.stream].Find(e.name.String()); {
		case holder == nil: // The race was to create the stream.
		case e.owns(holder): // The first reply was lost.
			return nil
		case firstWrite:
			r.Log.Infof("%s was taken just now, so the timestamp moves on", r.moveOn())
		default:
			return fmt.Errorf("tag %s is held by %s of Release %s: run again, and the missing tags get a later timestamp",
				e.tag(), holder.Image, cmp.Or(nightly.OriginOf(holder.Annotations).Release, "(unknown)"))
		}
	}
	return network.Unavailable(fmt.Errorf("creating tag %s: other writers won %d races for imagestream %s", e.tag(), maxRaces, e.stream))
}

func (r *run) reread(ctx context.Context, ref kube.Ref) error {
	stream, err := imagestream.Get(ctx, r.CI, ref)
	if err == nil {
		r.streams[ref] = stream
	}
	return err
}

// awaitImports returns when every tag has been seen to hold its image, or to have failed.
func (r *run) awaitImports(ctx context.Context) error {
	if r.DryRun {
		return nil
	}
	timeout := cmp.Or(r.ImportTimeout, 5*time.Minute)
	deadline := time.Now().Add(timeout)
	var failures []string
	pending := r.entries
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		var failed []string
		var err error
		pending, failed, err = r.lookAtImports(ctx, pending)
		failures = append(failures, failed...)
		if err == nil && len(pending) > 0 {
			err = sleep(ctx, min(pause, time.Until(deadline)), timeout)
		}
		if err != nil {
			err = fmt.Errorf("waiting for the import of %s: %w; the import may still land, and a rerun will wait for it", names(pending), err)
		}
		if err != nil || len(pending) == 0 {
			if failures != nil {
				err = errors.Join(fmt.Errorf("%s; check that the CI cluster can pull the image, then run again for a new tag", words.List(failures)), err)
			}
			return err
		}
	}
}

func (r *run) lookAtImports(ctx context.Context, entries []*entry) (pending []*entry, failures []string, err error) {
	fresh := map[kube.Ref]bool{}
	for i, e := range entries {
		if !fresh[e.stream] {
			if err := r.reread(ctx, e.stream); err != nil {
				return append(pending, entries[i:]...), failures, err
			}
			fresh[e.stream] = true
		}
		failure := ""
		switch tag := r.streams[e.stream].Find(e.name.String()); {
		case tag == nil:
			failure = "someone deleted it"
		case tag.Image != e.image:
			failure = "someone repointed it to " + tag.Image
		case tag.Failure != "":
			failure = tag.Failure
		case tag.Arrived.IsZero():
			pending = append(pending, e)
		}
		if e.failed = failure != ""; e.failed {
			failures = append(failures, fmt.Sprintf("tag %s does not hold its image: %s", e.tag(), failure))
		}
	}
	return pending, failures, nil
}

func sleep(ctx context.Context, pause, timeout time.Duration) error {
	if pause <= 0 {
		return network.Unavailable(fmt.Errorf("it did not finish within %s", timeout))
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}

func names(entries []*entry) string {
	var tags []string
	for _, e := range entries {
		tags = append(tags, e.tag().String())
	}
	return words.List(tags)
}
