package konflux

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Expiries says when credentials expire, by the name of the Secret that each is in. Tasks leave them on their Release,
// so that they can be watched without the right to read Secrets.
type Expiries map[string]time.Time

// expiriesAnnotation is for whoever creates a Release, and so may not write its status.
const expiriesAnnotation = "nightshift.hypershift.openshift.io/credential-expiries"

// Add notes when the credential of client expires, if it says. Of several in one Secret, the first to expire counts.
func (e Expiries) Add(secret string, client *kube.Client) {
	if client == nil || secret == "" || client.Expires().IsZero() {
		return
	}
	if earlier, noted := e[secret]; !noted || client.Expires().Before(earlier) {
		e[secret] = client.Expires()
	}
}

// Annotate puts the expiries on a Release that is about to be created.
func (e Expiries) Annotate(release *Release) {
	if len(e) > 0 {
		text, _ := json.Marshal(e)
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, expiriesAnnotation, string(text))
	}
}

// Artifacts returns the expiries as the JSON for Release.RecordArtifacts.
func (e Expiries) Artifacts() json.RawMessage {
	text, _ := json.Marshal(map[string]Expiries{"credentialExpiries": e})
	return text
}

// LatestExpiries returns what a plan's Releases last recorded. It takes them newest first. The newest that succeeded
// has used every credential, so one that only older Releases name has been replaced with one that does not expire.
func LatestExpiries(releases []Release) Expiries {
	latest := Expiries{}
	for _, release := range releases {
		recorded := gjson.GetBytes(release.Status.Artifacts, "credentialExpiries").Raw
		for _, text := range []string{recorded, release.Annotations[expiriesAnnotation]} {
			var older Expiries
			if json.Unmarshal([]byte(text), &older) == nil && older != nil {
				maps.Copy(older, latest)
				latest = older
			}
		}
		if release.Succeeded() {
			break
		}
	}
	return latest
}
