// Package releasecontroller declares what the OpenShift release controller stores: annotations and ReleasePayloads.
package releasecontroller

// Group is the controller's API group.
const Group = "release.openshift.io"

// ConfigKey holds the config, on an imagestream. The controller ignores a stream without it.
const ConfigKey = Group + "/config"

// The annotations of a tag.
const (
	// NameKey and SourceKey name the stream and the imagestream under which the tag was adopted. SourceKey is also on
	// the Release that promotes the tag.
	NameKey   = Group + "/name"
	SourceKey = Group + "/source"
	// AdoptedKey holds the time of the adoption.
	AdoptedKey = Group + "/creationTimestamp"
	// PhaseKey shows that the tag was adopted. Its value can be out of date for ever.
	PhaseKey = Group + "/phase"
	// SkippedKey names the tag that was adopted in its place.
	SkippedKey = Group + "/skipped"
	// KeepKey, with any value, stops the controller from deleting the tag or waiting for it.
	KeepKey = Group + "/keep"
	// SnapshotKey names the Konflux Snapshot that holds the image.
	SnapshotKey = Group + "/konflux-snapshot"
	// PromotedPrefix is followed by a publish key. The value names the Konflux Release that promoted the tag.
	PromotedPrefix = Group + "/konflux-release-"
)

// TagKey is on a Konflux Release, and names the tag that it promotes.
const TagKey = Group + "/releaseTag"
