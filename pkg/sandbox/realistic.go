package sandbox

// BeRealistic makes the servers as awkward as the real ones can be. Call it before you fill them.
//
//   - A list comes in short pages, from the clusters and from Prow's storage.
//   - A Release gets the labels of Konflux's webhook.
//   - An imagestream is full at 1.5 MiB, and an image with an entry of no platform is never imported.
//   - The release controller knows no stream until that has a tag, and lists a job's attempts out of order.
func (s *Sandbox) BeRealistic() {
	s.Konflux.realistic.Store(true)
	s.CI.realistic.Store(true)
	s.Streams.realistic.Store(true)
	s.Controller.realistic.Store(true)
}
