package gate

import "cmp"

// A jobUse is one place where the config names a Prow job that the controller will launch.
type jobUse struct {
	name string
	// path is the place, and entry is the entry that holds it.
	path, entry string
	// verify is set if the job tests the nightly itself.
	verify *verify
}

func (c config) jobUses() (uses []jobUse) {
	for key, entry := range sorted(c.Periodic) {
		if entry.ProwJob != nil {
			path := "periodic." + key
			uses = append(uses, jobUse{name: entry.ProwJob.Name, path: path, entry: path})
		}
	}
	for key, entry := range sorted(c.Upgrade) {
		if c.As == stable && !entry.Disabled && entry.ProwJob != nil {
			path := "upgrade." + key
			uses = append(uses, jobUse{name: entry.ProwJob.Name, path: path, entry: path})
		}
	}
	for key, entry := range sorted(c.Verify) {
		if entry.Disabled {
			continue
		}
		path := "verify." + key
		// Without a name, the controller uses an aggregator of its own.
		if aggregated := entry.AggregatedProwJob; aggregated != nil && aggregated.ProwJob.name() != "" {
			uses = append(uses, jobUse{name: aggregated.ProwJob.Name, path: path + ".aggregatedProwJob", entry: path})
		}
		if entry.ProwJob != nil {
			uses = append(uses, jobUse{name: entry.ProwJob.Name, path: path, entry: path, verify: &entry})
		}
	}
	return uses
}

func (c config) jobNames() (names []string) {
	for _, use := range c.jobUses() {
		if use.name != "" {
			names = append(names, use.name)
		}
	}
	return names
}

// checkJobs follows each job through openshift/release: to its ci-operator test, and on through the step registry.
func (l *lint) checkJobs(repo *releaseRepo, installer installer) {
	for _, use := range l.jobUses() {
		before := len(l.flaws)
		l.checkJob(repo, installer, use)
		for _, found := range l.flaws[before:] {
			found.entry = use.entry
			found.identity += " in the job " + use.name // The same flaw in another job is a new one.
		}
	}
}

func (l *lint) checkJob(repo *releaseRepo, installer installer, use jobUse) {
	consequence := ""
	if use.verify != nil {
		consequence = "; if it blocks, its tag stays Ready and the stream stops"
	}
	job, exists := repo.jobs[use.name]
	if !exists {
		l.errorf(groupJob, use.path, "Prow has no periodic job %s%s", cmp.Or(use.name, "without a name"), consequence)
		return
	}
	if oneOf(job.Cluster, "", "default") {
		l.errorf(groupJob, use.path, "the cluster of the job %s is unset or default, so the controller never launches it%s",
			use.name, consequence)
	}
	if use.verify == nil || l.As != layered {
		return
	}
	variable := cmp.Or(use.verify.LayeredImageEnvVar, l.LayeredImageEnvVar, "LAYERED_IMAGE_LATEST")
	installer.variable = cmp.Or(installer.variable, variable)
	if variable != installer.variable {
		l.errorf(groupJob, use.path, "it gets the image in %s, and %s reads %s", variable, installer.step, installer.variable)
	}
	l.checkInstall(repo, installer, job, use.path)
}

// checkInstall checks that a job installs the nightly, and no other image.
func (l *lint) checkInstall(repo *releaseRepo, installer installer, job periodicJob, path string) {
	install, err := repo.findInstall(job, installer.step)
	if err != nil {
		l.errorf(groupJob, path, "whether it installs through %s is unknown: %v", installer.step, err)
	} else if !install.found {
		l.errorf(groupJob, path, "it does not install through %s, so it would not test the nightly", installer.step)
	}
	if install.env[installer.variable] != "" {
		l.errorf(groupJob, path, "its test sets %s itself, which competes with the nightly", installer.variable)
	}
	for _, variable := range installer.rivals {
		if !oneOf(install.env[variable], "", "false") {
			l.warnf(groupJob, path, "its test sets %s, which competes with %s and loses: "+
				"the job no longer tests what it was written for", variable, installer.variable)
		}
	}
}
