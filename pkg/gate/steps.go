package gate

import (
	"fmt"
	"maps"
	"slices"
)

// testSteps are the steps of a ci-operator test, or of a workflow.
type testSteps struct {
	Workflow  string
	Pre, Test []step
	Env       map[string]string
}

// A step names either one step of the registry, or a chain of them.
type step struct{ Ref, Chain string }

// An install is the install step as one job runs it.
type install struct {
	found bool
	// env has the variables that the step is given.
	env map[string]string
}

// findInstall looks for the install step in a job's test. With an error it returns the variables seen so far.
func (r *releaseRepo) findInstall(job periodicJob, installStep string) (install, error) {
	test, err := r.testOf(job)
	if err != nil {
		return install{}, err
	}
	var file struct{ Workflow struct{ Steps testSteps } }
	if test.Workflow != "" {
		if err := r.readFromRegistry("workflow", test.Workflow, &file); err != nil {
			return install{env: test.Env}, err
		}
	}
	// A test's own phase replaces the workflow's.
	workflow := file.Workflow.Steps
	if test.Pre == nil {
		test.Pre = workflow.Pre
	}
	if test.Test == nil {
		test.Test = workflow.Test
	}
	env := map[string]string{}
	found, err := r.reachesInstall(installStep, slices.Concat(test.Pre, test.Test), env, map[string]bool{})
	maps.Copy(env, workflow.Env)
	maps.Copy(env, test.Env)
	return install{found: found, env: env}, err
}

// testOf returns the steps of the ci-operator test that a job runs.
func (r *releaseRepo) testOf(job periodicJob) (testSteps, error) {
	if len(job.ExtraRefs) == 0 {
		return testSteps{}, fmt.Errorf("the job %s has no extra_refs, which lead to its ci-operator test", job.Name)
	}
	ref := job.ExtraRefs[0]
	name := fmt.Sprintf("ci-operator/config/%s/%s/%s-%s-%s", ref.Org, ref.Repo, ref.Org, ref.Repo, ref.Branch)
	if variant := job.flag("--variant"); variant != "" {
		name += "__" + variant
	}
	name += ".yaml"
	var file struct {
		Tests []struct {
			As    string
			Steps testSteps
		}
	}
	if err := r.read(name, &file); err != nil {
		return testSteps{}, err
	}
	target := job.flag("--target")
	for _, test := range file.Tests {
		if test.As == target {
			return test.Steps, nil
		}
	}
	return testSteps{}, fmt.Errorf("%s has no test %q", name, target)
}

// reachesInstall reports whether the install step is among the steps, or in their chains. It adds to env the defaults
// of the chains on the way there; an outer chain's default wins.
func (r *releaseRepo) reachesInstall(
	installStep string, steps []step, env map[string]string, visited map[string]bool,
) (bool, error) {
	for _, next := range steps {
		if next.Ref == installStep {
			return true, nil
		}
		if next.Chain == "" || visited[next.Chain] {
			continue
		}
		visited[next.Chain] = true
		var file struct {
			Chain struct {
				Steps []step
				Env   []struct{ Name, Default string }
			}
		}
		if err := r.readFromRegistry("chain", next.Chain, &file); err != nil {
			return false, err
		}
		found, err := r.reachesInstall(installStep, file.Chain.Steps, env, visited)
		if err != nil {
			return false, err
		}
		if found {
			for _, variable := range file.Chain.Env {
				env[variable.Name] = variable.Default
			}
			return true, nil
		}
	}
	return false, nil
}
