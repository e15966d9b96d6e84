package gitsource

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/nightshift/nightshift/pkg/network"
)

const (
	maxAnswer = 2 << 30
	// The packets that end a message, and that separate its sections.
	flush, delimiter = "0000", "0001"
)

// A server is git's upload-pack in its stateless form. A nil request asks for its advertisement. read may be called
// again after a passing fault.
type server interface {
	exchange(ctx context.Context, request []byte, read func(io.Reader) error) error
}

// A session speaks version 2 of git's protocol, or version 0 with a server that has no other. go-git v5 has only
// version 0, in which the server lists every ref: for a busy GitHub repository, thousands of pull requests.
type session struct {
	server       server
	version2     bool
	capabilities []string
	tags         map[string]tagRef // known from the start in version 0
	heads        map[string]string // HEAD and the branches, by full name; likewise
}

// A tagRef's object and commit differ if the tag is annotated.
type tagRef struct{ object, commit string }

func newSession(ctx context.Context, server server) (s *session, err error) {
	err = server.exchange(ctx, nil, func(answer io.Reader) error {
		s = &session{server: server, tags: map[string]tagRef{}, heads: map[string]string{}}
		return readPackets(answer, func(packet []byte) error {
			line, capabilities, _ := strings.Cut(strings.TrimSuffix(string(packet), "\n"), "\x00")
			if s.version2 = s.version2 || line == "version 2"; !s.version2 {
				s.noteRef(line)
			} else if features, ok := strings.CutPrefix(line, "fetch="); ok {
				capabilities = features
			}
			s.capabilities = append(s.capabilities, strings.Fields(capabilities)...)
			return nil
		})
	})
	return s, err
}

// noteRef reads "ID NAME", with "^{}" after the name or "peeled:ID" after that for the commit of an annotated tag.
func (s *session) noteRef(line string) {
	fields := strings.Fields(line)
	if len(fields) < 2 {
		return
	} else if !strings.HasPrefix(fields[1], "refs/tags/") {
		s.heads[fields[1]] = fields[0]
		return
	}
	name, peeled := strings.CutSuffix(strings.TrimPrefix(fields[1], "refs/tags/"), "^{}")
	tag := tagRef{object: fields[0], commit: fields[0]}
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
	request := packets("command=ls-refs") + delimiter + packets("peel")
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

// A wish is what to fetch. The filter and the depth only save bytes, so they are dropped if the server lacks them.
type wish struct {
	objects  []string
	filter   string
	shallow  bool
	withTags bool
}

func (s *session) request(w wish) []byte {
	options := []string{"ofs-delta", "no-progress"}
	if w.withTags {
		options = append(options, "include-tag")
	}
	var lines []string
	for _, id := range w.objects {
		lines = append(lines, "want "+id)
	}
	if w.shallow && s.offers("shallow") {
		lines = append(lines, "deepen 1")
	}
	if w.filter != "" && s.offers("filter") {
		lines = append(lines, "filter "+w.filter)
	}
	if s.version2 {
		return []byte(packets("command=fetch") + delimiter + packets(options...) + packets(lines...) + packets("done") + flush)
	}
	options = slices.DeleteFunc(append(options, "side-band-64k", "shallow", "filter"), func(o string) bool { return !s.offers(o) })
	lines[0] += " " + strings.Join(options, " ")
	return []byte(packets(lines...) + flush + packets("done"))
}

// fetch downloads a pack to a temporary file, since one from a server without filters can be far larger than memory.
func (s *session) fetch(ctx context.Context, w wish) (*pack, error) {
	if !s.version2 && !s.offers("side-band-64k") {
		return nil, errors.New("the server is too old: it lacks side-band-64k")
	}
	file, err := os.CreateTemp("", "pack-")
	if err != nil {
		return nil, err
	}
	p := &pack{file: file}
	err = s.server.exchange(ctx, s.request(w), func(answer io.Reader) error {
		p.size = 0
		return readPackets(answer, func(packet []byte) error {
			switch packet[0] {
			case 1:
				n, err := file.WriteAt(packet[1:], p.size)
				p.size += int64(n)
				return err
			case 3:
				return serverError(string(packet[1:]))
			}
			return nil
		})
	})
	if err == nil {
		return p, nil
	}
	p.discard()
	if errors.Is(err, errFilterRefused) && w.filter != "" {
		w.filter = ""
		return s.fetch(ctx, w)
	}
	return nil, err
}

var errFilterRefused = errors.New("the server refused the filter")

func serverError(message string) error {
	switch {
	case strings.Contains(message, "not our ref"):
		return fmt.Errorf("%w (%s)", ErrUnknownCommit, strings.TrimSpace(message))
	case strings.Contains(message, "filter"):
		return errFilterRefused
	}
	return fmt.Errorf("the server said: %s", strings.TrimSpace(message))
}

func packets(lines ...string) string {
	var out strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&out, "%04x%s\n", len(line)+5, line)
	}
	return out.String()
}

// readPackets calls visit with each packet that has content. A whole answer ends with a flush.
func readPackets(answer io.Reader, visit func([]byte) error) error {
	limited := &io.LimitedReader{R: answer, N: maxAnswer}
	in := bufio.NewReaderSize(limited, 1<<16)
	for flushed := false; ; {
		header, err := in.Peek(4)
		if err == io.EOF && flushed && len(header) == 0 && limited.N > 0 {
			return nil
		}
		var packet []byte
		if err == nil {
			length, malformed := strconv.ParseUint(string(header), 16, 16)
			if malformed != nil {
				return errors.New("the server's answer is not in git's protocol")
			}
			flushed = length == 0
			packet, err = in.Peek(max(int(length), 4))
		}
		switch {
		case limited.N <= 0:
			return errors.New("the server's answer is larger than the limit of 2 GiB")
		case err == io.EOF:
			return network.Unavailable(errors.New("the server's answer ended early"))
		case err != nil:
			return err
		}
		if message, ok := bytes.CutPrefix(packet[4:], []byte("ERR ")); ok {
			return serverError(string(message))
		}
		if len(packet) > 4 {
			if err := visit(packet[4:]); err != nil {
				return err
			}
		}
		_, _ = in.Discard(len(packet))
	}
}
