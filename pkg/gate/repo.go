package gate

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	kyaml "sigs.k8s.io/yaml"
)

// A releaseRepo is a checkout of openshift/release.
type releaseRepo struct {
	files fs.FS
	// jobs are by name.
	jobs map[string]periodicJob
	// registry has the path of each file of the step registry, by its name.
	registry map[string]string
}

// A periodicJob is the part of a Prow job that says where it runs and which ci-operator test it runs.
type periodicJob struct {
	Name, Cluster string
	ExtraRefs     []gitRef `json:"extra_refs"`
	Spec          struct{ Containers []struct{ Args []string } }
}

type gitRef struct {
	Org, Repo string
	Branch    string `json:"base_ref"`
}

// flag returns the value of one of ci-operator's flags, or "".
func (j periodicJob) flag(name string) (value string) {
	if len(j.Spec.Containers) == 0 {
		return ""
	}
	for _, arg := range j.Spec.Containers[0].Args {
		if rest, ok := strings.CutPrefix(arg, name+"="); ok {
			value = rest
		}
	}
	return value
}

// openRepo reads the jobs that have these names, and lists the step registry.
func openRepo(files fs.FS, jobNames []string) (*releaseRepo, error) {
	repo := &releaseRepo{files: files, jobs: map[string]periodicJob{}, registry: map[string]string{}}
	// The base and the change name mostly the same jobs.
	jobNames = slices.Compact(slices.Sorted(slices.Values(jobNames)))
	err := fs.WalkDir(files, "ci-operator/jobs", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, "periodics.yaml") {
			return err
		}
		return repo.readJobs(name, jobNames)
	})
	if err != nil {
		return nil, err
	}
	// What cannot be listed is reported where a job needs it.
	_ = fs.WalkDir(files, "ci-operator/step-registry", func(name string, _ fs.DirEntry, _ error) error {
		repo.registry[path.Base(name)] = name
		return nil
	})
	return repo, nil
}

// readJobs parses a file only if it mentions one of the jobs, since there are thousands of files.
func (r *releaseRepo) readJobs(name string, jobNames []string) error {
	text, err := fs.ReadFile(r.files, name)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(jobNames, func(job string) bool { return bytes.Contains(text, []byte(job)) }) {
		return nil
	}
	var file struct{ Periodics []periodicJob }
	if err := r.read(name, &file); err != nil {
		return err
	}
	for _, job := range file.Periodics {
		r.jobs[job.Name] = job
	}
	return nil
}

func (r *releaseRepo) read(name string, into any) error {
	text, err := fs.ReadFile(r.files, name)
	if err != nil {
		return err
	}
	if err := kyaml.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// readFromRegistry reads the file of a workflow or a chain.
func (r *releaseRepo) readFromRegistry(kind, name string, into any) error {
	file, known := r.registry[name+"-"+kind+".yaml"]
	if !known {
		return fmt.Errorf("the step registry has no %s %s", kind, name)
	}
	return r.read(file, into)
}
