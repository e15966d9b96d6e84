package withdraw

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Keep makes the withdrawals of a stream last. The release controller soon deletes a Rejected tag with its verdict,
// after which a new tag of the same image could ship. So for each withdrawn image, one tag is marked to be kept.
//
// It needs the right to patch imagestreamtags, and a stream that was read from the CI cluster.
func Keep(ctx context.Context, ci *kube.Client, found *stream.Stream) error {
	withdrawn := slices.DeleteFunc(found.In(stream.Rejected), func(n *stream.Nightly) bool { return !n.Withdrawn() })
	kept := map[string]bool{}
	for _, n := range withdrawn {
		if _, marked := n.Annotations[releasecontroller.KeepKey]; marked {
			kept[n.Digest()] = true
		}
	}
	mark := map[string]string{releasecontroller.KeepKey: "withdrawn"}
	var failure error
	for _, n := range withdrawn {
		// Only a digest can be barred.
		if n.Digest() != "" && !kept[n.Digest()] {
			err := imagestream.Annotate(ctx, ci, found.Imagestream.Ref, n.Tag, mark)
			if apierrors.IsForbidden(err) || errors.Is(err, network.ErrUnavailable) {
				return err
			}
			kept[n.Digest()], failure = err == nil, cmp.Or(failure, err)
		}
	}
	return failure
}
