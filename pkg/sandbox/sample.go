package sandbox

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// The names in the sample, which are HyperShift's.
const (
	SampleNamespace = "crt-redhat-acm-tenant"
	SampleComponent = "hypershift-operator-main"
	OverridesPath   = "hypershift-operator/controlplaneoperator-overrides/assets/overrides.yaml"
	// SampleConfig is a release controller's config with one blocking and one informing job.
	SampleConfig = `{"name": "hypershift", "as": "Layered", "changelogGeneration": "FromImageReferences",
"layeredImageEnvVar": "OVERRIDE_HYPERSHIFT_OPERATOR_IMAGE", "expires": "672h",
"maxUnreadyReleases": 1, "minCreationIntervalSeconds": 14400, "verify": {
"release-5.1-e2e-aks": {"maxRetries": 2, ` +
		`"prowJob": {"name": "periodic-ci-openshift-hypershift-release-5.1-periodics-e2e-aks"}},
"release-5.0-e2e-aks": {"optional": true, ` +
		`"prowJob": {"name": "periodic-ci-openshift-hypershift-release-5.0-periodics-e2e-aks"}}}}`
)

// SampleStream is the sample's destination.
var SampleStream = kube.Ref{Namespace: "hypershift", Name: "hypershift-operator-main-nightly"}

// Sample is a release of something like HyperShift, ready to run.
type Sample struct {
	References konflux.References
	// Image was built from the tip of Repository, which is served at GitURL and is 148 commits past v0.1.86.
	Image      string
	Repository *Repository
	GitURL     string
}

// AddSample fills the sandbox with a git history, an overrides file, images, Konflux's five objects and an empty
// stream that a release controller watches.
func (s *Sandbox) AddSample() (*Sample, error) {
	return s.addSample(withOverrides(s.Registry))
}

func (s *Sandbox) addSample(makeRepository repositoryMaker) (*Sample, error) {
	sample, err := buildSample(s.dir, s.Registry, s.Git, makeRepository)
	if err != nil {
		return nil, err
	}
	s.Konflux.PutYAML(sample.Objects())
	s.Streams.Watch(SampleStream, SampleConfig)
	return sample, nil
}

// BuildSample makes the sample's history and images on servers of your own.
func BuildSample(dir string, registry *Registry, git *GitServer) (*Sample, error) {
	return buildSample(dir, registry, git, withOverrides(registry))
}

type repositoryMaker func(dir string) (*Repository, error)

// withOverrides makes the sample's repository, with an overrides file whose images are in registry.
func withOverrides(registry *Registry) repositoryMaker {
	return func(dir string) (*Repository, error) {
		return NewRepository(dir, sampleHistory(sampleOverrides(registry))...)
	}
}

func buildSample(dir string, registry *Registry, git *GitServer, makeRepository repositoryMaker) (*Sample, error) {
	repository, err := makeRepository(filepath.Join(dir, "hypershift.git"))
	if err != nil {
		return nil, fmt.Errorf("making the sample's history, which needs git: %w", err)
	}
	sample := &Sample{
		Repository: repository, GitURL: git.Serve("openshift/hypershift", repository.Dir, GitOptions{}),
		References: konflux.References{
			Release: SampleNamespace + "/nightly-x7k2p", ReleasePlan: SampleNamespace + "/hypershift-nightly",
			Admission: SampleNamespace + "/hypershift-nightly", Config: "release-service/release-service-config",
			Snapshot: SampleNamespace + "/hypershift-operator-8qj4w",
		},
	}
	sample.Image = sample.PushOperator(registry, repository.Tip())
	return sample, nil
}

// PushOperator stores an image of the operator as if it were built from commit.
func (s *Sample) PushOperator(registry *Registry, commit string) string {
	return registry.Push("tenant/"+SampleComponent+":"+commit, s.Operator(registry, commit))
}

const referencesFormat = `{kind: ImageStream, apiVersion: image.openshift.io/v1, ` +
	`metadata: {name: hypershift}, spec: {tags: [{
  name: hypershift-operator, from: {kind: DockerImage, name: "%s/%s"},
  annotations: {io.openshift.build.source-location: %q, io.openshift.build.commit.id: %q}}]}}`

