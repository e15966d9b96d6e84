package gate

import (
	"regexp"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/validation"
)

func (l *lint) checkPublish(key string, entry publish) {
	path := "publish." + key
	if key == "" {
		l.errorf(groupRunTime, path, "the key is empty")
	}
	actions := 0
	if entry.TagRef != nil {
		actions++
		l.checkTagRef(path, entry)
	}
	if entry.ImageStreamRef != nil {
		actions++
		if entry.ImageStreamRef.Name == "" {
			l.errorf(groupRunTime, path, "imageStreamRef has no name")
		}
	}
	if external := entry.ExternalRegistry; external != nil {
		actions++
		l.require(path, "externalRegistry needs registry and secretName",
			map[string]string{"registry": external.Registry, "secretName": external.SecretName})
	}
	if actions > 1 {
		l.warnf(groupTrap, path, "only the first of tagRef, imageStreamRef and externalRegistry runs: "+
			"give each an entry of its own")
	}
	if entry.KonfluxRelease != nil {
		l.checkKonfluxRelease(key, *entry.KonfluxRelease)
	}
}

func (l *lint) checkTagRef(path string, entry publish) {
	switch {
	case entry.TagRef.Name == "":
		l.errorf(groupRunTime, path, "tagRef has no name")
	case l.As == layered && !entry.Disabled:
		l.errorf(groupTrap, path, "tagRef keeps putting the tag %q into a Layered stream, where it can get a waiting "+
			"nightly skipped: publish to another stream with imageStreamRef", entry.TagRef.Name)
	}
}

// require reports an error, which starts with rule, for each of the fields that is empty.
func (l *lint) require(path, rule string, fields map[string]string) {
	for name, value := range sorted(fields) {
		if value == "" {
			l.errorf(groupRunTime, path, "%s, and lacks %s", rule, name)
		}
	}
}

const maxKonfluxKey = 47

var placeholder = regexp.MustCompile(`\$\{[^}]*\}`)

func (l *lint) checkKonfluxRelease(key string, release konfluxRelease) {
	path := "publish." + key
	if l.isIntegration() {
		l.errorf(groupRunTime, path, "konfluxRelease needs a Stable or Layered stream")
	}
	if len(key) > maxKonfluxKey || len(validation.IsDNS1123Label(key)) > 0 {
		l.errorf(groupRunTime, path, "the key of a konfluxRelease must be a DNS label of at most %d characters",
			maxKonfluxKey)
	}
	l.require(path, "konfluxRelease needs namespace, releasePlan, secretName and cliImage", map[string]string{
		"namespace":   release.Namespace,
		"releasePlan": release.ReleasePlan,
		"secretName":  release.SecretName,
		"cliImage":    release.CLIImage,
	})
	data := gjson.ParseBytes(release.Data)
	if data.Type != gjson.Null && !data.IsObject() {
		l.errorf(groupRunTime, path, "the data of konfluxRelease must be an object")
	}
	for _, use := range placeholder.FindAllString(data.Raw, -1) {
		if !oneOf(use, "${RELEASE_TAG}", "${RELEASE_NAME}", "${SNAPSHOT}") {
			l.errorf(groupRunTime, path, "its data uses %s, and only RELEASE_TAG, RELEASE_NAME and SNAPSHOT are known", use)
		}
	}
}
