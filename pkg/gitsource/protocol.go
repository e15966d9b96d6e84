package gitsource

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
)

const (
	tagPrefix          = "refs/tags/"
	branchPrefix       = "refs/heads/"
	remoteBranchPrefix = "refs/remotes/"
)

// The first byte of each packet of a fetch says which channel it belongs to.
const (
	packChannel  = 1
	errorChannel = 3
)

// A server is git's upload-pack in its stateless form. A nil request asks for its advertisement. read may be called
// again after a temporary fault.
type server interface {
	exchange(ctx context.Context, request []byte, read func(io.Reader) error) error
}

// A session speaks version 2 of git's protocol, or version 0 with a server that has no other. go-git v5 has only
// version 0, in which the server lists every ref: for a busy GitHub repository, thousands of pull requests.
type session struct {
	server       server
	version2     bool
	capabilities []string
	// tags is by short name. heads has the ids of all other refs, by full name. In version 0 both are complete from
	// the start; in version 2 listRefs fills them.
	tags  map[string]tagRef
	heads map[string]string
	// defaultBranch is the full name of the branch that HEAD stands for, once HEAD has been listed.
	defaultBranch string
}

// A tagRef's object and commit differ if the tag is annotated.
type tagRef struct{ object, commit string }

func newSession(ctx context.Context, server server) (s *session, err error) {
	err = server.exchange(ctx, nil, func(answer io.Reader) error {
		s = &session{server: server, tags: map[string]tagRef{}, heads: map[string]string{}}
		return readPackets(answer, func(packet []byte) error {
			s.noteAdvertisement(strings.TrimSuffix(string(packet), "\n"))
			return nil
		})
	})
	return s, err
}

// noteAdvertisement reads one line of a server's first answer.
func (s *session) noteAdvertisement(line string) {
	switch {
	case line == "version 2":
		s.version2 = true
	case s.version2:
		if features, ok := strings.CutPrefix(line, "fetch="); ok {
			s.capabilities = append(s.capabilities, strings.Fields(features)...)
		}
	default:
		// In version 0, the capabilities follow the first ref.
		ref, capabilities, _ := strings.Cut(line, "\x00")
		s.noteRef(ref)
		s.capabilities = append(s.capabilities, strings.Fields(capabilities)...)
		if _, rest, found := strings.Cut(capabilities, "symref=HEAD:"); found {
			s.defaultBranch, _, _ = strings.Cut(rest, " ")
		}
	}
}

// noteRef reads "ID NAME". The commit of an annotated tag comes as a second line "COMMIT NAME^{}" in version 0, and
// as "ID NAME peeled:COMMIT" in version 2.
func (s *session) noteRef(line string) {
	fields := strings.Fields(line)
	if len(fields) < 2 {
		return
	}
	id, ref := fields[0], fields[1]
	name, isTag := strings.CutPrefix(ref, tagPrefix)
	if !isTag {
		s.heads[ref] = id
		if target, found := strings.CutPrefix(fields[len(fields)-1], "symref-target:"); found && ref == "HEAD" {
			s.defaultBranch = target
		}
		return
	}
	name, peeled := strings.CutSuffix(name, "^{}")
	tag := tagRef{object: id, commit: id}
	if peeled {
		tag.object = s.tags[name].object
	} else if commit, ok := strings.CutPrefix(fields[len(fields)-1], "peeled:"); ok {
		tag.commit = commit
	}
	s.tags[name] = tag
}

func (s *session) offers(capability string) bool { return slices.Contains(s.capabilities, capability) }

// listRefs adds the refs that begin with any of the prefixes to s.tags and s.heads.
func (s *session) listRefs(ctx context.Context, prefixes ...string) error {
	if !s.version2 {
		return nil
	}
	request := packets("command=ls-refs") + delimiter + packets("peel", "symrefs")
	for _, prefix := range prefixes {
		request += packets("ref-prefix " + prefix)
	}
	return s.server.exchange(ctx, []byte(request+flush), func(answer io.Reader) error {
		return readPackets(answer, func(packet []byte) error {
			s.noteRef(string(packet))
			return nil
		})
	})
}

// A fetchRequest says what to fetch. filter and shallow only save bytes, so they are dropped if the server lacks them.
type fetchRequest struct {
	objects []string
	// known are commits whose history the server may leave out. It ignores those that it lacks.
	known    []string
	filter   string
	shallow  bool
	withTags bool
}

func (s *session) encode(request fetchRequest) []byte {
	options := []string{"ofs-delta", "no-progress"}
	if request.withTags {
		options = append(options, "include-tag")
	}
	var lines []string
	for _, id := range request.objects {
		lines = append(lines, "want "+id)
	}
	if request.shallow && s.offers("shallow") {
		lines = append(lines, "deepen 1")
	}
	if request.filter != "" && s.offers("filter") {
		lines = append(lines, "filter "+request.filter)
	}
	var end []string
	for _, id := range request.known {
		end = append(end, "have "+id)
	}
	end = append(end, "done")
	if s.version2 {
		arguments := packets(options...) + packets(lines...) + packets(end...)
		return []byte(packets("command=fetch") + delimiter + arguments + flush)
	}
	// In version 0, the options follow the first want.
	options = append(options, "side-band-64k", "shallow", "filter")
	for _, option := range options {
		if s.offers(option) {
			lines[0] += " " + option
		}
	}
	return []byte(packets(lines...) + flush + packets(end...))
}

// fetch downloads a pack to a temporary file, since one from a server without filters can be far larger than memory.
func (s *session) fetch(ctx context.Context, request fetchRequest) (*pack, error) {
	if !s.version2 && !s.offers("side-band-64k") {
		return nil, errors.New("the server is too old: it lacks side-band-64k")
	}
	file, err := os.CreateTemp("", "pack-")
	if err != nil {
		return nil, err
	}
	p := &pack{file: file}
	err = s.server.exchange(ctx, s.encode(request), func(answer io.Reader) error {
		p.size = 0
		return readPackets(answer, func(packet []byte) error {
			switch packet[0] {
			case packChannel:
				n, err := file.WriteAt(packet[1:], p.size)
				p.size += int64(n)
				return err
			case errorChannel:
				return serverError(string(packet[1:]))
			}
			return nil
		})
	})
	if err == nil {
		return p, nil
	}
	p.discard()
	if errors.Is(err, errFilterRefused) && request.filter != "" {
		request.filter = ""
		return s.fetch(ctx, request)
	}
	return nil, err
}
