// Package task turns a few Go structs and one function into a Tekton task.
//
// A task declares its interface once, in a Spec. Its flags, its --help, its Task YAML and its README all come from
// that. The harness writes every result on every path, and ends a failure with one "ERROR: " line and an exit code:
//
//	0  done
//	1  the input, the configuration or the check is at fault
//	2  usage
//	3  it was stopped, or something could not be reached (the error matches network.ErrUnavailable): a retry may help
//
// Given the params release and pipelineRun, it also keeps that line on the Release, with its reason.
package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/task/exit"
	"github.com/nightshift/nightshift/pkg/version"
)

// Spec declares a task. Params, Settings, Flags and Results each point to a struct, or are nil. Every field has a
// `help` tag, and embedded structs are flattened.
type Spec struct {
	// Name is the name of the Task, its directory and its binary.
	Name string
	// Summary is one sentence. Description, in Markdown, says the rest.
	Summary, Description string

	// Params come from the Pipeline, each as --<name>=<value>. Tags: name and default. As in Tekton, a param with no
	// default is required; an empty value does not count.
	Params any
	// Settings come from nightshift.<Name> in the admission's data, through Env.LoadSettings. Tags: json, default
	// and enum. Each is also a flag, which wins.
	Settings any
	// Flags are for a laptop; a Pipeline cannot set them. They take the tags of github.com/alecthomas/kong.
	Flags any
	// Results are written when Run returns, even if it failed. Tag: name. Text is written as it is, the rest as JSON.
	Results any

	// Secrets are mounted into this task's step and no other.
	Secrets []Secret
	// MemoryMiB is the step's memory request and limit; 64 if zero.
	MemoryMiB int

	// Standalone, if set, reports whether the flags describe a run that needs no params. Such a run has standard
	// output to itself.
	Standalone func() bool
	// Run does the work. Its context ends on SIGTERM.
	Run func(context.Context, *Env) error
}

// Secret mounts one key of a Kubernetes Secret as a file. If the Secret is missing the step still starts, so that
// the task can say so.
type Secret struct {
	// Param is the param that names the Secret.
	Param string `json:"param"`
	Key   string `json:"key"`
	Path  string `json:"path"`
	// Flag is the flag through which the step is given Path.
	Flag string `json:"flag"`
}

// Main runs the task with the process's arguments, and exits.
func Main(spec Spec) {
	exit.Main(func(ctx context.Context) int { return spec.Execute(ctx, os.Args[1:], os.Stdout, os.Stderr) })
}

// Execute runs the task with the given arguments and returns its exit code. The log goes to stderr.
func (s Spec) Execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	log, output := newLogger(stderr), exit.Watch(stdout)
	ran, err := s.execute(ctx, args, log, output)
	err = s.advise(ctx, output.NoteFailure(err))
	if ran && ctx.Err() == nil {
		s.recordOutcome(ctx, args, log, err)
	}
	if err != nil {
		s.logReason(log, err)
		log.Error(err)
	}
	return exit.Code(err)
}

// advise adds what to do next, if the harness knows that.
func (s Spec) advise(ctx context.Context, err error) error {
	switch {
	case exit.Code(err) == exit.Usage:
		return fmt.Errorf("%w; see %s --help", err, s.Name)
	case ctx.Err() == nil && exit.Code(err) == exit.Unavailable:
		return fmt.Errorf("%w; this is an outage, so run it again later", err)
	}
	return exit.NoteStop(ctx, err)
}

// execute reports whether the arguments asked for a run, and not for a description.
func (s Spec) execute(ctx context.Context, args []string, log *logrus.Logger, stdout io.Writer) (ran bool, err error) {
	identity := s.Name + " (nightshift " + version.String() + ")"
	// It counts only by itself, so that a task may have a param of that name.
	if slices.Equal(args, []string{"--version"}) {
		_, err := fmt.Fprintln(stdout, identity)
		return false, err
	}
	line, err := s.parse(args, stdout)
	switch {
	case errors.Is(err, errHelpShown):
		return false, nil
	case err == nil && line.common.PrintInterface:
		return false, json.NewEncoder(stdout).Encode(line.describe())
	}
	log.Info(identity)
	if err == nil {
		err = exit.Await(ctx, func() error { return s.run(ctx, line, log, stdout) })
	}
	unwritten := line.writeResults(stdout, exit.Code(err) == exit.Usage)
	return true, errors.Join(err, reason.NotSaved.Default("", unwritten))
}

func (s Spec) run(ctx context.Context, line *commandLine, log *logrus.Logger, stdout io.Writer) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			_, _ = log.Out.Write(debug.Stack())
			err = reason.Bug.Errorf("", "%s has a bug, please report it with this log: %v", s.Name, cause)
		}
	}()
	env, err := newEnv(line, log, stdout)
	if err != nil {
		return err
	}
	return s.Run(ctx, env)
}
