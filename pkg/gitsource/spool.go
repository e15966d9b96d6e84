package gitsource

import "os"

// spoolBuffer is how much of a spool stays in memory.
const spoolBuffer = 2 << 20

// A spool keeps bytes at the end of a file. The commits of a long history would not fit in a task's memory.
type spool struct {
	file *os.File
	// origin is the offset in the file at which it begins.
	origin int64
	// written counts the bytes in the file, and tail has the rest.
	written int32
	tail    []byte
}

func (s *spool) size() int32 { return s.written + int32(len(s.tail)) }

func (s *spool) write(content []byte) error {
	if s.tail = append(s.tail, content...); len(s.tail) < spoolBuffer {
		return nil
	}
	_, err := s.file.WriteAt(s.tail, s.origin+int64(s.written))
	s.written, s.tail = s.size(), s.tail[:0]
	return err
}

// read returns what one write has stored. The result is good until the next write.
func (s *spool) read(start, end int32) ([]byte, error) {
	if start >= s.written {
		return s.tail[start-s.written : end-s.written], nil
	}
	content := make([]byte, end-start)
	_, err := s.file.ReadAt(content, s.origin+int64(start))
	return content, err
}
