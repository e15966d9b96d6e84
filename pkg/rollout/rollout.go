// Package rollout takes a HyperShift operator image to the clusters that ACM manages, in any of four ways:
//
//   - Override sets it in each cluster's ConfigMap on the hub, verifies it, and can undo it.
//   - Manifest and Addon edit the files from which ACM and its OCM addon are built.
//   - Bundle makes the next MCE bundle.
//   - Resubscription has OLM install ACM and MCE afresh from their catalogs.
//
// It has met only stand-ins for ACM and OLM.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

// The image's names in each place. They are matched exactly: hypershift_addon_operator is another image.
const (
	overrideKey = "hypershift-operator"
	operatorKey = "hypershift_operator"
	cliKey      = "hypershift_cli"
	mcePackage  = "multicluster-engine"
)

func operandVariable(key string) string { return "OPERAND_IMAGE_" + strings.ToUpper(key) }

// Image is an image that has been pinned.
type Image struct {
	// Repository has the registry's host, and Digest is that of the index.
	Repository, Digest string
	// Tag is the one that it was named by, if any.
	Tag string
	// Nightly is its tag in the stream, if it came from there.
	Nightly string
	// Source is what is known of its commit.
	Source changelog.Point
}

// String is the pull spec.
func (i Image) String() string { return i.Repository + "@" + i.Digest }

// Pin looks an image up in its registry. One that is named by digest may be in a registry that only the clusters can
// read, so that it cannot be seen is then a warning.
func Pin(ctx context.Context, images *registry.Client, spec string, log logrus.FieldLogger) (Image, error) {
	log = logs.OrDiscard(log)
	ref, err := registry.ParseReference(spec)
	if err != nil {
		return Image{}, err
	}
	var image Image
	image.Repository, image.Digest, _ = strings.Cut(spec, "@")
	if i := strings.LastIndex(image.Repository, ":"); i > strings.LastIndex(image.Repository, "/") {
		image.Repository, image.Tag = image.Repository[:i], image.Repository[i+1:]
	}
	found, err := images.Inspect(ctx, ref)
	if err != nil && (image.Digest == "" || errors.Is(err, registry.ErrNotFound) || ctx.Err() != nil) {
		return Image{}, fmt.Errorf("looking for the image %s: %w", spec, err)
	} else if err != nil {
		log.Warnf("cannot tell whether %s exists, or is an index: %v", spec, err)
		return image, nil
	}
	if image.Digest = found.Digest.String(); len(found.Platforms) < 2 {
		log.Warnf("%s is for %s alone: if it is one platform of an index, name the index", spec, words.List(found.Platforms))
	}
	if image.Source, err = changelog.PointOf(ctx, images, ref.Context().Digest(image.Digest)); err != nil {
		image.Source = changelog.Point{Commit: cmp.Or(found.Labels["vcs-ref"], found.Labels["org.opencontainers.image.revision"])}
	}
	return image, nil
}

// PinNightly is Pin for the nightly of a tag, or "latest". It must be Accepted.
func PinNightly(ctx context.Context, images *registry.Client, nightlies *stream.Stream, tag string, log logrus.FieldLogger) (Image, error) {
	n, err := nightlies.Accepted(tag)
	if err != nil {
		return Image{}, err
	}
	image, err := Pin(ctx, images, n.Image, log)
	if origin := nightly.OriginOf(n.Annotations); origin.Revision != "" {
		image.Source = changelog.Point{Repository: origin.Repository, Commit: origin.Revision}
	}
	image.Nightly, image.Tag = n.Tag, ""
	return image, err
}

func digestOf(spec string) string {
	_, digest, _ := strings.Cut(spec, "@")
	return digest
}

// sameImage lets a mirror's copy count.
func sameImage(a, b string) bool { return cmp.Or(digestOf(a), a) == cmp.Or(digestOf(b), b) }

// await calls look until it returns nothing to wait for, and logs each new thing that it does return. It rides out
// an outage, since operators that restart can take the API with them.
func await(ctx context.Context, log logrus.FieldLogger, timeout time.Duration, look func(context.Context) (waitingFor string, err error)) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	last := "an answer"
	var outage error
	err := poll.Until(limited, func() (bool, error) {
		waitingFor, err := look(limited)
		switch {
		case limited.Err() != nil:
			return false, limited.Err()
		case errors.Is(err, network.ErrUnavailable):
			outage = err
			return false, nil
		case err == nil && waitingFor != "" && waitingFor != last:
			log.Infof("Waiting for %s", waitingFor)
			last = waitingFor
		}
		outage = nil
		return err != nil || waitingFor == "", err
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return errors.Join(fmt.Errorf("gave up after %s, still waiting for %s", timeout, last), outage)
	}
	return err
}
