package gate

import "encoding/json"

// config is the release controller's whole schema, since its presubmit refuses an unknown field. As there, keys match
// in any case, so most fields need no tag.
type config struct {
	Name, As, To, Message                                         string
	Hide, EndOfLife, DisableManifestListMode                      bool
	MaxUnreadyReleases, MinCreationIntervalSeconds                int
	Expires                                                       *string
	LayeredImageEnvVar, ChangelogGeneration                       string
	ReferenceMode, PullSecretName, MirrorPrefix, OverrideCLIImage string
	AlternateImageRepository, AlternateImageRepositorySecretName  string

	ReferenceRelease *struct{ PushRepository, PullRepository, SecretName string }

	Verify   map[string]verify
	Periodic map[string]periodic
	Publish  map[string]publish
	Check    map[string]struct{ ConsistentImages *struct{ Parent string } }
	Upgrade  map[string]upgrade
}

// The values of "as" for which a stream is its own output. Any other value means Integration.
const (
	stable  = "Stable"
	layered = "Layered"
)

func (c config) isIntegration() bool { return c.As != stable && c.As != layered }

func (c config) hasBlockingJob() bool {
	for _, entry := range c.Verify {
		if entry.blocks() {
			return true
		}
	}
	return false
}

type prowJob struct{ Name string }

// name returns the job's name, or "" if there is no job.
func (j *prowJob) name() string {
	if j == nil {
		return ""
	}
	return j.Name
}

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

type upgrade struct {
	Disabled bool
	ProwJob  *prowJob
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
	KonfluxRelease *konfluxRelease
}

type konfluxRelease struct {
	Namespace, ReleasePlan, SecretName, CLIImage string
	Data                                         json.RawMessage
}
