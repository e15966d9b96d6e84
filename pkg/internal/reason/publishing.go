package reason

// The reasons that any task may have.
const (
	// Usage says that the params are missing or wrong.
	Usage Code = "usage"
	// Outage says that a server could not be reached.
	Outage Code = "outage"
	// BadSettings says that the admission's settings are wrong. The subject is the task.
	BadSettings Code = "bad-settings"
	// SecretRefused says that a kubeconfig has expired or was revoked. The subject is its Secret.
	SecretRefused Code = "secret-refused"
	// Forbidden says that an account lacks a right. The subject is the server.
	Forbidden Code = "forbidden"
	// NotFound says that a server has no such object, image or commit.
	NotFound Code = "not-found"
	// RequestFailed says that a request failed in another way that is no outage. The subject is the server.
	RequestFailed Code = "request-failed"
	// BadParam says that the task cannot use the value of the subject, a param.
	BadParam Code = "bad-param"
	// BadCredentials says that a kubeconfig, a file of logins or the CA bundle is missing or cannot be used.
	BadCredentials Code = "bad-credentials"
	// BadData says that a document or an object is missing from dataDir, or cannot be read.
	BadData Code = "bad-data"
	// NotSaved says that the task could not write its results or dataDir.
	NotSaved Code = "not-saved"
	// Bug says that the task has crashed.
	Bug Code = "bug"
)

// The reasons for which a release is refused before it is tagged. The subject is a component, if one is at fault.
const (
	// BadReferences says that the params do not name the objects of one release.
	BadReferences Code = "bad-references"
	// DisallowedKeys says that data that only the admission may set came from elsewhere.
	DisallowedKeys Code = "disallowed-keys"
	// BadMapping says that the mapping or the Snapshot cannot be used as it is written.
	BadMapping Code = "bad-mapping"
	// NoComponents says that no component is left to release.
	NoComponents Code = "no-components"
	// UnmatchedMapping says that the mapping names a component that the Snapshot lacks.
	UnmatchedMapping Code = "unmatched-mapping"
	// BadImage says that an image is not pinned, is missing, or cannot be read or imported.
	BadImage Code = "bad-image"
	// BadOverrides says that the CPO overrides have a blocking finding.
	BadOverrides Code = "bad-overrides"
	// NoOverrides says that the admission requires an overrides file, and none could be read.
	NoOverrides Code = "no-overrides"
	// Provenance says that an image breaks a rule of verify-provenance.
	Provenance Code = "provenance"
	// NoSigningKey says that the key that signs builds was not found.
	NoSigningKey Code = "no-signing-key"
	// ProvenanceNotChecked says that the admission asks for verify-provenance, which has not run.
	ProvenanceNotChecked Code = "provenance-not-checked"
)

// The reasons of tagging. The subject is a component, unless another is named.
const (
	// BadVersion says that a component has no version that would get a verdict.
	BadVersion Code = "bad-version"
	// OlderCommit says that a commit is older than a nightly's.
	OlderCommit Code = "older-commit"
	// NotOwnRun says that only the Release's own run may write to the subject, an imagestream.
	NotOwnRun Code = "not-own-run"
	// StreamNotWatched says that no release controller watches the subject, an imagestream.
	StreamNotWatched Code = "stream-not-watched"
	// SharedStream says that two components cannot both go to the subject, an imagestream.
	SharedStream Code = "shared-stream"
	// StreamFull says that the subject, an imagestream, must be pruned.
	StreamFull Code = "stream-full"
	// TagRefused says that the server finds the subject, a tag, invalid.
	TagRefused Code = "tag-refused"
	// NameTaken says that another image holds the subject, a tag.
	NameTaken Code = "name-taken"
	// ImportFailed says that the subject, a tag, does not hold its image.
	ImportFailed Code = "import-failed"
)

// The reasons for which a nightly may not ship.
const (
	// NotAccepted says that it was rejected, skipped or withdrawn, or has no verdict.
	NotAccepted Code = "not-accepted"
	// NotMerged says that its commit is on neither the branch nor a git tag.
	NotMerged Code = "not-merged"
	// NotTested says that no nightly was tested with the Snapshot's image.
	NotTested Code = "not-tested"
	// WhichComponent says that the component is not named, or is not the nightly's.
	WhichComponent Code = "which-component"
)
