package sandbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
)

// AddRun stores the install log of one run of a job, unless that is empty, and returns the run's page on Prow.
func (c *Controller) AddRun(job, installLog string) string {
	run := fmt.Sprintf("logs/%s/%d", job, 1000+c.runs.Add(1))
	if installLog != "" {
		c.logs.Store(run+"/artifacts/e2e/hypershift-install/build-log.txt", installLog)
	}
	return "https://prow.example.com/view/gs/results/" + run
}

type storedObject struct {
	Name string `json:"name"`
}

// serveLogList lists the logs that match a pattern. The real storage looks at only so many objects for each page, so a
// page can be empty although a later one has a match.
func (c *Controller) serveLogList(w http.ResponseWriter, r *http.Request) {
	const secondPage = "page-2"
	if r.FormValue("pageToken") != secondPage {
		fmt.Fprintf(w, `{"nextPageToken": %q}`, secondPage)
		return
	}
	items := []storedObject{}
	for key := range c.logs.Range {
		name := key.(string)
		if matches, _ := path.Match(r.FormValue("matchGlob"), name); matches {
			items = append(items, storedObject{Name: name})
		}
	}
	fmt.Fprintf(w, `{"items": %s}`, value(json.Marshal(items)))
}

func (c *Controller) serveLog(w http.ResponseWriter, r *http.Request) {
	log, _ := c.logs.Load(r.PathValue("name"))
	fmt.Fprint(w, log)
}
