package rollout

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheDocsHaveTheSameTableAsRules(t *testing.T) {
	names := map[evidence]string{
		operatorWell: "Operator well", outage: "Outage", notInstalled: "Not installed",
		pullFailing: "Pull failing", pullRefused: "Pull refused",
		jobFailed: "Job failed", jobsKeepFailing: "Jobs keep failing",
		notWorking: "Not working", crashing: "Crashing", pastDeadline: "Past deadline",
		tenantsWell: "Tenants well", tenantDegraded: "Tenant degraded", tenantStaysDegraded: "Tenant stays degraded",
		tenantUnwell: "Tenant unwell", tenantHurt: "Tenant hurt", nodesReplaced: "Nodes replaced",
	}
	effects := map[effect]string{passes: "Passes", holds: "Holds", givesUp: "Gives up", stops: "Stops", blames: "Blames"}
	want := map[string][2]string{}
	for kind, rule := range rules {
		row := [2]string{effects[rule.atOnce]}
		if rule.atTimeout != passes { // Evidence that has no rule for the timeout never lasts until then.
			row[1] = effects[rule.atTimeout]
		}
		want[names[kind]] = row
	}
	if diff := cmp.Diff(want, documentedEffects(t)); diff != "" {
		t.Errorf("docs/judging.md differs from rules (-rules +docs):\n%s", diff)
	}
}

// documentedEffects returns the last two cells of each row of the table, by its first.
func documentedEffects(t *testing.T) map[string][2]string {
	page, err := os.ReadFile("../../docs/judging.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| At once | At the timeout |\n|---|---|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string][2]string{}
	for row := range strings.Lines(table) {
		cells := strings.Split(row, "|")
		if len(cells) != 6 {
			t.Fatalf("this row has not four cells: %s", row)
		}
		rows[strings.TrimSpace(cells[1])] = [2]string{strings.TrimSpace(cells[3]), strings.TrimSpace(cells[4])}
	}
	return rows
}
