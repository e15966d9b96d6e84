package datadir

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// LoadSettings fills the task's settings from the data file at path.
func (d *Dir) LoadSettings(path string) error {
	data, err := d.Read(path)
	if err != nil {
		return fmt.Errorf("reading the data file, which holds the admission's settings: %w", err)
	}
	return d.env.LoadSettings(data)
}

// Components reads the mapped snapshot at path.
func (d *Dir) Components(path string) ([]snapshot.Component, error) {
	spec, err := d.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("mapped snapshot spec file not found at %w", err)
	} else if err != nil {
		return nil, err
	}
	return snapshot.Parse(spec)
}

// ReadJSON decodes the document at path into value.
func (d *Dir) ReadJSON(path string, value any) error {
	text, err := d.Read(path)
	if err != nil {
		return err
	}
	return reason.BadData.About(path, document.Decode(text, value))
}
