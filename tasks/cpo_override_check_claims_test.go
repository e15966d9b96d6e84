package tasks_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// hotfix returns a repository, and two files. The image of the second has #12, and that of the first is older.
func hotfix(t *testing.T, s *sandbox.Sandbox) (repository *sandbox.Repository, older, fixed string) {
	repository = tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{}, sandbox.Commit{Message: "the fix (#12)"}))
	file := func(commit string) string {
		image := sandbox.CPOImage("4.20")
		image.Labels["vcs-ref"] = commit
		return entry(s.Registry.Push("team/cpo", image))
	}
	return repository, file(repository.Commits[0]), file(repository.Commits[1])
}

func TestCPOOverrideCheck_RepoAndWants(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	repository, olderText, fixedText := hotfix(t, s)
	older, fixed := s.WriteFile("older", []byte(olderText)), s.WriteFile("fixed", []byte(fixedText))
	wants := "--wants=" + s.WriteFile("description", []byte("branch: 4.20 wants: #12\r\n"))
	url := s.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{User: "me", Password: "hunter2"})
	url = strings.Replace(url, "://", "://me:hunter2@", 1)
	relative := tasktest.Must(filepath.Rel(tasktest.Must(os.Getwd()), repository.Dir))
	run := func(args ...string) tasktest.Outcome { return runTask(t, "cpo-override-check", nil, args...) }

	inCheckout := filepath.Join(t.TempDir(), "assets")
	tasktest.Must(repository.Git("clone", "--quiet", ".", filepath.Dir(inCheckout)))
	tasktest.NoError(t, os.Mkdir(inCheckout, 0o700))

	for _, repo := range []string{url, relative, inCheckout} {
		run("--file", fixed, "--base", older, "--repo", repo, wants).Succeeded(t)
		outcome := run("--file", older, "--base", fixed, "--repo", repo, wants)
		outcome.Failed(t, 1, "2 blocking findings")
		tasktest.Contains(t, outcome.Stdout, "error fix-missing", "error older-image", "warning fixes-lost")
	}
	run("--file", older, "--base", fixed, "--repo", url, "--rules=older-image=warning").Succeeded(t)
	run("--file", fixed, "--repo", url, "--wants=-").Failed(t, 1, "the description does not say")

	outcome := run("--file", fixed, "--repo", url+"-gone", wants)
	outcome.Failed(t, 1, "error unverified")
	tasktest.Lacks(t, outcome.Stdout+outcome.Log, "hunter2")

	run("--file", fixed, wants).Failed(t, 1, "with --repo")
	run("--file", fixed, "--repo", url, wants+"-gone").Failed(t, 1, "description-gone")
	run("--file", fixed, "--repo", fixed).Failed(t, 1, "neither a directory nor a URL")
	run("--file", fixed, "--repo", t.TempDir()).Failed(t, 1, "is not in a git checkout")
	run("--file=-", "--repo", url, "--wants=-").Failed(t, 1, "cannot both be read from stdin")
	run("--dataDir="+t.TempDir(), "--snapshotPath=s", "--dataPath=d", wants).Refused(t, "bad-param", "--file")
	run("--dataDir="+t.TempDir(), "--snapshotPath=s", "--dataPath=d", "--base", older).Refused(t, "bad-param", "--file")
}

// The sample's last step runs as it is written. A function in the task's place notes its arguments.
func TestCPOOverrideCheck_TheSampleWorkflow(t *testing.T) {
	t.Parallel()
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct{ Run string }
		}
	}
	tasktest.NoError(t, yaml.Unmarshal(tasktest.ReadFile(t, "cpo-override-check/samples", "pull-request.yaml"), &workflow))
	steps := workflow.Jobs["check"].Steps
	script := steps[len(steps)-1].Run
	tasktest.Lacks(t, script, "${{")

	s := tasktest.Sandbox(t)
	repository, older, fixed := hotfix(t, s)
	s.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{})
	pullRequest := tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Files: map[string]string{"overrides.yaml": older}},
		sandbox.Commit{Files: map[string]string{"overrides.yaml": fixed}}))
	checkout := t.TempDir()
	tasktest.Must(pullRequest.Git("clone", "--quiet", ".", checkout))
	run := func(description string) tasktest.Outcome {
		temp := t.TempDir()
		env := []string{
			"FILE=overrides.yaml", "RUNNER_TEMP=" + temp, "PULL_SECRET=", "DESCRIPTION=" + description,
			"GITHUB_SERVER_URL=" + s.Git.URL, "GITHUB_REPOSITORY=team/operator",
		}
		const prelude = `cd "$0"; cpo-override-check() { printf '%s\n' "$@"; }` + "\n"
		args := tasktest.Command(t, env, tasktest.Witness(t, "bash"), "-ec", prelude+script, checkout)
		tasktest.Equal(t, string(tasktest.ReadFile(t, temp, "description.md")), description+"\n")
		args = strings.Replace(args, "overrides.yaml", filepath.Join(checkout, "overrides.yaml"), 1)
		return runTask(t, "cpo-override-check", nil, strings.Split(strings.TrimSpace(args), "\n")...)
	}
	outcome := run("It's \"$(echo text)\"\r\nbranch: 4.20 wants: #12")
	outcome.Succeeded(t)
	tasktest.Contains(t, outcome.Stdout, "aws 4.20.1: changed from")
	outcome = run("")
	outcome.Failed(t, 1, "fix-missing")
	tasktest.Contains(t, outcome.Stdout, "line=4,title=fix-missing::")
}
