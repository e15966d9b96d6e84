package gitsource

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/nightshift/nightshift/pkg/network"
)

const (
	maxAnswer = 2 << 30
	// A packet begins with its length, in four hexadecimal digits that count themselves.
	lengthDigits = 4
	// flush ends a message, and delimiter separates its sections.
	flush     = "0000"
	delimiter = "0001"
)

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

// packets returns one packet for each line.
func packets(lines ...string) string {
	var out strings.Builder
	for _, line := range lines {
		line += "\n"
		fmt.Fprintf(&out, "%04x%s", lengthDigits+len(line), line)
	}
	return out.String()
}

// readPackets calls visit with each packet that has content. A whole answer ends with a flush.
func readPackets(answer io.Reader, visit func([]byte) error) error {
	limited := &io.LimitedReader{R: answer, N: maxAnswer}
	in := bufio.NewReaderSize(limited, 1<<16)
	flushed := false
	for {
		packet, err := peekPacket(in)
		switch {
		case limited.N <= 0:
			return errors.New("the server's answer is larger than the limit of 2 GiB")
		case errors.Is(err, io.EOF) && flushed && len(packet) == 0:
			return nil
		case errors.Is(err, io.EOF):
			return network.Unavailable(errors.New("the server's answer ended early"))
		case err != nil:
			return err
		}
		flushed = string(packet) == flush
		content := packet[lengthDigits:]
		if message, ok := bytes.CutPrefix(content, []byte("ERR ")); ok {
			return serverError(string(message))
		}
		if len(content) > 0 {
			if err := visit(content); err != nil {
				return err
			}
		}
		_, _ = in.Discard(len(packet))
	}
}

// peekPacket returns the next packet, with its length, and leaves it in the buffer. With an error, it returns as much
// of the packet as there is.
func peekPacket(in *bufio.Reader) ([]byte, error) {
	digits, err := in.Peek(lengthDigits)
	if err != nil {
		return digits, err
	}
	length, err := strconv.ParseUint(string(digits), 16, 16)
	if err != nil {
		return nil, errors.New("the server's answer is not in git's protocol")
	}
	return in.Peek(max(int(length), lengthDigits))
}
