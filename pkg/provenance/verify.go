package provenance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

type verifier struct {
	keys     cosign.Keys
	builds   map[string]Build
	registry *registry.Client
	git      gitsource.Client
	outages  outages
}

// verify returns a Refusal if the component breaks a rule, and another error if it cannot tell.
func (v verifier) verify(ctx context.Context, component snapshot.Component) error {
	c, err := v.claimOf(component)
	if err != nil {
		return err
	}
	err = v.outages.ask(c.image.RegistryStr(), func() error {
		if err := v.checkSignature(ctx, c); err != nil {
			return err
		}
		return v.checkAttestations(ctx, c)
	})
	if err != nil {
		return err
	}
	return v.outages.ask(gitServer(c.Repository), func() error { return v.checkReachable(ctx, c) })
}

func (v verifier) claimOf(component snapshot.Component) (claim, error) {
	build, listed := v.builds[component.Name]
	if !listed {
		found := "entries for: " + listOrNone(slices.Sorted(maps.Keys(v.builds)))
		return claim{}, Refusal{Rule: ruleEntry, wanted: "an entry in nightshift.verify-provenance.builds", found: found}
	}
	image, err := name.NewDigest(component.ContainerImage)
	if err != nil || !build.hasImage(component.ContainerImage) {
		found := strconv.Quote(component.ContainerImage)
		return claim{}, Refusal{Rule: ruleImage, wanted: "a digest in " + build.Image, found: found}
	}
	// The later tasks name the nightly and read its overrides from the Snapshot's repository.
	git, err := component.Commit()
	if err != nil || !build.hasRepository(git.URL) {
		found := fmt.Sprintf("%q at %q", gitsource.Canonical(component.Source.Git.URL), component.Source.Git.Revision)
		return claim{}, Refusal{Rule: ruleSnapshot, wanted: "a full commit id of " + build.repository(), found: found}
	}
	return claim{Build: build, image: image, commit: git.Revision}, nil
}

func (v verifier) checkSignature(ctx context.Context, c claim) error {
	refusal := Refusal{
		Rule: ruleSignature, wanted: "a signature of " + c.image.Name() + " by the key", found: "none that the key verifies",
	}
	// Every tenant's builds are signed with the same key, and a signature can be copied with its image.
	search := v.keys.FindSignature(ctx, v.registry, c.image, func(signedAs string) bool {
		refusal.found = "one that was made for " + signedAs
		return signedAs == "" || c.hasImage(signedAs)
	})
	return conclude(search, refusal)
}

// checkAttestations refuses with what is wrong with the attestation that came nearest to passing.
func (v verifier) checkAttestations(ctx context.Context, c claim) error {
	nearest := Refusal{
		Rule: ruleAttestation, wanted: "SLSA provenance of a PipelineRun, signed by the key",
		found: "none that the key verifies",
	}
	mostKept := -1
	search := v.keys.FindStatement(ctx, v.registry, c.image, func(statement []byte) bool {
		run, notARun := readRun(statement)
		if notARun != nil {
			if mostKept < 0 {
				nearest.found = notARun.Error()
			}
			return false
		}
		refusal, kept := c.firstBrokenRule(run)
		if refusal != nil && kept > mostKept {
			nearest, mostKept = *refusal, kept
		}
		return refusal == nil
	})
	return conclude(search, nearest)
}

// conclude returns refusal if the search saw everything and found nothing.
func conclude(search cosign.Search, refusal Refusal) error {
	switch {
	case search.Found:
		return nil
	case search.Err != nil:
		return fmt.Errorf("looking for %s: %w", refusal.wanted, search.Err)
	case search.TooLarge != nil:
		refusal.found += " (not read: " + words.List(search.TooLarge) + ")"
	}
	return refusal
}
