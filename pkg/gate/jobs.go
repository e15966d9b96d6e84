package gate

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	kyaml "sigs.k8s.io/yaml"
)

const (
	installStep      = "hypershift-install"
	overrideVariable = "OVERRIDE_HYPERSHIFT_OPERATOR_IMAGE"
)

// checkJobs follows each job through openshift/release: to its ci-operator test, and on through the step registry.
func (l *lint) checkJobs(files fs.FS) error {
	wanted := map[string]bool{}
	for _, entry := range l.Verify {
		if entry.ProwJob != nil && !entry.Disabled {
			wanted[entry.ProwJob.Name] = true
		}
	}
	others := l.otherJobs()
	for _, name := range others {
		wanted[name] = true
	}
	repo, err := openRepo(files, wanted)
	if err != nil {
		return err
	}
	for path, name := range sorted(others) {
		l.errorIf(!repo.jobs[name].Exists(), Job, path, "Prow has no periodic job %s", name)
	}
	for key, entry := range sorted(l.Verify) {
		if entry.ProwJob == nil || entry.Disabled {
			continue
		}
		path, name := "verify."+key, entry.ProwJob.Name
		job, exists := repo.jobs[name]
		l.errorIf(!exists, Job, path, "Prow has no periodic job %s; if it blocks, its tag stays Ready and the stream stops", name)
		if !exists || l.As != "Layered" {
			continue
		}
		variable := cmp.Or(entry.LayeredImageEnvVar, l.LayeredImageEnvVar, "LAYERED_IMAGE_LATEST")
		l.errorIf(variable != overrideVariable, Job, path, "it gets the image in %s, and %s reads %s", variable, installStep, overrideVariable)
		settings, installs, err := repo.installSettings(job)
		l.errorIf(err != nil, Job, path, "whether it installs through %s is unknown: %v", installStep, err)
		l.errorIf(err == nil && !installs, Job, path, "it does not install through %s, so it would not test the nightly", installStep)
		l.errorIf(settings[overrideVariable] != "", Job, path, "its test sets %s itself, which competes with the nightly", overrideVariable)
		for _, rival := range []string{"HO_MULTI", "INSTALL_FROM_LATEST"} {
			l.warnIf(!oneOf(settings[rival], "", "false"), Job, path, "its test sets %s, which competes with %s and loses: the job no longer tests what it was written for", rival, overrideVariable)
		}
	}
	return nil
}

// otherJobs need only exist. They are by their path in the config.
func (l *lint) otherJobs() map[string]string {
	jobs := map[string]string{}
	for key, entry := range l.Periodic {
		if entry.ProwJob != nil {
			jobs["periodic."+key] = entry.ProwJob.Name
		}
	}
	for key, entry := range l.Verify {
		if aggregate := entry.AggregatedProwJob; aggregate != nil && aggregate.ProwJob != nil && !entry.Disabled {
			jobs["verify."+key+".aggregatedProwJob"] = aggregate.ProwJob.Name
		}
	}
	return jobs
}

type releaseRepo struct {
	files fs.FS
	jobs  map[string]gjson.Result
	// registry has the path of each file of the step registry, by its name.
	registry map[string]string
}

func openRepo(files fs.FS, wanted map[string]bool) (*releaseRepo, error) {
	repo := &releaseRepo{files: files, jobs: map[string]gjson.Result{}, registry: map[string]string{}}
	err := fs.WalkDir(files, "ci-operator/jobs", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, "periodics.yaml") {
			return err
		}
		// There are thousands of files, and few are worth parsing.
		text, err := fs.ReadFile(files, name)
		if !slices.ContainsFunc(slices.Collect(maps.Keys(wanted)), func(job string) bool { return bytes.Contains(text, []byte(job)) }) {
			return err
		}
		file, err := repo.read(name)
		for _, job := range file.Get("periodics").Array() {
			repo.jobs[job.Get("name").Str] = job
		}
		return err
	})
	_ = fs.WalkDir(files, "ci-operator/step-registry", func(name string, _ fs.DirEntry, _ error) error {
		repo.registry[path.Base(name)] = name // What is missing is reported where a job needs it.
		return nil
	})
	return repo, err
}

func (r *releaseRepo) read(name string) (gjson.Result, error) {
	text, err := fs.ReadFile(r.files, name)
	if err != nil {
		return gjson.Result{}, err
	}
	if text, err = kyaml.YAMLToJSON(text); err != nil {
		return gjson.Result{}, fmt.Errorf("%s: %w", name, err)
	}
	return gjson.ParseBytes(text), nil
}

// entry reads a workflow or a chain of the step registry.
func (r *releaseRepo) entry(kind, name string) (gjson.Result, error) {
	file, known := r.registry[name+"-"+kind+".yaml"]
	if !known {
		return gjson.Result{}, fmt.Errorf("the step registry has no %s %s", kind, name)
	}
	found, err := r.read(file)
	return found.Get(kind), err
}

// test returns the steps of the ci-operator test that a job runs.
func (r *releaseRepo) test(job gjson.Result) (gjson.Result, error) {
	flags := map[string]string{}
	for _, arg := range job.Get("spec.containers.0.args").Array() {
		flag, value, _ := strings.Cut(arg.Str, "=")
		flags[flag] = value
	}
	ref := job.Get("extra_refs.0")
	name := fmt.Sprintf("ci-operator/config/%s/%s/%[1]s-%[2]s-%s", ref.Get("org"), ref.Get("repo"), ref.Get("base_ref"))
	if variant := flags["--variant"]; variant != "" {
		name += "__" + variant
	}
	file, err := r.read(name + ".yaml")
	for _, test := range file.Get("tests").Array() {
		if test.Get("as").Str == flags["--target"] {
			return test.Get("steps"), nil
		}
	}
	return file, cmp.Or(err, fmt.Errorf("%s.yaml has no test %q", name, flags["--target"]))
}

// installSettings returns the variables that the install step would be given, and whether a job has that step.
func (r *releaseRepo) installSettings(job gjson.Result) (settings map[string]string, installs bool, err error) {
	test, err := r.test(job)
	var workflow gjson.Result
	if name := test.Get("workflow").Str; err == nil && name != "" {
		workflow, err = r.entry("workflow", name)
	}
	settings = map[string]string{}
	for _, phase := range []string{"pre", "test"} {
		// A test's own phase replaces the workflow's.
		steps := test.Get(phase)
		if !steps.Exists() {
			steps = workflow.Get("steps." + phase)
		}
		if err == nil && !installs {
			installs, err = r.reachesInstall(steps, settings, map[string]bool{})
		}
	}
	for _, env := range []gjson.Result{workflow.Get("steps.env"), test.Get("env")} {
		for name, value := range env.ForEach {
			settings[name.Str] = value.String()
		}
	}
	return settings, installs, err
}

// reachesInstall adds the defaults of the chains on the way to settings, the outermost last.
func (r *releaseRepo) reachesInstall(steps gjson.Result, settings map[string]string, visited map[string]bool) (bool, error) {
	for _, step := range steps.Array() {
		name := step.Get("chain").Str
		if step.Get("ref").Str == installStep {
			return true, nil
		} else if name == "" || visited[name] {
			continue
		}
		visited[name] = true
		chain, err := r.entry("chain", name)
		if err != nil {
			return false, err
		}
		if found, err := r.reachesInstall(chain.Get("steps"), settings, visited); found || err != nil {
			for _, variable := range chain.Get("env").Array() {
				settings[variable.Get("name").Str] = variable.Get("default").String()
			}
			return found, err
		}
	}
	return false, nil
}
