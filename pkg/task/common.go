package task

import "time"

// commonParams are every task's, so no task may give their names to anything else.
type commonParams struct {
	ConfigMapName string `name:"caTrustConfigMapName" default:"trusted-ca" help:"The ConfigMap that holds extra certificate authorities. It need not exist."`
	ConfigMapKey  string `name:"caTrustConfigMapKey" default:"ca-bundle.crt" help:"The key of the bundle in that ConfigMap."`
	CertPath      string `name:"caCertPath" default:"/mnt/trusted-ca/ca-bundle.crt" help:"The bundle's file. Its certificates are trusted as well as the system's."`

	Patience     time.Duration `name:"patience" default:"0s" help:"How long to keep retrying while a server is down. With 0s a request is tried six times, in about ten seconds."`
	Release      string        `name:"release" default:"" help:"The Release, as namespace/name. A failure is recorded on it."`
	PipelineRun  string        `name:"pipelineRun" default:"" help:"This run, as namespace/name. Only the Release's own run records anything on it."`
	PipelineTask string        `name:"pipelineTask" default:"" help:"The name under which a failure is recorded, if the Pipeline calls this task by another than its own."`
}

// releaseParams are params that embed konflux.References. For them the common param release is required.
type releaseParams interface{ SetRelease(string) }

type commonFlags struct {
	ResultsDir     string        `name:"results-dir" placeholder:"DIR" help:"Write one file for each result here, instead of printing them."`
	AuthFile       string        `name:"authfile" env:"AUTHFILE,REGISTRY_AUTH_FILE" placeholder:"FILE" help:"Registry credentials, in Docker's format."`
	Checkouts      []string      `name:"git" env:"NIGHTSHIFT_GIT" sep:"none" placeholder:"URL=DIR" help:"Read the repository URL from the checkout DIR."`
	RequestTimeout time.Duration `name:"request-timeout" env:"NIGHTSHIFT_REQUEST_TIMEOUT" default:"30s" help:"How long a request may go without progress."`
	PrintInterface bool          `name:"print-interface" hidden:""`
	// A pod of many steps sets the first, and an offline rehearsal the second.
	ResultsBudget int    `name:"nightshift-results-budget" env:"NIGHTSHIFT_RESULTS_BUDGET" hidden:""`
	OnlyRegistry  string `name:"nightshift-only-registry" env:"NIGHTSHIFT_ONLY_REGISTRY" hidden:""`
}
