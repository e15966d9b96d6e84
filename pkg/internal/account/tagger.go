package account

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
)

// ErrNoStream says that a credential may tag, but on a cluster that lacks the stream: perhaps the wrong one.
var ErrNoStream = errors.New("has no imagestream")

// ProveTagger shows by a dry run on the CI cluster that a client can tag each stream. If it can, but a stream does
// not exist, the error matches ErrNoStream.
func ProveTagger(ctx context.Context, ci *kube.Client, streams ...kube.Ref) error {
	var missing error
	for _, stream := range streams {
		exists, err := imagestream.Probe(ctx, ci, stream)
		switch {
		case apierrors.IsUnauthorized(err):
			return fmt.Errorf("it has expired or was revoked: %w", err)
		case apierrors.IsForbidden(err):
			return fmt.Errorf("it needs get on imagestreams and create on imagestreamtags in namespace %s: %w",
				stream.Namespace, err)
		case err != nil:
			return err
		case !exists:
			missing = fmt.Errorf("%s %w %s", ci.Server(), ErrNoStream, stream)
		}
	}
	return missing
}
