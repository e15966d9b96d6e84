package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/kube"
)

var payloads = kube.Resource[payload]{Group: "release.openshift.io", Version: "v1alpha1", Resource: "releasepayloads"}

type payload struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Override struct {
			Override string `json:"override"`
			Reason   string `json:"reason"`
		} `json:"payloadOverride"`
	} `json:"spec"`
	Status struct {
		Conditions []struct {
			Type   string `json:"type"`
			Status string `json:"status"`
		} `json:"conditions"`
		Blocking  []payloadJob `json:"blockingJobResults"`
		Informing []payloadJob `json:"informingJobResults"`
	} `json:"status"`
}

type payloadJob struct {
	Key     string `json:"ciConfigurationName"`
	State   string `json:"state"`
	Results []struct {
		URL string `json:"humanProwResultsURL"`
	} `json:"results"`
}

func (s Source) judgeByPayloads(ctx context.Context, stream *Stream) error {
	found, err := payloads.List(ctx, s.CI, s.Imagestream.Namespace, "")
	if err != nil {
		return fmt.Errorf("listing the ReleasePayloads: %w", err)
	}
	byTag := make(map[string]*payload, len(found))
	for i := range found {
		byTag[found[i].Metadata.Name] = &found[i]
	}
	for _, n := range stream.In(Unknown) {
		if n.payload = byTag[n.Tag]; n.payload == nil {
			n.Detail = "it has no ReleasePayload, and " + n.Detail
			continue
		}
		n.State, n.Detail = n.payload.state(), ""
		if override := n.payload.Spec.Override; override.Override != "" {
			n.Detail = "by hand: " + override.Reason
		}
	}
	return nil
}

func (p *payload) state() State {
	for _, verdict := range []State{Accepted, Rejected, Failed} {
		for _, condition := range p.Status.Conditions {
			if condition.Type == "Payload"+string(verdict) && condition.Status == "True" {
				return verdict
			}
		}
	}
	return Verifying
}

func (p *payload) jobs() (jobs []Job) {
	for i, result := range slices.Concat(p.Status.Blocking, p.Status.Informing) {
		// The payload's words differ from those of the HTTP API.
		state := cmp.Or(map[string]string{"Success": JobSucceeded, "Failure": JobFailed, "": JobPending}[result.State], result.State)
		job := Job{Key: result.Key, Blocking: i < len(p.Status.Blocking), State: state, Attempts: []string{}}
		for _, attempt := range result.Results {
			job.Attempts = append(job.Attempts, attempt.URL)
		}
		jobs = append(jobs, job)
	}
	return jobs
}
