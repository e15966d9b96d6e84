package gate

// These end the message of a finding that the base has too.
const (
	errorInBase   = " (the base has it too, so it is only a warning)"
	warningInBase = " (the base has it too)"
)

// A flawKey is equal for the same flaw in two versions of a config.
type flawKey struct{ severity, group, path, identity string }

func (f *flaw) key() flawKey { return flawKey{f.Severity, f.Group, f.Path, f.identity} }

// excuseOldFlaws turns each error that the base has too into a warning, so that it does not stop an unrelated change.
func (l *lint) excuseOldFlaws(base *lint) {
	if base.EndOfLife && !l.EndOfLife {
		return // The controller left the stream alone, so every flaw begins to matter with this change.
	}
	inBase := map[flawKey]int{}
	for _, f := range base.flaws {
		inBase[f.key()]++
	}
	activated := l.activatedEntries(base)
	for _, f := range l.flaws {
		if inBase[f.key()] == 0 || activated[f.entry] {
			continue
		}
		inBase[f.key()]--
		if f.Severity == severityError {
			f.Severity = severityWarning
			f.Message += errorInBase
		} else {
			f.Message += warningInBase
		}
	}
}

// activatedEntries returns the paths of the entries that the change enables, or makes blocking.
func (l *lint) activatedEntries(base *lint) map[string]bool {
	activated := map[string]bool{}
	for key, entry := range l.Verify {
		old := base.Verify[key]
		enabled := old.Disabled && !entry.Disabled
		madeBlocking := !old.blocks() && entry.blocks()
		activated["verify."+key] = enabled || madeBlocking
	}
	for key, entry := range l.Upgrade {
		activated["upgrade."+key] = base.Upgrade[key].Disabled && !entry.Disabled
	}
	for key, entry := range l.Publish {
		activated["publish."+key] = base.Publish[key].Disabled && !entry.Disabled
	}
	return activated
}

// checkChange warns of jobs that begin to block without the usual care.
func (l *lint) checkChange(base *lint) {
	if !l.decoded {
		l.warnf(groupChange, "", "the file cannot be parsed, so what the change brings in was not checked")
		return
	}
	if !base.decoded {
		l.warnf(groupChange, "", "the base cannot be parsed, so every finding counts as new")
		return
	}
	for key, entry := range sorted(l.Verify) {
		if !entry.blocks() {
			continue
		}
		path := "verify." + key
		old, existed := base.Verify[key]
		// Another job under an old key is a new job too.
		isNew := !existed || old.ProwJob.name() != entry.ProwJob.name()
		if isNew {
			l.warnf(groupChange, path, `a new job should start with "optional": true, and block only once it has proved stable`)
		}
		if (isNew || !old.blocks()) && entry.MaxRetries == 0 {
			l.warnf(groupChange, path, `it now blocks and has no retries, so one flake rejects a nightly: add "maxRetries": 2`)
		}
	}
}
