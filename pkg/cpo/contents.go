package cpo

import (
	"context"
	"errors"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/network"
)

// contents judges what is inside the images, by the commits that their labels name.
type contents struct {
	Checker
	sources map[string]*source
	graph   *lineage.Graph
}

// checkContents takes an empty base if there is none, and nil inspections if the check is offline.
func (c Checker) checkContents(
	ctx context.Context, tables []table, base *Overrides, inspected inspections, report *Report,
) (findings []Finding) {
	var images []string
	var changes []Change
	for i, baseTable := range newTables(base, &layout{}) {
		for _, rows := range byImage(tables[i].effective) {
			images = append(images, rows[0].Image)
		}
		for _, change := range tables[i].changesFrom(baseTable) {
			if change.To != "" {
				changes = append(changes, change)
			}
			if change.To != "" && change.From != "" {
				images = append(images, change.From)
			}
		}
	}
	check := contents{Checker: c}
	check.sources, check.graph = c.findSources(ctx, images, inspected)
	if c.Registry == nil {
		report.Notes = append(report.Notes, "Offline: no image's commit was looked for in the repository.")
	}
	if c.Wants != nil && c.Base == nil {
		report.Notes = append(report.Notes, "There is no base, so the claims were checked against every image.")
	}

	inBase := base.allImages()
	var allNew []row
	for _, t := range tables {
		var newRows []row
		for _, change := range changes {
			if change.Platform == t.platform {
				newRows = append(newRows, change.rows...)
				findings = append(findings, check.checkReplacement(t, change)...)
			}
		}
		slices.SortStableFunc(newRows, func(a, b row) int { return a.number.Compare(b.number) })
		allNew = append(allNew, newRows...)
		onClaims := check.checkClaims(t, newRows)
		findings = slices.Concat(findings, onClaims, check.checkSources(t, inspected, inBase, onClaims))
	}
	return append(findings, checkClaimLines(c.claims, allNew)...)
}

// checkSources finds the images whose commit is not known, unless another finding has said so.
func (c contents) checkSources(
	t table, inspected inspections, inBase map[string]bool, onClaims []Finding,
) (findings []Finding) {
	for _, rows := range byImage(t.effective) {
		image := rows[0].Image
		wasRead := inspected[image] != nil && inspected[image].err == nil
		reported := slices.ContainsFunc(onClaims, func(f Finding) bool {
			return f.Rule == ruleUnverified && f.Image == image
		})
		if err := c.sources[image].err; err != nil && wasRead && !reported {
			finding := t.about(rows, ruleUnverified, "what %s holds could not be checked: %v", image, err)
			finding.Severity = c.imageSeverity(ruleUnverified, inBase[image])
			finding.outage = errors.Is(err, network.ErrUnavailable)
			findings = append(findings, finding)
		}
	}
	return findings
}

// checkReplacement compares a new image with the one that it replaces.
func (c contents) checkReplacement(t table, change Change) (findings []Finding) {
	if change.From == "" || c.sources[change.To].err != nil {
		return nil
	}
	before, after := c.sources[change.From], c.sources[change.To]
	if before.err != nil {
		finding := t.about(change.rows, ruleUnverified,
			"%s could not be compared with the image that it replaces, %s: %v", change.To, change.From, before.err)
		// It must be possible to replace an image that is lost or unlabelled, but an outage must not hide a rollback.
		if errors.Is(before.err, network.ErrUnavailable) {
			finding.Severity = Error
			finding.outage = true
		}
		return []Finding{finding}
	}
	if after.commit != before.commit && c.graph.IsAncestor(after.commit, before.commit) {
		findings = append(findings, t.about(change.rows, ruleOlderImage,
			"%s is built from %.10s, which is older than %.10s of the image that it replaces: "+
				"use a newer build, or permit the rollback in rules", change.To, after.commit, before.commit))
	}
	lost, _ := c.graph.Lost(before.commit, after.commit) // The graph has resolved both.
	if len(lost) > 0 {
		var numbers []string
		for _, entry := range lost {
			numbers = append(numbers, lineage.Name{PullRequest: entry.Number}.String())
		}
		findings = append(findings, t.about(change.rows, ruleFixesLost,
			"%s lacks %s that the image which it replaces had (%s): check that these clusters need none of them",
			change.To, words.Count(len(lost), "pull request"), words.List(numbers)))
	}
	return findings
}
