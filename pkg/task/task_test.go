package task_test

import (
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/version"
)

func Example() {
	var params struct {
		Name string `name:"name" help:"Whom to greet."`
	}
	var results struct {
		Greeting string `name:"greeting" help:"What was said."`
	}
	spec := task.Spec{
		Name: "greet", Summary: "Greets someone.", Params: &params, Results: &results,
		Run: func(context.Context, *task.Env) error {
			results.Greeting = "hello, " + params.Name
			return nil
		},
	}
	// A main calls task.Main(spec) instead.
	spec.Execute(context.Background(), []string{"--name=world"}, os.Stdout, os.Stderr)
	// Output: greeting=hello, world
}

type probe struct {
	params struct {
		Path   string `name:"path" help:"A path."`
		DryRun bool   `name:"dryRun" default:"true" help:"A switch."`
	}
	settings struct {
		FailOn      string `json:"failOn" default:"error" enum:"error,never" help:"A choice."`
		Strict      bool   `json:"strict" default:"false" help:"A switch."`
		WaitMinutes int    `json:"waitMinutes" default:"1" help:"A time."`
	}
	results struct {
		Text  string `name:"text" help:"Some text."`
		Count int    `name:"count" help:"A number."`
	}
}

func (p *probe) execute(ctx context.Context, t *testing.T, run func(*task.Env) error, args ...string) tasktest.Outcome {
	spec := task.Spec{
		Name: "probe", Summary: "Probes.", Params: &p.params, Settings: &p.settings, Results: &p.results,
		Run: func(_ context.Context, env *task.Env) error { return run(env) },
	}
	var stdout, log strings.Builder
	dir := t.TempDir()
	code := spec.Execute(ctx, append(args, "--results-dir", dir), &stdout, &log)
	return tasktest.Outcome{Code: code, Log: log.String(), Stdout: stdout.String(), Results: tasktest.Results(t, dir)}
}

func TestEveryFailureWritesEveryResult(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx    context.Context
		arg    string
		run    func(*probe) error
		code   int
		phrase string
	}{
		"fault": {arg: "--path=a", code: 1, phrase: "two; lines at https://host", run: func(*probe) error {
			return errors.New("two\nlines at https://a:secret@host")
		}},
		"outage": {arg: "--path=a", code: 3, phrase: "run it again later", run: func(*probe) error {
			return network.Unavailable(io.EOF)
		}},
		"panic":        {arg: "--path=a", code: 1, phrase: "has a bug", run: func(*probe) error { panic("oops") }},
		"SIGTERM":      {arg: "--path=a", code: 3, phrase: "stopped", ctx: cancelled, run: func(*probe) error { return nil }},
		"empty param":  {arg: "--path=", code: 2, phrase: "missing required params: --path"},
		"unknown flag": {arg: "--pat=a", code: 2, phrase: "--pat"},
		"bad boolean":  {arg: "--dryRun=maybe", code: 2, phrase: "--dryRun"},
		"long result": {arg: "--path=a", code: 1, phrase: "result text is 400 bytes long", run: func(p *probe) error {
			p.results.Text = strings.Repeat("<", 400) // Tekton's encoding makes six bytes of each
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p := new(probe)
			outcome := p.execute(cmp.Or(c.ctx, t.Context()), t, func(*task.Env) error { return c.run(p) }, c.arg)
			outcome.Failed(t, c.code, c.phrase)
			tasktest.Equal(t, outcome.Results, map[string]string{"text": "", "count": "0"})
		})
	}
}

