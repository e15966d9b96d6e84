package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// The tasks' tokens, with the rights of the sample RBAC.
const (
	KonfluxToken = "rehearsal-konflux-token"
	CIToken      = "rehearsal-ci-token"
)

// A pod is a directory that stands for the file system of one step.
type pod struct {
	root   string
	mounts []string
}

// move puts a path that lies in a mount, alone or as the value of a flag, below the pod's directory.
func (p pod) move(text string) string {
	prefix, value := "", text
	if flag, rest, ok := strings.Cut(text, "="); ok && strings.HasPrefix(flag, "--") {
		prefix, value = flag+"=", rest
	}
	for _, mount := range p.mounts {
		if value == mount || strings.HasPrefix(value, mount+"/") {
			return prefix + filepath.Join(p.root, value)
		}
	}
	return text
}

func (r Rehearsal) newPod(root string, task *v1.Task) (pod, error) {
	p := pod{root: root, mounts: []string{"/tekton/results", "/tekton/home", "/tmp"}}
	files := map[string][]byte{"kubeconfig": r.Sandbox.Konflux.Kubeconfig(KonfluxToken)}
	for _, mount := range task.Spec.Steps[0].VolumeMounts {
		p.mounts = append(p.mounts, mount.MountPath)
		i := slices.IndexFunc(task.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		if i >= 0 && task.Spec.Volumes[i].Secret != nil {
			for _, item := range task.Spec.Volumes[i].Secret.Items {
				if item.Key == "kubeconfig" {
					files[path.Join(mount.MountPath, item.Path)] = r.Sandbox.CI.Kubeconfig(CIToken)
				}
			}
		}
	}
	for _, mount := range p.mounts {
		if err := os.MkdirAll(filepath.Join(root, mount), 0o700); err != nil {
			return p, err
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(root, name), content, 0o600); err != nil {
			return p, err
		}
	}
	return p, nil
}

func (r Rehearsal) command(ctx context.Context, p pod, step v1.Step, params tekton.Variables) *exec.Cmd {
	resolve := func(text string) string { return p.move(params.Apply(text)) }
	command := exec.CommandContext(ctx, filepath.Join(r.Binaries, path.Base(step.Command[0])))
	for _, arg := range slices.Concat(step.Command[1:], step.Args) {
		command.Args = append(command.Args, resolve(arg))
	}
	command.Dir = p.root
	command.Env = []string{
		"KUBECONFIG=" + filepath.Join(p.root, "kubeconfig"),
		"TMPDIR=" + p.move("/tmp"),
		"KUBERNETES_SERVICE_HOST=sandbox.invalid",
	}
	for _, variable := range step.Env {
		command.Env = append(command.Env, variable.Name+"="+resolve(variable.Value))
	}
	if r.Offline {
		command.Env = append(command.Env, "NIGHTSHIFT_ONLY_REGISTRY="+r.Sandbox.Registry.Host)
	}
	command.Env = append(command.Env, r.Env...)
	return command
}

func (r Rehearsal) runTask(
	ctx context.Context, use v1.PipelineTask, task *v1.Task, variables tekton.Variables,
) (TaskReport, error) {
	report := TaskReport{Name: use.Name, Outcome: Succeeded, Results: map[string]string{}}
	params, err := r.taskParams(use, task, variables)
	if err != nil {
		return report, err
	}
	root, err := os.MkdirTemp("", "nightshift-pod-")
	if err != nil {
		return report, err
	}
	defer os.RemoveAll(root)
	p, err := r.newPod(root, task)
	if err != nil {
		return report, err
	}

	var log strings.Builder
	command := r.command(ctx, p, task.Spec.Steps[0], params)
	command.Stdout, command.Stderr = &log, &log
	start := time.Now()
	if err := command.Start(); err != nil {
		return report, fmt.Errorf("%w; outside a checkout, the task binaries must be beside nightshift", err)
	}
	if r.Started != nil {
		r.Started(use.Name, func() { _ = command.Process.Kill() })
	}
	failure := command.Wait()
	report.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	report.ExitCode = command.ProcessState.ExitCode()
	report.readLog(strings.ReplaceAll(log.String(), root, ""))
	for _, result := range task.Spec.Results {
		value, err := os.ReadFile(p.move("/tekton/results/" + result.Name))
		if err != nil && failure == nil {
			failure = fmt.Errorf("it did not write its result %s: run make generate", result.Name)
		}
		report.Results[result.Name] = string(value)
	}
	if failure != nil {
		report.Outcome = Failed
		report.Error = cmp.Or(report.Error, failure.Error())
	}
	return report, ctx.Err()
}

func (t *TaskReport) readLog(log string) {
	t.Log = log
	for line := range strings.Lines(log) {
		if warning, ok := strings.CutPrefix(line, "WARNING: "); ok {
			t.Warnings = append(t.Warnings, strings.TrimSpace(warning))
		} else if failure, ok := strings.CutPrefix(line, "ERROR: "); ok {
			t.Error = strings.TrimSpace(failure)
		}
	}
}

// GrantAccess gives the tasks' tokens their rights.
func GrantAccess(s *sandbox.Sandbox) {
	const fiveObjects = "releases,releaseplans,releaseplanadmissions,releaseserviceconfigs,snapshots"
	s.Konflux.Grant(KonfluxToken,
		sandbox.Rule("get", "appstudio.redhat.com", fiveObjects),
		sandbox.Rule("get", "appstudio.redhat.com", "enterprisecontractpolicies"),
		sandbox.Rule("get", "", "secrets"),
		sandbox.Rule("patch", "appstudio.redhat.com", "releases/status"))
	s.CI.Grant(CIToken,
		sandbox.Rule("get", "image.openshift.io", "imagestreams"),
		sandbox.Rule("create", "image.openshift.io", "imagestreamtags"))
}