// Operator describes the image that PushOperator stores.
func (s *Sample) Operator(registry *Registry, commit string) Image {
	repository := "tenant/" + SampleComponent + ":" + commit
	references := fmt.Sprintf(referencesFormat, registry.Host, repository, s.GitURL, commit)
	return Image{
		Layers: []map[string][]byte{
			{"release-manifests/image-references": []byte("# Written by the build.\n" + references)},
		},
		Platforms: []string{"linux/amd64", "linux/arm64"}, Labels: map[string]string{"vcs-ref": commit},
		Created: time.Date(2026, time.October, 2, 16, 30, 0, 0, time.UTC),
	}
}

// CPOImage describes an image that the overrides check accepts for a minor version, such as 4.20.
func CPOImage(minor string) Image {
	return Image{Platforms: []string{"linux/amd64", "linux/arm64"}, Labels: map[string]string{
		"io.openshift.hypershift.control-plane-operator-subcommands": "true", "version": "v" + minor + ".0",
	}}
}

func sampleOverrides(registry *Registry) string {
	return fmt.Sprintf(`platforms:
  aws:
    overrides:
      - {version: 4.20.1, cpoImage: "%[1]s"}
      - {version: 4.20.2, cpoImage: "%[1]s"}
    testing:
      latest: registry.example.com/ocp-release:4.20.2-x86_64
      previous: registry.example.com/ocp-release:4.20.1-x86_64
      runTests: true
`, registry.Push("tenant/control-plane-operator-4-20", CPOImage("4.20")))
}

// sampleHistory is a tag, then 74 pull requests of one commit and one merge each.
func sampleHistory(overrides string) []Commit {
	commits := []Commit{{Message: "Start", Tags: []string{"v0.1.86"}, Files: map[string]string{OverridesPath: overrides}}}
	subjects := []string{
		"OCPBUGS-%d: retry when the load balancer is not ready", "CNTRLPLANE-%d: add a condition for expiring certificates",
		"NO-JIRA: update dependencies, round %d", "OCPBUGS-%d: keep node labels across upgrades",
	}
	for i := range 74 {
		tip := len(commits) - 1
		subject := fmt.Sprintf(subjects[i%len(subjects)], 4100+i)
		merge := Commit{
			Parents: []int{tip, tip + 1},
			Message: fmt.Sprintf("Merge pull request #%d from example/change-%d\n\n%s\n", 9300+i, i, subject),
		}
		commits = append(commits, Commit{Message: subject}, merge)
	}
	return commits
}

// Objects returns the sample's five Konflux objects as YAML.
func (s *Sample) Objects() string {
	return fmt.Sprintf(`apiVersion: appstudio.redhat.com/v1alpha1
kind: Release
metadata: {namespace: %[1]s, name: nightly-x7k2p}
spec: {snapshot: hypershift-operator-8qj4w, releasePlan: hypershift-nightly}
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata:
  namespace: %[1]s
  name: hypershift-nightly
  labels: {release.appstudio.openshift.io/standing-attribution: "true"}
spec: {application: hypershift-operator, target: %[1]s}
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlanAdmission
metadata: {namespace: %[1]s, name: hypershift-nightly}
spec:
  applications: [hypershift-operator]
  origin: %[1]s
  policy: hypershift-nightly
  pipeline: {serviceAccountName: release-service-account}
  data:
    mapping:
      components:
        - {name: %[2]s, destination-imagestream: %[3]s}
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleaseServiceConfig
metadata: {namespace: release-service, name: release-service-config}
spec: {}
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: Snapshot
metadata: {namespace: %[1]s, name: hypershift-operator-8qj4w}
spec:
  application: hypershift-operator
  components:
    - name: %[2]s
      containerImage: %[4]s
      source: {git: {url: %[5]q, revision: %[6]q}}
`, SampleNamespace, SampleComponent, SampleStream, s.Image, s.GitURL, s.Repository.Tip())
}
