package task

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/nightshift/nightshift/pkg/task/exit"
)

const (
	groupParams   = "Params"
	groupSettings = "Settings"
	groupFlags    = "Flags"
	groupCommon   = "Flags of every task"
)

var errHelpShown = errors.New("help was shown")

// A commandLine is a Spec whose structs have been filled from arguments.
type commandLine struct {
	spec   Spec
	params commonParams
	common commonFlags
	flags  []*kong.Flag
	given  map[*kong.Flag]bool
}

// parse returns a commandLine even with an error, so that the results can still be written.
func (s Spec) parse(args []string, stdout io.Writer) (*commandLine, error) {
	line := &commandLine{spec: s, given: map[*kong.Flag]bool{}}
	helped := false
	parser, err := line.newParser(stdout, func(int) { helped = true })
	if err != nil {
		return line, fmt.Errorf("%s declares its interface wrongly: %w", s.Name, err)
	}
	line.flags = parser.Model.Flags
	for _, setting := range line.group(groupSettings) {
		setting.Aliases = append(setting.Aliases, keyOf(setting))
	}

	ofRelease, needsRelease := s.Params.(releaseParams)
	if needsRelease {
		line.require("release")
	}
	parsed, err := parser.Parse(args)
	if helped {
		return line, errHelpShown
	}
	if err != nil {
		line.common.ResultsDir = valueIn(args, "results-dir")
		return line, exit.With(err, exit.Usage)
	}
	if needsRelease {
		ofRelease.SetRelease(line.params.Release)
	}
	for _, step := range parsed.Path {
		line.given[step.Flag] = true
	}
	for _, flag := range line.flags {
		if err := checkDuration("--"+flag.Name, flag.Target); err != nil {
			return line, exit.With(err, exit.Usage)
		}
	}
	if line.common.PrintInterface || line.standalone() {
		return line, nil
	}
	return line, line.checkRequired()
}

func (l *commandLine) newParser(stdout io.Writer, onExit func(int)) (*kong.Kong, error) {
	s := l.spec
	options := []kong.Option{
		kong.Name(s.Name), kong.Description(s.Summary + "\n\nWith --version alone, it prints its version."),
		kong.Writers(stdout, io.Discard), kong.Exit(onExit), kong.ValueFormatter(helpText),
		kong.KindMapper(reflect.Struct, kong.MapperFunc(decodeObjectFlag)),
	}
	embed := func(group string, fields any) {
		if fields != nil {
			options = append(options, kong.Embed(fields, fmt.Sprintf("group:%q", group)))
		}
	}
	embed(groupParams, s.Params)
	embed(groupParams, &l.params)
	embed(groupSettings, s.Settings)
	embed(groupFlags, s.Flags)
	embed(groupCommon, &l.common)
	parser, err := kong.New(&struct{}{}, options...)
	if err != nil {
		return nil, err
	}
	// kong does not compare the names of two embedded structs.
	taken := map[string]bool{}
	for _, flag := range parser.Model.Flags {
		if taken[flag.Name] {
			return nil, fmt.Errorf("--%s is declared twice, or is a name that every task has: rename it", flag.Name)
		}
		taken[flag.Name] = true
	}
	return parser, nil
}

func (l *commandLine) standalone() bool { return l.spec.Standalone != nil && l.spec.Standalone() }

func (l *commandLine) group(name string) (flags []*kong.Flag) {
	for _, flag := range l.flags {
		if flag.Group != nil && flag.Group.Key == name {
			flags = append(flags, flag)
		}
	}
	return flags
}

// require takes a param's default away.
func (l *commandLine) require(name string) {
	for _, param := range l.group(groupParams) {
		if param.Name == name {
			param.HasDefault = false
		}
	}
}

func (l *commandLine) checkRequired() error {
	var missing []string
	for _, param := range l.group(groupParams) {
		if !param.HasDefault && (!l.given[param] || strings.TrimSpace(fmt.Sprint(param.Target)) == "") {
			missing = append(missing, "--"+param.Name)
		}
	}
	if missing != nil {
		return exit.With(fmt.Errorf("missing required params: %s", strings.Join(missing, ", ")), exit.Usage)
	}
	return nil
}

func helpText(value *kong.Value) string {
	if value.Tag.Group == groupParams && !value.HasDefault {
		return value.Help + " Required."
	}
	return kong.DefaultHelpValueFormatter(value)
}

// valueIn finds the value of a flag even in arguments that cannot be parsed.
func valueIn(args []string, name string) string {
	for i, arg := range slices.Backward(args) {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			return value
		}
		if arg == "--"+name && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
