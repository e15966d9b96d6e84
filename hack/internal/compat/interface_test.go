package compat

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task"
)

const interfaceFile = "interface.txt"

// facts are lines of the form "SUBJECT: WHAT", such as "task tag-image: result tags".
type facts []string

func (f *facts) add(subject, format string, args ...any) {
	*f = append(*f, subject+": "+fmt.Sprintf(format, args...))
}

// describe lists all that a user of the build may rely on, but for the Go API.
func (b build) describe(t *testing.T) facts {
	all := slices.Concat(b.taskFacts(t), b.pipelineFacts(t), b.commandFacts(t, "nightshift"), b.jsonFacts(t))
	slices.Sort(all)
	return slices.Compact(all)
}

var (
	kongFlag  = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)`)
	kongEnv   = regexp.MustCompile(`\$[A-Z_]+`)
	cobraFlag = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \w+)?  .*?(\(default [^:\n]*\))?$`)
	cobraSub  = regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`)
)

func (b build) taskFacts(t *testing.T) (f facts) {
	for _, name := range tasktest.Must(b.root.Tasks()) {
		subject := "task " + name
		var declared task.Interface
		tasktest.NoError(t, json.Unmarshal([]byte(b.output(t, name+" --print-interface")), &declared))
		for _, param := range declared.Params {
			f.add(subject, "param %s", param.Name)
			if param.Required {
				f.add(subject, "requires %s", param.Name)
			} else {
				f.add(subject, "param %s is %q by default", param.Name, param.Default)
			}
		}
		for _, setting := range declared.Settings {
			f.add(subject, "setting %s is %q by default", setting.Name, setting.Default)
		}
		for _, flag := range declared.Flags {
			f.add(subject, "flag --%s is %q by default", flag.Name, flag.Default)
		}
		for _, result := range declared.Results {
			f.add(subject, "result %s", result.Name)
		}
		for _, secret := range declared.Secrets {
			f.add(subject, "key %s of the secret %s", secret.Key, secret.Param)
		}
		// Only the help lists the flags that settings have, and those of every task.
		help := b.output(t, name+" --help")
		for _, flag := range kongFlag.FindAllStringSubmatch(help, -1) {
			f.addFlag(subject, flag[1], flag[2])
		}
		for _, variable := range kongEnv.FindAllString(help, -1) {
			f.add(subject, "variable %s", variable)
		}
	}
	return f
}

func (f *facts) addFlag(subject, short, long string) {
	f.add(subject, "flag %s", long)
	if short != "" {
		f.add(subject, "flag %s is %s", short, long)
	}
}

// pipelineFacts leaves the defaults out, since each fork publishes its own.
func (b build) pipelineFacts(t *testing.T) (f facts) {
	for _, file := range tasktest.Must(filepath.Glob(b.root.Path("pipelines", "*", "*.yaml"))) {
		pipeline := tasktest.Must(tekton.Parse[pipelinev1.Pipeline](t.Context(), tasktest.ReadFile(t, file)))
		subject := "pipeline " + filepath.Base(filepath.Dir(file))
		f.add(subject, "name %s", pipeline.Name)
		for _, param := range pipeline.Spec.Params {
			f.add(subject, "%s param %s", param.Type, param.Name)
			if param.Default == nil {
				f.add(subject, "requires %s", param.Name)
			}
		}
		for _, result := range pipeline.Spec.Results {
			f.add(subject, "result %s", result.Name)
		}
	}
	return f
}

// commandFacts describes a command and all those below it.
func (b build) commandFacts(t *testing.T, command string) (f facts) {
	help := b.output(t, command+" --help")
	for _, flag := range cobraFlag.FindAllStringSubmatch(help, -1) {
		f.addFlag(command, flag[1], flag[2])
		if valueType, byDefault := flag[3], flag[4]; valueType != "" {
			f.add(command, "flag %s takes%s", flag[2], strings.TrimRight(valueType+" "+byDefault, " "))
		}
	}
	_, subcommands, _ := strings.Cut(help, "Available Commands:")
	for _, sub := range cobraSub.FindAllStringSubmatch(subcommands, -1) {
		if name := sub[1]; name != "help" && name != "completion" {
			f = append(f, b.commandFacts(t, command+" "+name)...)
		}
	}
	return f
}

// brokenInterface lists what a release offered and current lacks, and what current newly requires of its users.
func brokenInterface(t *testing.T, current facts, releaseDir string) (broken []string) {
	released := strings.Split(strings.TrimSpace(string(tasktest.ReadFile(t, releaseDir, interfaceFile))), "\n")
	subjects := map[string]bool{}
	for _, fact := range released {
		subject, what, _ := strings.Cut(fact, ": ")
		subjects[subject] = true
		if !strings.HasPrefix(what, "requires ") && !slices.Contains(current, fact) {
			broken = append(broken, "gone or changed: "+fact)
		}
	}
	for _, fact := range current {
		subject, what, _ := strings.Cut(fact, ": ")
		if strings.HasPrefix(what, "requires ") && subjects[subject] && !slices.Contains(released, fact) {
			broken = append(broken, "new: "+fact)
		}
	}
	return broken
}

func TestInterface(t *testing.T) {
	t.Parallel()
	steps := upgradeSteps(t)
	for _, broken := range brokenInterface(t, workingTree().describe(t), lastRelease(t)) {
		if _, fact, _ := strings.Cut(broken, ": "); !steps.nameFact(fact) {
			t.Error(broken)
		}
	}
}
