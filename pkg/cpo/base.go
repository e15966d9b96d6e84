package cpo

// Change is a set of versions of one platform that went from one image to another. An empty image is no override.
type Change struct {
	Platform string   `json:"platform"`
	Versions []string `json:"versions"`
	From     string   `json:"from"`
	To       string   `json:"to"`

	rows []row
}

// String describes the change in one line.
func (c Change) String() string {
	var what string
	switch {
	case c.From == "":
		what = "added " + c.To
	case c.To == "":
		what = "removed " + c.From
	default:
		what = "changed from " + c.From + " to " + c.To
	}
	return safeLine(c.Platform + " " + ranges(c.rows) + ": " + what)
}

// changesFrom returns one Change for each pair of an old and a new image.
func (t table) changesFrom(base table) (changes []Change) {
	type imagePair struct{ from, to string }
	position := map[imagePair]int{}
	add := func(r row, from, to string) {
		i, known := position[imagePair{from, to}]
		if !known {
			i = len(changes)
			position[imagePair{from, to}] = i
			changes = append(changes, Change{Platform: t.platform, From: from, To: to})
		}
		changes[i].rows = append(changes[i].rows, r)
		changes[i].Versions = append(changes[i].Versions, r.Version)
	}
	for _, r := range t.effective {
		if base.images[r.Version] != r.Image {
			add(r, base.images[r.Version], r.Image)
		}
	}
	for _, r := range base.effective {
		if t.images[r.Version] == "" {
			r.line = t.line("overrides") // The entry is gone, so point at its list.
			add(r, r.Image, "")
		}
	}
	return changes
}

// compare returns what changed, and the findings on that. Each side has the tables of both platforms, in one order.
func compare(tables, base []table) (changes []Change, findings []Finding) {
	reported := map[string]bool{}
	for i, t := range tables {
		var changed []row
		for _, change := range t.changesFrom(base[i]) {
			changes = append(changes, change)
			if change.To != "" {
				changed = append(changed, change.rows...)
				continue
			}
			findings = append(findings, t.about(change.rows, ruleRemoved,
				"the override is gone, so these clusters lose its fix: put it back, or say why in the pull request"))
		}
		otherPlatform := tables[1-i]
		for _, rows := range byImage(changed) {
			if image := rows[0].Image; !t.tests(image) {
				findings = append(findings, t.about(rows, ruleUntested,
					"no e2e job would run %s: point testing.latest at one of these versions, with runTests", image))
			}
			findings = append(findings, t.checkAgreement(rows, otherPlatform, reported)...)
		}
	}
	return changes, findings
}

// checkAgreement finds the rows for whose version the other platform has another image. It adds their versions to
// reported, so that a version that changed on both platforms is reported once.
func (t table) checkAgreement(rows []row, other table, reported map[string]bool) []Finding {
	var differing []row
	for _, r := range rows {
		theirs := other.images[r.Version]
		if theirs != "" && theirs != r.Image && !reported[r.Version] {
			reported[r.Version] = true
			differing = append(differing, r)
		}
	}
	if len(differing) == 0 {
		return nil
	}
	return []Finding{t.about(differing, rulePlatformsDisagree,
		"%s has another image for the same versions: check that this is under the right platform", other.platform)}
}