func TestNoDurationIsNegative(t *testing.T) {
	idle := func(*task.Env) error { return nil }
	for _, arg := range []string{"--patience=-1s", "--request-timeout=-5m", "--wait-minutes=-1"} {
		new(probe).execute(t.Context(), t, idle, "--path=a", arg).Failed(t, 2, "cannot be negative")
	}
	new(probe).execute(t.Context(), t, idle, "--path=a", "--patience=0s", "--wait-minutes=0").Succeeded(t)
	new(probe).execute(t.Context(), t, loadSettings(`{"nightshift": {"probe": {"waitMinutes": -1}}}`), "--path=a").
		Failed(t, 1, "waitMinutes is -1")
	t.Setenv("NIGHTSHIFT_REQUEST_TIMEOUT", "-1s")
	new(probe).execute(t.Context(), t, idle, "--path=a").Failed(t, 2, "--request-timeout is -1s")
}

func TestCheckoutsInTheHelpAndInTheVariable(t *testing.T) {
	help := new(probe).execute(t.Context(), t, nil, "--help").Stdout
	tasktest.Contains(t, help, "--git=URL=DIR  ")

	t.Setenv("NIGHTSHIFT_GIT", "https://a=/one, two\nhttps://b=/three")
	new(probe).execute(t.Context(), t, func(env *task.Env) error {
		tasktest.Equal(t, env.Git().Checkouts, map[string]string{"https://a": "/one, two", "https://b": "/three"})
		return nil
	}, "--path=a").Succeeded(t)
}

func TestParamsStayText(t *testing.T) {
	p, text := new(probe), `--team's "new" $(file), ${HOME} ~`
	p.execute(t.Context(), t, func(*task.Env) error { return nil }, "--path="+text, "--dryRun=false").Succeeded(t)
	tasktest.Equal(t, p.params.Path, text)
	tasktest.Equal(t, p.params.DryRun, false)
}

func loadSettings(data string) func(*task.Env) error {
	return func(env *task.Env) error { return env.LoadSettings([]byte(data)) }
}

func TestSettings(t *testing.T) {
	load := func(section string, args ...string) (*probe, tasktest.Outcome) {
		p := new(probe)
		data := `{"nightshift": {"other": {"x": 1}, "probe": ` + section + `}}`
		return p, p.execute(t.Context(), t, loadSettings(data), append(args, "--path=a")...)
	}
	p, outcome := load(`{"failOn": "never", "strict": true}`, "--strict=false")
	outcome.Succeeded(t)
	tasktest.Equal(t, fmt.Sprint(p.settings), "{never false 1}")

	for section, complaint := range map[string]string{
		`{"failon": "never"}`: `unknown key "failon"; the nearest valid key is "failOn"`,
		`{"failOn": "often"}`: "must be one of: error, never",
		`{"strict": "true"}`:  "true or false, without quotes",
		`[]`:                  "must be an object",
	} {
		_, outcome := load(section)
		outcome.Refused(t, "bad-settings", "nightshift.probe", complaint)
	}
}

