package gate

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

func (l *lint) checkPeriodics() {
	firstUser := map[string]string{} // by job name
	for key, entry := range sorted(l.Periodic) {
		path := "periodic." + key
		l.checkLaunch(path, entry.launch)
		l.checkSchedule(path, entry)
		if entry.ProwJob == nil {
			l.noProwJob(groupPresubmit, path, " and the presubmit")
			continue
		}
		name := entry.ProwJob.Name
		if name == "" {
			// Both programs accept this here. In a verify entry the controller does not.
			l.warnf(groupTrap, path, "its prowJob has no name, so it never runs")
		}
		if firstUser[name] == "" {
			firstUser[name] = path
			continue
		}
		found := l.errorf(groupPresubmit, path, "%s already uses the job %s", firstUser[name], name)
		found.identity = "repeats " + name
	}
}

func (l *lint) checkSchedule(path string, entry periodic) {
	hasCron, hasInterval := entry.Cron != "", entry.Interval != ""
	if hasCron == hasInterval {
		l.errorf(groupPresubmit, path, "it needs exactly one of cron and interval")
	}
	if hasInterval {
		if _, err := time.ParseDuration(entry.Interval); err != nil {
			l.errorf(groupPresubmit, path, "its schedule does not parse: %v", err)
		}
	}
	if !hasCron {
		return
	}
	if err := checkCron(entry.Cron); err != nil {
		l.errorf(groupPresubmit, path, "its schedule does not parse: %v", err)
	} else if strings.HasPrefix(entry.Cron, "TZ=") {
		l.warnf(groupTrap, path,
			"Prow puts TZ=UTC before a cron, so one with a time zone of its own never runs: write it in UTC")
	}
}

// The presubmit's parser takes five fields or six.
var cronParser = cron.NewParser(
	cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// checkCron returns an error for a schedule that the presubmit refuses. That has version 2 of the cron library.
func checkCron(schedule string) error {
	if strings.HasPrefix(schedule, "CRON_TZ=") {
		return errors.New("the presubmit does not know CRON_TZ=: write the cron in UTC")
	}
	if strings.HasPrefix(schedule, "TZ=") && !strings.Contains(schedule, " ") {
		return errors.New("nothing follows the time zone") // The library would panic.
	}
	_, err := cronParser.Parse(schedule)
	return err
}
