package setup

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/manifest"
)

// The directories that are rendered. Each is a kustomize base for one cluster, and Accounts is a part of Konflux.
const (
	Konflux  = "konflux"
	Accounts = "konflux/accounts"
	CI       = "ci"
	Hub      = "hub"
	Hosting  = "hosting"
)

// Catalog is what a published catalog pins.
type Catalog struct {
	Version string
	// Images are by task, and Bundles by the directory of each Pipeline.
	Images, Bundles map[string]string
}

// IsOf reports whether the catalog has the release number of a program's version, such as 0.2.0+3f9c1e07ab52.
func (c *Catalog) IsOf(version string) bool {
	number := func(version string) string { return version[:strings.IndexAny(version+"+", "-+")] }
	return number(c.Version) == number(version)
}

// A Renderer turns a Config into files. The same inputs give the same bytes.
type Renderer struct {
	Config *Config
	// Catalog is nil if the file names none.
	Catalog *Catalog
	// Task returns the generated file of a task that runs as a CronJob.
	Task func(name string) ([]byte, error)
	// Samples leaves out what ties the files to one another, and to the command.
	Samples bool
}

// Render returns the files by their paths. Each path that this Config has no use for is there too, with nil.
func (r Renderer) Render() (manifest.Files, error) {
	all, err := r.files()
	if err != nil {
		return nil, err
	}
	addKustomizations(all)
	files := manifest.Files{}
	for name, objects := range all {
		if files[name] = nil; objects == nil {
			continue
		}
		text, err := objects.text()
		if err != nil {
			return nil, fmt.Errorf("rendering %s: %w", name, err)
		}
		if files[name] = text; !r.Samples {
			files[name] = append([]byte(header), text...)
		}
	}
	return files, nil
}

func (r Renderer) files() (map[string]file, error) {
	c := r.Config
	files := map[string]file{
		Konflux + "/plan.yaml": r.plan(), Konflux + "/policy.yaml": c.policy(),
		Konflux + "/promotion-plan.yaml": r.promotionPlan(), Accounts + "/pipeline.yaml": c.pipelineAccount(),
		CI + "/people.yaml": c.peoplesRights(), CI + "/token-secrets.yaml": c.tokenSecrets(),
		Hub + "/rollout.yaml": c.hubAccount(), Hosting + "/rollout.yaml": c.hostingAccount(),
	}
	for purpose := range account.All {
		if purpose != account.Hub {
			files[CI+"/"+purpose+".yaml"] = c.ciAccount(purpose)
		}
	}
	var err error
	for _, job := range r.cronJobs() {
		files[Accounts+"/"+job.purpose+".yaml"] = c.cronJobAccount(job)
		if files[Konflux+"/"+job.task+".yaml"], err = r.cronJob(job); err != nil {
			return nil, err
		}
	}
	if files[Konflux+"/admission.yaml"], err = r.admission(); err != nil {
		return nil, err
	}
	files[Konflux+"/rollout-admission.yaml"], err = r.rolloutAdmission()
	return files, err
}

type kustomization struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Resources  []string `json:"resources"`
}

func addKustomizations(files map[string]file) {
	comments := map[string]string{
		Konflux:  "For the tenant's GitOps repository. Applying it switches the nightlies over.",
		Accounts: "These change no Release, so they can be applied before the rest.",
		CI:       "For the CI cluster. Where accounts come by pull request, as on app.ci, submit these files.",
		Hub:      "For the ACM hub.",
		Hosting:  "For each hosting cluster.",
	}
	resources := map[string][]string{Konflux: {path.Base(Accounts)}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if files[name] != nil {
			resources[path.Dir(name)] = append(resources[path.Dir(name)], path.Base(name))
		}
	}
	for dir, comment := range comments {
		files[dir+"/kustomization.yaml"] = nil
		if resources[dir] != nil {
			base := kustomization{"kustomize.config.k8s.io/v1beta1", "Kustomization", resources[dir]}
			files[dir+"/kustomization.yaml"] = file{{comment: comment, object: base}}
		}
	}
}

// TheAdmission is among what is Unpublished if there is no Pipeline.
const TheAdmission = "the admission"

// Unpublished says what names no real image or Pipeline, for lack of a catalog.
func (r Renderer) Unpublished() (names []string) {
	if r.Catalog == nil && r.Config.Pipeline.Git == nil {
		names = append(names, TheAdmission)
	}
	for _, job := range r.cronJobs() {
		if pod, err := r.pod(job); job.on && err == nil && strings.HasSuffix(pod.Containers[0].Image, unpublished) {
			names = append(names, "the CronJob "+job.task)
		}
	}
	return names
}

// Missing says what the rendered files still lack, or need beside them. It is empty if they are ready to apply.
func (r Renderer) Missing() (missing []string) {
	if names := r.Unpublished(); len(names) > 0 {
		missing = append(missing, fmt.Sprintf("the catalog is missing, so %s cannot work: before you apply %s/, "+
			"give nightshift render --catalog the reference that make publish printed", words.List(names), Konflux))
	}
	if c := r.Config; c.Pipeline.hasFivePods() {
		missing = append(missing, fmt.Sprintf("five pods need a login for their ociStorage, in the Secret %s or "+
			"another that the service account %s has", pushSecret, c.Named().ServiceAccount))
	}
	return missing
}