func TestMountedCAIsTrusted(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	dir := tasktest.Dir(t, map[string]string{"ca": string(ca), "junk": "junk"})
	get := func(env *task.Env) error {
		resp, err := (&http.Client{Transport: env.Network.Transport()}).Get(server.URL)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
	new(probe).execute(t.Context(), t, get, "--path=a", "--caCertPath="+dir+"/ca").Succeeded(t)
	junk := new(probe).execute(t.Context(), t, get, "--path=a", "--caCertPath="+dir+"/junk")
	junk.Refused(t, "bad-credentials", "CA bundle")
}

func TestAMisspeltSectionFailsAndAnyOtherWarns(t *testing.T) {
	load := func(data string) tasktest.Outcome {
		return new(probe).execute(t.Context(), t, loadSettings(data), "--path=a")
	}
	for data, remedy := range map[string]string{
		`{"nightshift": {"cpo-overide-check": {}}}`:      "write nightshift.cpo-override-check",
		`{"nightshift": {"cpoOverrideCheck": {}}}`:       "write nightshift.cpo-override-check",
		`{"nightshift": {"tag_images": {}}}`:             "write nightshift.tag-image",
		`{"nightshift": {"Probe": {}}}`:                  "write nightshift.probe",
		`{"nightshfit": {}}`:                             "write nightshift,",
		`{"NightShift": {}, "nightshift": {}}`:           "write nightshift,",
		`{"nightshift.tag-image": {}}`:                   "write nightshift,",
		`{"cpo-override-check": {}}`:                     "write nightshift.cpo-override-check",
		`{"tag-image": {"commitCountDigit": 4}}`:         "write nightshift.tag-image",
		`{"cpoOverrideCheck": {}}`:                       "write nightshift.cpo-override-check",
		`{"nightshift-cpo-override-check": {}}`:          "write nightshift,",
		`{"nightshift/tag-image": {}}`:                   "write nightshift,",
		`{"night_shift": {}}`:                            "write nightshift,",
		`{"mapping": {"nightshift": {"tag-image": {}}}}`: "under mapping",
		`{"nightshift": []}`:                             "must be an object",
	} {
		load(data).Refused(t, "bad-settings", remedy)
	}
	load(`{"nightshift": {"notify-slack": {}}}`).Succeeded(t, "WARNING: ", "nightshift.notify-slack")
	silent := load(`{"hypershift": {}, "openshift": {}, "nightlies": {}, "nightshift-ui": {}, "images": {},
		"tagImages": {"latest": true}, "labels": {"nightshift": "true"}, "nightshift": {"tag-image": {}}}`)
	tasktest.Equal(t, silent.Log, firstLine)
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestLostOutputIsAFailure(t *testing.T) {
	spec := task.Spec{Name: "probe", Results: &new(probe).results}
	spec.Run = func(context.Context, *task.Env) error { return nil }
	var log strings.Builder
	code := spec.Execute(t.Context(), nil, fullDisk{}, &log)
	tasktest.Outcome{Code: code, Log: log.String()}.Failed(t, 1, "writing to standard output")
}

func TestATaskThatIgnoresItsContextCanBeStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		input := make(chan struct{})
		defer close(input)
		waitForInput := func(*task.Env) error {
			stop()
			<-input
			return nil
		}
		outcome := new(probe).execute(ctx, t, waitForInput, "--path=a")
		outcome.Failed(t, 3, "stopped")
		tasktest.Equal(t, len(outcome.Results), 2)
	})
}

func TestSafeLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb\rc\x1bd\u2028e\u202ef":  "a b c d e f",
		" ::error::x":                 ` \::error::x`,
		"a ##[error]b":                "a # #[error]b",
		"https://me:secret@host/x":    "https://host/x",
		"http://me:se/cr@t@host/x":    "http://host/x",
		"http://me:/secret@host":      "http://host",
		"oci://host:5000/a@sha256:1":  "oci://host:5000/a@sha256:1",
		"oci://[::1]:5000/a@sha256:1": "oci://[::1]:5000/a@sha256:1",
		"host/name@sha256:1 a::b":     "host/name@sha256:1 a::b",
	} {
		tasktest.Equal(t, task.SafeLine(text), want)
	}
}

const firstLine = "probe (nightshift " + version.Release + "+devel)\n"

func TestVersionAloneLeavesTheNameToAParam(t *testing.T) {
	var params struct {
		Version string `name:"version" help:"Of the product."`
	}
	spec := task.Spec{Name: "probe", Params: &params, Run: func(context.Context, *task.Env) error { return nil }}
	execute := func(args ...string) (outcome tasktest.Outcome) {
		var out, log strings.Builder
		outcome.Code = spec.Execute(t.Context(), args, &out, &log)
		outcome.Stdout, outcome.Log = out.String(), log.String()
		return outcome
	}
	tasktest.Equal(t, execute("--version"), tasktest.Outcome{Stdout: firstLine})
	tasktest.Equal(t, execute("--version=1.2"), tasktest.Outcome{Log: firstLine})
	tasktest.Equal(t, params.Version, "1.2")
	// An image that is older than its Task fails in this way.
	tasktest.Contains(t, execute("--newParam=1").Log, firstLine+"ERROR: ")
}
