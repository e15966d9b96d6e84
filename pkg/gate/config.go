package gate

import "encoding/json"

// config is the release controller's whole schema, since its presubmit refuses an unknown field. As there, keys match
// in any case, so most fields need no tag.
type config struct {
	Name, As, To, Message                                         string
	Hide, EndOfLife, DisableManifestListMode                      bool
	MaxUnreadyReleases, MinCreationIntervalSeconds                int
	Expires, LayeredImageEnvVar, ChangelogGeneration              string
	ReferenceMode, PullSecretName, MirrorPrefix, OverrideCLIImage string
	AlternateImageRepository, AlternateImageRepositorySecretName  string
	ReferenceRelease                                              *struct{ PushRepository, PullRepository, SecretName string }

	Verify   map[string]verify
	Periodic map[string]periodic
	Publish  map[string]publish
	Check    map[string]struct{ ConsistentImages *struct{ Parent string } }
	Upgrade  map[string]struct {
		Disabled bool
		ProwJob  *prowJob
	}
}

type prowJob struct{ Name string }

// launch is what verify and periodic entries share.
type launch struct {
	ProwJob                         *prowJob
	Upgrade                         bool
	UpgradeFrom, LayeredImageEnvVar string
	UpgradeFromRelease              *struct {
		Candidate *struct {
			Stream, Version string
			Relative        int
		}
		Prerelease *struct {
			VersionBounds struct{ Lower, Upper string } `json:"version_bounds"`
		}
		Release *struct{ Version, Channel, Architecture string }
	}
}

type verify struct {
	launch
	Disabled, Optional, Async, MultiJobAnalysis bool
	MaxRetries                                  int
	AggregatedProwJob                           *struct {
		ProwJob          *prowJob
		AnalysisJobCount int
	}
	Qualifiers map[string]qualifier
}

func (v verify) blocks() bool { return !v.Disabled && !v.Optional }

type qualifier struct {
	Enabled, Approval                                   *bool
	BadgeName, Summary, Description, PayloadBadgeStatus string
	FailureLabels                                       []string
	Notifications                                       *struct {
		Jira *struct {
			Project, Component, Assignee, Summary, Description, Thread string
			Escalations                                                []struct {
				Name, OverPeriod, Priority             string
				Failures, OverLastRuns, PassPercentage int
				Mentions, NeedsInfo                    []string
			}
		}
	}
}

type periodic struct {
	launch
	Interval, Cron string
}

type publish struct {
	Disabled       bool
	TagRef         *struct{ Name string }
	ImageStreamRef *struct {
		Name, Namespace   string
		Tags, ExcludeTags []string
	}
	VerifyIssues *struct {
		PreviousReleaseTag *struct{ Namespace, Name, Tag string }
	}
	ExternalRegistry *struct {
		Registry, SecretName, OverrideCLIImage string
		Tags, ExcludeTags                      []string
	}
	KonfluxRelease *struct {
		Namespace, ReleasePlan, SecretName, CLIImage string
		Data                                         json.RawMessage
	}
}
