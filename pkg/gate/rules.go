package gate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation"
)

var (
	identifier   = regexp.MustCompile(`^([A-Za-z_]\w*)?$`)
	endsInNumber = regexp.MustCompile(`-\d+$`)
	fitsJobName  = regexp.MustCompile(`^[a-z0-9.-]*$`)
	placeholder  = regexp.MustCompile(`\$\{([^}]*)\}`)
	// Prow's parser takes five fields or six.
	cronSyntax = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
)

func oneOf(value string, allowed ...string) bool { return slices.Contains(allowed, value) }

func (l *lint) checkStream() {
	integration := !oneOf(l.As, "Stable", "Layered")
	l.errorIf(l.Name == "", RunTime, "name", "it is required")
	l.errorIf(integration && l.To == "", RunTime, "to", `it is required unless "as" is exactly Stable or Layered`)
	_, err := time.ParseDuration(cmp.Or(l.Expires, "0"))
	l.errorIf(err != nil, RunTime, "expires", "%q is not a Go duration, which has no days: write 672h for 28", l.Expires)
	l.errorIf(!identifier.MatchString(l.LayeredImageEnvVar), RunTime, "layeredImageEnvVar", "%q is not a variable's name", l.LayeredImageEnvVar)

	l.warnIf(integration && l.To != "" && !oneOf(l.As, "", "Integration"), Trap, "as", "%q is unknown, so it silently means Integration", l.As)
	l.warnIf(l.As == "Layered" && l.ChangelogGeneration == "", Trap, "changelogGeneration", "a Layered stream has no changelogs unless it is FromImageReferences")
	l.errorIf(!oneOf(l.ChangelogGeneration, "", "FromImageReferences", "Disabled"), Trap, "changelogGeneration", "it must be FromImageReferences or Disabled")
	l.errorIf(!oneOf(l.ReferenceMode, "", "public", "source"), Trap, "referenceMode", "it must be public or source")
	l.errorIf(l.MaxUnreadyReleases < 0, Trap, "maxUnreadyReleases", "it is negative; 0 turns the gate off")
	l.errorIf(l.MinCreationIntervalSeconds < 0, Trap, "minCreationIntervalSeconds", "it is negative; 0 turns the gate off")
	l.warnIf(!slices.ContainsFunc(slices.Collect(maps.Values(l.Verify)), verify.blocks), Trap, "verify",
		"no job blocks, so every tag is Accepted even if all its jobs fail")
}

func (l *lint) checkLaunch(path string, entry launch) {
	l.errorIf(entry.ProwJob != nil && entry.ProwJob.Name == "", RunTime, path, "its prowJob has no name")
	l.errorIf(!identifier.MatchString(entry.LayeredImageEnvVar), RunTime, path, "layeredImageEnvVar %q is not a variable's name", entry.LayeredImageEnvVar)
	l.errorIf(entry.UpgradeFrom != "" && entry.UpgradeFromRelease != nil, Presubmit, path, "it has both upgradeFrom and upgradeFromRelease")
}

func (l *lint) checkVerify(key string, entry verify) {
	path := "verify." + key
	l.checkLaunch(path, entry.launch)
	l.errorIf(key == "", RunTime, path, "the key is empty")
	l.errorIf(!oneOf(entry.UpgradeFrom, "", "Previous", "PreviousPatch", "PreviousMinor"), RunTime, path, "upgradeFrom must be Previous, PreviousPatch or PreviousMinor")

	l.errorIf(entry.Async && (!entry.Optional || entry.MaxRetries > 0), Presubmit, path, "an async job must be optional and have no retries")
	l.errorIf(entry.Optional && entry.AggregatedProwJob != nil, Presubmit, path, "an aggregated job cannot be optional")
	l.errorIf(endsInNumber.MatchString(key), Presubmit, path, "the key ends in a dash and digits, which would be read as a retry count")
	for id, qualifier := range sorted(entry.Qualifiers) {
		l.errorIf(qualifier.Approval != nil && *qualifier.Approval, Presubmit, path, "the qualifier %s may not set approval here", id)
	}

	l.errorIf(!entry.Disabled && entry.ProwJob == nil, Trap, path, noProwJob)
	l.errorIf(entry.MaxRetries < 0, Trap, path, "maxRetries is negative")
	l.warnIf(!fitsJobName.MatchString(key), Trap, path, "the key goes into ProwJobs' names, so use only lower-case letters, digits, dashes and dots")
}

func (l *lint) checkPeriodics() {
	users := map[prowJob]string{}
	for key, entry := range sorted(l.Periodic) {
		path := "periodic." + key
		l.checkLaunch(path, entry.launch)
		l.errorIf((entry.Cron == "") == (entry.Interval == ""), Presubmit, path, "it needs exactly one of cron and interval")
		schedule := cmp.Or(entry.Cron, "@daily")
		if strings.Contains(schedule, "TZ=") && !strings.Contains(schedule, " ") {
			schedule += " " // The parser panics on a time zone with nothing after it.
		}
		_, cronErr := cronSyntax.Parse(schedule)
		_, intervalErr := time.ParseDuration(cmp.Or(entry.Interval, "0"))
		l.errorIf(cronErr != nil || intervalErr != nil, Presubmit, path, "its schedule does not parse: %v", cmp.Or(cronErr, intervalErr))
		if job := entry.ProwJob; job != nil {
			l.errorIf(users[*job] != "", Presubmit, path, "%s already uses the job %s", users[*job], job.Name)
			users[*job] = path
		}
	}
}

func (l *lint) checkPublish(key string, entry publish) {
	path := "publish." + key
	l.errorIf(key == "", RunTime, path, "the key is empty")
	l.errorIf(entry.TagRef != nil && entry.TagRef.Name == "", RunTime, path, "tagRef has no name")
	l.errorIf(entry.ImageStreamRef != nil && entry.ImageStreamRef.Name == "", RunTime, path, "imageStreamRef has no name")
	external := entry.ExternalRegistry
	l.errorIf(external != nil && oneOf("", external.Registry, external.SecretName), RunTime, path, "externalRegistry needs registry and secretName")
	l.warnIf(entry.TagRef != nil && (entry.ImageStreamRef != nil || external != nil) || entry.ImageStreamRef != nil && external != nil, Trap, path,
		"only the first of tagRef, imageStreamRef and externalRegistry runs: give each an entry of its own")

	release := entry.KonfluxRelease
	if release == nil {
		return
	}
	l.errorIf(!oneOf(l.As, "Stable", "Layered"), RunTime, path, "konfluxRelease needs a Stable or Layered stream")
	l.errorIf(len(key) > 47 || len(validation.IsDNS1123Label(key)) > 0, RunTime, path, "the key of a konfluxRelease must be a DNS label of at most 47 characters")
	l.errorIf(oneOf("", release.Namespace, release.ReleasePlan, release.SecretName, release.CLIImage), RunTime, path,
		"konfluxRelease needs namespace, releasePlan, secretName and cliImage")
	l.errorIf(release.Data != nil && release.Data[0] != '{' && string(release.Data) != "null", RunTime, path, "the data of konfluxRelease must be an object")
	for _, use := range placeholder.FindAllStringSubmatch(string(release.Data), -1) {
		l.errorIf(!oneOf(use[1], "RELEASE_TAG", "RELEASE_NAME", "SNAPSHOT"), RunTime, path, "its data uses %s, and only RELEASE_TAG, RELEASE_NAME and SNAPSHOT are known", use[0])
	}
}
