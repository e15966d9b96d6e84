package gate

import (
	"regexp"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/nightly"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	endsInNumber = regexp.MustCompile(`-\d+$`)
	fitsJobName  = regexp.MustCompile(`^[a-z0-9.-]*$`)
)

func oneOf(value string, allowed ...string) bool { return slices.Contains(allowed, value) }

// checkStream checks the fields at the top level.
func (l *lint) checkStream() {
	if l.Name == "" {
		l.errorf(groupRunTime, "name", "it is required")
	}
	if l.isIntegration() && l.To == "" {
		l.errorf(groupRunTime, "to", `it is required unless "as" is exactly Stable or Layered`)
	}
	if l.Expires != nil {
		l.checkExpires(*l.Expires)
	}
	if l.LayeredImageEnvVar != "" && !variableName.MatchString(l.LayeredImageEnvVar) {
		l.errorf(groupRunTime, "layeredImageEnvVar", "%q is not a variable's name", l.LayeredImageEnvVar)
	}

	if l.isIntegration() && l.To != "" && !oneOf(l.As, "", "Integration") {
		l.warnf(groupTrap, "as", "%q is unknown, so it silently means Integration", l.As)
	}
	if l.As == layered && l.ChangelogGeneration == "" {
		l.warnf(groupTrap, "changelogGeneration", "a Layered stream has no changelogs unless it is FromImageReferences")
	}
	if !oneOf(l.ChangelogGeneration, "", "FromImageReferences", "Disabled") {
		l.errorf(groupTrap, "changelogGeneration", "it must be FromImageReferences or Disabled, not %q",
			l.ChangelogGeneration)
	}
	if !oneOf(l.ReferenceMode, "", "public", "source") {
		l.errorf(groupTrap, "referenceMode", "it must be public or source, not %q", l.ReferenceMode)
	}
	if l.MaxUnreadyReleases < 0 {
		l.errorf(groupTrap, "maxUnreadyReleases", "it is negative; 0 turns the gate off")
	}
	if l.MinCreationIntervalSeconds < 0 {
		l.errorf(groupTrap, "minCreationIntervalSeconds", "it is negative; 0 turns the gate off")
	}
	if !l.hasBlockingJob() {
		l.warnf(groupTrap, "verify", "no job blocks, so every tag is Accepted even if all its jobs fail")
	}
}

func (l *lint) checkExpires(expires string) {
	if expires == "" {
		l.errorf(groupRunTime, "expires", `"" is not a Go duration: write one such as 672h, or remove the key`)
		return
	}
	if _, err := time.ParseDuration(expires); err != nil {
		l.errorf(groupRunTime, "expires", "%q is not a Go duration, which has no days: write 672h for 28", expires)
	}
}

// checkLaunch checks what verify and periodic entries share.
func (l *lint) checkLaunch(path string, entry launch) {
	if entry.LayeredImageEnvVar != "" && !variableName.MatchString(entry.LayeredImageEnvVar) {
		l.errorf(groupRunTime, path, "layeredImageEnvVar %q is not a variable's name", entry.LayeredImageEnvVar)
	}
	if entry.UpgradeFrom != "" && entry.UpgradeFromRelease != nil {
		l.errorf(groupPresubmit, path, "it has both upgradeFrom and upgradeFromRelease")
	}
}

func (l *lint) checkVerify(key string, entry verify) {
	path := "verify." + key
	// The controller applies its rules, and the presubmit its own, to a disabled entry too.
	if entry.ProwJob != nil && entry.ProwJob.Name == "" {
		l.errorf(groupRunTime, path, "its prowJob has no name")
	}
	l.checkLaunch(path, entry.launch)
	if key == "" {
		l.errorf(groupRunTime, path, "the key is empty")
	}
	if !oneOf(entry.UpgradeFrom, "", "Previous", "PreviousPatch", "PreviousMinor") {
		l.errorf(groupRunTime, path, "upgradeFrom must be Previous, PreviousPatch or PreviousMinor, not %q",
			entry.UpgradeFrom)
	}

	if entry.Async && (!entry.Optional || entry.MaxRetries > 0) {
		l.errorf(groupPresubmit, path, "an async job must be optional and have no retries")
	}
	if entry.Optional && entry.AggregatedProwJob != nil {
		l.errorf(groupPresubmit, path, "an aggregated job cannot be optional")
	}
	if endsInNumber.MatchString(key) {
		l.errorf(groupPresubmit, path, "the key ends in a dash and digits, which would be read as a retry count")
	}
	for id, qualifier := range sorted(entry.Qualifiers) {
		if qualifier.Approval != nil {
			l.errorf(groupPresubmit, path, "the qualifier %s may not set approval here, not even to false", id)
		}
	}

	if !entry.Disabled && entry.ProwJob == nil {
		l.noProwJob(groupTrap, path, "")
	}
	if entry.MaxRetries < 0 {
		l.errorf(groupTrap, path, "maxRetries is negative")
	}
	l.checkKeyLength(key, entry)
	if !fitsJobName.MatchString(key) {
		l.warnf(groupTrap, path, "the key goes into ProwJobs' names, so use only lower-case letters, digits, dashes and dots")
	}
}

// shortestDescribed is the shortest name that git describe gives a commit without a git tag.
var shortestDescribed = nightly.Name{Version: "0.0.0-1-g0123456789"}

// checkKeyLength finds a job whose result the controller would never match to a nightly.
func (l *lint) checkKeyLength(key string, entry verify) {
	shortest := shortestDescribed.ShortestKey()
	if l.As != layered || entry.Disabled || len(key) >= shortest {
		return
	}
	const problem = "the key is too short for the controller to find the job's result for a nightly that git describe " +
		"has named, so %s: give it %d characters or more"
	if entry.blocks() {
		l.errorf(groupTrap, "verify."+key, problem, "the nightly gets no verdict", shortest)
	} else {
		l.warnf(groupTrap, "verify."+key, problem, "the job is never reported", shortest)
	}
}

// checkUpgrades applies to every stream: only a Stable one runs these jobs, but each payload lists them.
func (l *lint) checkUpgrades() {
	for key, entry := range sorted(l.Upgrade) {
		if !entry.Disabled && entry.ProwJob == nil {
			l.noProwJob(groupTrap, "upgrade."+key, "")
		}
	}
}
