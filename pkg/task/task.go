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
// Given the params release and pipelineRun, it also keeps that line on the Release.
package task

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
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

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitUnavailable
)

// Main runs the task with the process's arguments, and exits.
func Main(spec Spec) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	code := spec.Execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// Execute runs the task with the given arguments and returns its exit code. The log goes to stderr.
func (s Spec) Execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	log := newLogger(stderr)
	// This holds nothing back, but remembers a write that failed.
	checked := bufio.NewWriterSize(stdout, 1)
	ran, err := s.execute(ctx, args, log, checked)
	if failure := checked.Flush(); failure != nil && !errors.Is(err, failure) {
		err = errors.Join(err, fmt.Errorf("writing to standard output: %w", failure))
	}
	code, errorLine := s.explain(ctx, err)
	if ran && ctx.Err() == nil {
		s.recordOutcome(ctx, args, log, SafeLine(joinLines(errorLine)), reason.Of(err))
	}
	if code != exitDone {
		log.Error(errorLine)
	}
	return code
}

// explain returns the exit code for how a run ended, and the text of its ERROR line.
func (s Spec) explain(ctx context.Context, err error) (code int, errorLine string) {
	switch {
	case isUsage(err):
		return exitUsage, fmt.Sprintf("%v; see %s --help", err, s.Name)
	case ctx.Err() != nil:
		stopped := fmt.Errorf("stopped before it had finished (%w), and can be run again", context.Cause(ctx))
		return exitUnavailable, errors.Join(stopped, err).Error()
	case errors.Is(err, network.ErrUnavailable):
		return exitUnavailable, fmt.Sprintf("%v; this is an outage, so run it again later", err)
	case err != nil:
		return exitFailed, err.Error()
	}
	return exitDone, ""
}

// execute reports whether the arguments asked for a run, and not for a description.
func (s Spec) execute(ctx context.Context, args []string, log *logrus.Logger, stdout io.Writer) (ran bool, err error) {
	line, err := s.parse(args, stdout)
	switch {
	case errors.Is(err, errHelpShown):
		return false, nil
	case err == nil && line.common.PrintInterface:
		return false, json.NewEncoder(stdout).Encode(line.describe())
	case err == nil:
		err = s.runUntilStopped(ctx, line, log, stdout)
	}
	return true, errors.Join(err, line.writeResults(stdout, isUsage(err)))
}

// A task that was stopped gets this long to end by itself.
const timeToStop = 2 * time.Second

// runUntilStopped leaves behind a task that waits for something that no context can end, such as standard input.
func (s Spec) runUntilStopped(ctx context.Context, line *commandLine, log *logrus.Logger, stdout io.Writer) error {
	ended := make(chan error, 1)
	go func() { ended <- s.run(ctx, line, log, stdout) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-ended:
		return err
	case <-time.After(timeToStop):
		return nil
	}
}

func (s Spec) run(ctx context.Context, line *commandLine, log *logrus.Logger, stdout io.Writer) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			_, _ = log.Out.Write(debug.Stack())
			err = fmt.Errorf("%s has a bug, please report it with this log: %v", s.Name, cause)
		}
	}()
	env, err := newEnv(line, log, stdout)
	if err != nil {
		return err
	}
	return s.Run(ctx, env)
}
