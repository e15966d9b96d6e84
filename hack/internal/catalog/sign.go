package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	ociv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/nightshift/nightshift/pkg/task"
)

// A signer has cosign sign with a key, and syft describe an image. Neither asks any service but the registry, and the
// key's own if it has one.
type signer struct {
	key string
	// dir holds the public key, and what is handed from one program to the other.
	dir string
	env []string
}

// cosign 2 and the policy engines read only the older format, whose verification also needs no root of trust.
const olderFormat = "--new-bundle-format=false"

// cosign prints this after its notices, and then its error for the second time.
const beforeCosignsError = "error during command execution: "

// signWith proves the key and finds both programs, before anything is pushed. It keeps its files in dir.
func (t *Target) signWith(ctx context.Context, key, dir string) error {
	for _, program := range []string{"cosign", "syft"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("signing needs cosign 3 and syft: %w", err)
		}
	}
	s := &signer{key: key, dir: dir, env: []string{"SYFT_CHECK_FOR_APP_UPDATE=false", "COSIGN_YES=true"}}
	// cosign would look for a login in fewer places than we do.
	repository, err := name.NewRepository(t.repository)
	if err != nil {
		return err
	}
	if user, password := t.client.Login(ctx, repository); password != "" {
		s.env = append(s.env, "COSIGN_REGISTRY_USERNAME="+user, "COSIGN_REGISTRY_PASSWORD="+password)
	}
	if err := s.run(ctx, "cosign", "public-key", "--key="+key, "--outfile="+s.publicKey()); err != nil {
		return fmt.Errorf("the key %s cannot be used: %w; set COSIGN_KEY and COSIGN_PASSWORD, or COSIGN_KEY=none", key, err)
	}
	t.signer = s
	return nil
}

func (s *signer) publicKey() string { return filepath.Join(s.dir, "cosign.pub") }

// sign signs what has been pushed. Each platform of a task's image is signed too, and gets an SBOM on the index.
func (s *signer) sign(ctx context.Context, pushed name.Digest, content remote.Taggable) error {
	// Its own signature comes last, so one that has it is finished. Each further one would be kept beside the first.
	verify := []string{"verify", "--key=" + s.publicKey(), "--insecure-ignore-tlog", olderFormat, pushed.String()}
	if s.run(ctx, "cosign", verify...) == nil {
		return nil
	}
	var platforms []string
	if index, isTask := content.(ociv1.ImageIndex); isTask {
		manifest, err := index.IndexManifest()
		if err != nil {
			return err
		}
		for _, platform := range manifest.Manifests {
			image, err := index.Image(platform.Digest)
			if err == nil {
				err = s.attachSBOM(ctx, pushed, image, platform)
			}
			if err != nil {
				return err
			}
			platforms = append(platforms, pushed.Context().Digest(platform.Digest.String()).String())
		}
	}
	return s.withKey(ctx, slices.Concat([]string{"sign"}, platforms, []string{pushed.String()})...)
}

func (s *signer) attachSBOM(ctx context.Context, to name.Digest, image ociv1.Image, platform ociv1.Descriptor) error {
	dir, sbom := filepath.Join(s.dir, "image"), filepath.Join(s.dir, "sbom.json")
	defer os.RemoveAll(dir)
	saved, err := layout.Write(dir, empty.Index)
	if err == nil {
		err = saved.AppendImage(image)
	}
	if err == nil {
		err = s.run(ctx, "syft", "scan", "oci-dir:"+dir, "--output=spdx-json="+sbom, "--platform="+platform.Platform.String(),
			"--source-name="+to.Context().Name(), "--source-version="+platform.Digest.String())
	}
	if err != nil {
		return err
	}
	return s.withKey(ctx, "attest", "--type=spdxjson", "--predicate="+sbom, to.String())
}

func (s *signer) withKey(ctx context.Context, args ...string) error {
	private := []string{"--key=" + s.key, olderFormat, "--use-signing-config=false", "--tlog-upload=false"}
	return s.run(ctx, "cosign", slices.Concat(args, private)...)
}

// run returns what a program says if it fails. The last line would not do, as that may end a registry's page.
func (s *signer) run(ctx context.Context, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(os.Environ(), s.env...)
	command.Stdin = strings.NewReader("") // cosign takes /dev/null for a terminal, and would ask it for the password.
	out, err := command.CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		parts := strings.Split(string(out), beforeCosignsError)
		return fmt.Errorf("%s %s: %s", program, args[0], task.SafeLine(strings.TrimSpace(parts[len(parts)-1])))
	}
	return err
}
