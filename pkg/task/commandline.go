package task

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

const (
	groupParams   = "Params"
	groupSettings = "Settings"
	groupFlags    = "Flags"
	groupCommon   = "Flags of every task"
)

// caParams are every task's: any of them may meet a server with a private CA.
type caParams struct {
	ConfigMapName string `name:"caTrustConfigMapName" default:"trusted-ca" help:"The ConfigMap that holds extra certificate authorities. It need not exist."`
	ConfigMapKey  string `name:"caTrustConfigMapKey" default:"ca-bundle.crt" help:"The key of the bundle in that ConfigMap."`
	CertPath      string `name:"caCertPath" default:"/mnt/trusted-ca/ca-bundle.crt" help:"The bundle's file. Its certificates are trusted as well as the system's."`
}

type commonFlags struct {
	ResultsDir     string        `name:"results-dir" placeholder:"DIR" help:"Write one file for each result here, instead of printing them."`
	AuthFile       string        `name:"authfile" env:"AUTHFILE,REGISTRY_AUTH_FILE" placeholder:"FILE" help:"Registry credentials, in Docker's format."`
	Checkouts      []string      `name:"git" env:"NIGHTSHIFT_GIT" sep:"\n" placeholder:"URL=DIR" help:"Read the repository URL from the checkout DIR."`
	RequestTimeout time.Duration `name:"request-timeout" env:"NIGHTSHIFT_REQUEST_TIMEOUT" default:"30s" help:"How long a request may go without progress."`
	PrintInterface bool          `name:"print-interface" hidden:""`
}

var errHelpShown = errors.New("help was shown")

type usageError struct{ error }

func isUsage(err error) bool {
	_, usage := errors.AsType[usageError](err)
	return usage
}

// A commandLine is a Spec whose structs have been filled from arguments.
type commandLine struct {
	spec   Spec
	ca     caParams
	common commonFlags
	flags  []*kong.Flag
	given  map[*kong.Flag]bool
}

// parse returns a commandLine even with an error, so that the results can still be written.
func (s Spec) parse(args []string, stdout io.Writer) (*commandLine, error) {
	line := &commandLine{spec: s, given: map[*kong.Flag]bool{}}
	helped := false
	options := []kong.Option{
		kong.Name(s.Name), kong.Description(s.Summary), kong.Writers(stdout, io.Discard),
		kong.Exit(func(int) { helped = true }), kong.ValueFormatter(helpText),
	}
	for _, part := range []struct {
		group  string
		fields any
	}{
		{groupParams, s.Params}, {groupParams, &line.ca}, {groupSettings, s.Settings},
		{groupFlags, s.Flags}, {groupCommon, &line.common},
	} {
		if part.fields != nil {
			options = append(options, kong.Embed(part.fields, fmt.Sprintf("group:%q", part.group)))
		}
	}
	parser, err := kong.New(&struct{}{}, options...)
	if err != nil {
		return line, fmt.Errorf("%s declares its interface wrongly: %w", s.Name, err)
	}
	line.flags = parser.Model.Flags
	for _, setting := range line.group(groupSettings) {
		setting.Aliases = append(setting.Aliases, keyOf(setting))
	}

	parsed, err := parser.Parse(args)
	if helped {
		return line, errHelpShown
	}
	if err != nil {
		line.common.ResultsDir = resultsDirIn(args)
		return line, usageError{err}
	}
	for _, step := range parsed.Path {
		line.given[step.Flag] = true
	}
	if line.common.PrintInterface || line.standalone() {
		return line, nil
	}
	return line, line.checkRequired()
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

func (l *commandLine) checkRequired() error {
	var missing []string
	for _, param := range l.group(groupParams) {
		if !param.HasDefault && (!l.given[param] || strings.TrimSpace(fmt.Sprint(param.Target)) == "") {
			missing = append(missing, "--"+param.Name)
		}
	}
	if missing != nil {
		return usageError{fmt.Errorf("missing required params: %s", strings.Join(missing, ", "))}
	}
	return nil
}

func helpText(value *kong.Value) string {
	if value.Tag.Group == groupParams && !value.HasDefault {
		return value.Help + " Required."
	}
	return kong.DefaultHelpValueFormatter(value)
}

// resultsDirIn finds --results-dir in arguments that could not be parsed.
func resultsDirIn(args []string) string {
	for i, arg := range args {
		if dir, ok := strings.CutPrefix(arg, "--results-dir="); ok {
			return dir
		}
		if arg == "--results-dir" && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
