package provenance

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	kjson "sigs.k8s.io/json"
)

const (
	slsa02 = "https://slsa.dev/provenance/v0.2"
	slsa1  = "https://slsa.dev/provenance/v1"
)

// An artifact is a subject, a material or a dependency.
type artifact struct {
	Name   string `json:"name"`
	URI    string `json:"uri"`
	Digest struct {
		SHA1   string `json:"sha1"`
		SHA256 string `json:"sha256"`
	} `json:"digest"`
	Content []byte `json:"content"`
}

// A buildRun is what one attestation says of a PipelineRun, in whichever version of SLSA.
type buildRun struct {
	subjects []artifact
	// sources are the git materials. In v0.2 they include the repositories from which tasks were resolved.
	sources     []artifact
	annotations map[string]string
	tasks       []buildTask
}

type buildTask struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

const succeeded = "Succeeded"

// annotation returns one that Pipelines as Code has set.
func (r *buildRun) annotation(key string) string {
	return r.annotations["pipelinesascode.tekton.dev/"+key]
}

type statement[P any] struct {
	Subject       []artifact `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     P          `json:"predicate"`
}

type annotated struct {
	Annotations map[string]string `json:"annotations"`
}

type predicate02 struct {
	BuildType  string     `json:"buildType"`
	Materials  []artifact `json:"materials"`
	Invocation struct {
		Environment annotated `json:"environment"`
	} `json:"invocation"`
	BuildConfig struct {
		Tasks []buildTask `json:"tasks"`
	} `json:"buildConfig"`
}

type predicate1 struct {
	BuildDefinition struct {
		ExternalParameters struct {
			RunSpec struct {
				PipelineRef  *struct{} `json:"pipelineRef"`
				PipelineSpec *struct{} `json:"pipelineSpec"`
			} `json:"runSpec"`
		} `json:"externalParameters"`
		InternalParameters   annotated  `json:"internalParameters"`
		ResolvedDependencies []artifact `json:"resolvedDependencies"`
	} `json:"buildDefinition"`
}

// readRun reads a verified statement. If that is not about a PipelineRun, the error says what it is instead.
func readRun(verified []byte) (*buildRun, error) {
	switch predicateType := gjson.GetBytes(verified, "predicateType").Str; predicateType {
	case slsa02:
		return decodeRun(verified, predicate02.run)
	case slsa1:
		return decodeRun(verified, predicate1.run)
	default:
		return nil, fmt.Errorf("one of the type %q", predicateType)
	}
}

func decodeRun[P any](verified []byte, runOf func(P) (*buildRun, error)) (*buildRun, error) {
	var s statement[P]
	if err := kjson.UnmarshalCaseSensitivePreserveInts(verified, &s); err != nil {
		return nil, fmt.Errorf("one that cannot be read (%w)", err)
	}
	run, err := runOf(s.Predicate)
	if err != nil {
		return nil, err
	}
	run.subjects = s.Subject
	return run, nil
}

func (p predicate02) run() (*buildRun, error) {
	if p.BuildType != "tekton.dev/v1/PipelineRun" && p.BuildType != "tekton.dev/v1beta1/PipelineRun" {
		return nil, fmt.Errorf("one of the build type %q", p.BuildType)
	}
	run := &buildRun{annotations: p.Invocation.Environment.Annotations, tasks: p.BuildConfig.Tasks}
	for _, material := range p.Materials {
		if strings.HasPrefix(material.URI, "git+") {
			run.sources = append(run.sources, material)
		}
	}
	return run, nil
}

func (p predicate1) run() (*buildRun, error) {
	definition := p.BuildDefinition
	if spec := definition.ExternalParameters.RunSpec; spec.PipelineRef == nil && spec.PipelineSpec == nil {
		return nil, errors.New("one whose run has no Pipeline")
	}
	run := &buildRun{annotations: definition.InternalParameters.Annotations}
	var cloned []artifact
	for _, dependency := range definition.ResolvedDependencies {
		switch dependency.Name {
		case "inputs/result":
			run.sources = append(run.sources, dependency)
		case "pipelineTask":
			task := readTaskRun(dependency.Content)
			run.tasks = append(run.tasks, task.buildTask())
			cloned = append(cloned, task.sources()...)
		}
	}
	// Chains leaves the source out if it has already listed that commit as where the Pipeline came from.
	if len(run.sources) == 0 {
		run.sources = cloned
	}
	return run, nil
}
