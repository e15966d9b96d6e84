package cpo

import "cmp"

// Change is a set of versions of one platform that went from one image to another. An empty image is no override.
type Change struct {
	Platform string   `json:"platform"`
	Versions []string `json:"versions"`
	From     string   `json:"from"`
	To       string   `json:"to"`

	rows []row
}

func (c Change) String() string {
	subject := c.Platform + " " + ranges(c.rows)
	switch {
	case c.From == "":
		return subject + ": added " + c.To
	case c.To == "":
		return subject + ": removed " + c.From
	}
	return subject + ": changed from " + c.From + " to " + c.To
}

func (t table) changesFrom(base table) (changes []Change) {
	index := map[[2]string]int{}
	note := func(r row, from, to string) {
		if _, known := index[[2]string{from, to}]; !known {
			index[[2]string{from, to}], changes = len(changes), append(changes, Change{Platform: t.platform, From: from, To: to})
		}
		change := &changes[index[[2]string{from, to}]]
		change.rows, change.Versions = append(change.rows, r), append(change.Versions, r.Version)
	}
	for _, r := range t.effective {
		if base.images[r.Version] != r.Image {
			note(r, base.images[r.Version], r.Image)
		}
	}
	for _, r := range base.effective {
		if r.line = t.line("overrides"); t.images[r.Version] == "" {
			note(r, r.Image, "")
		}
	}
	return changes
}

// compare takes the tables of both platforms, in the same order on each side.
func compare(tables, base []table) (changes []Change, findings []Finding) {
	disputed := map[string]bool{}
	for i, t := range tables {
		other, own := tables[1-i], t.changesFrom(base[i])
		changes = append(changes, own...)
		var changed []row
		for _, change := range own {
			if change.To == "" {
				findings = append(findings, t.about(change.rows, ruleRemoved, "the override is gone, so these clusters lose its fix: put it back, or say why in the pull request"))
			} else {
				changed = append(changed, change.rows...)
			}
		}
		for _, rows := range byImage(changed) {
			image := rows[0].Image
			if !t.tests(image) {
				findings = append(findings, t.about(rows, ruleUntested, "no e2e job would run %s: point testing.latest at one of these versions, with runTests", image))
			}
			differing := where(rows, func(r row) bool { return cmp.Or(other.images[r.Version], image) != image && !disputed[r.Version] })
			for _, r := range differing {
				disputed[r.Version] = true
			}
			if len(differing) > 0 {
				findings = append(findings, t.about(differing, rulePlatformsDisagree, "%s has another image for the same versions: check that this is under the right platform", other.platform))
			}
		}
	}
	return changes, findings
}
