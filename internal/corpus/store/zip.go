package store

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase/bundle"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
)

const (
	zipExt           = ".zip"
	zipMagic, zipEnd = "PK\x03\x04", "PK\x05\x06"
	// formatFile holds an archive's version. A zip without one is some engine's.
	formatFile = "FORMAT"
	// These bound what is held in memory, however well it was compressed.
	maxMember, maxTotal = 16 << 20, 256 << 20
)

// A file is a member of a zip or a folder.
type file struct {
	name string
	data []byte
}

// formatZip returns the same bytes for the same files. Compression would make them depend on the Go release.
func formatZip(files []file) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		const version, firstDay = 20, 1<<5 | 1 // of 1980, in the zip's own calendar
		size := uint64(len(f.data))
		member, err := w.CreateRaw(&zip.FileHeader{
			Name: f.name, CreatorVersion: version, ReaderVersion: version, ModifiedDate: firstDay, //nolint:staticcheck // CreateRaw ignores Modified
			CRC32: crc32.ChecksumIEEE(f.data), CompressedSize64: size, UncompressedSize64: size,
		})
		if err == nil {
			_, err = member.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

func readZip(name string, data []byte) (entries []Entry, err error) {
	files, err := unzip(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// The version comes first: it explains a case that does not parse.
	for _, f := range files {
		if path.Base(f.name) == formatFile {
			if err := checkFormat(filepath.Join(name, f.name), f.data); err != nil {
				return nil, err
			}
		}
	}
	for _, f := range files {
		if base := path.Base(f.name); mayHoldCases(base) && ext(base) != zipExt {
			found, err := parse(filepath.Join(name, f.name), f.data)
			if err != nil {
				return nil, err
			}
			entries = append(entries, found...)
		}
	}
	return entries, nil
}

func checkFormat(name string, data []byte) error {
	lines, err := textfile.Lines(name, data)
	if err != nil {
		return err
	}
	if err := bundle.CheckHeading(append(lines, "")[0]); err != nil {
		return fmt.Errorf("%s:1: %w", name, err)
	}
	return nil
}

func unzip(data []byte) (files []file, err error) {
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // for which there is a better message below
		return nil, errors.New("truncated, or not a zip: its list of files is missing or damaged")
	}
	total := uint64(0)
	for _, member := range r.File {
		name := strings.ReplaceAll(member.Name, `\`, "/")
		clean := path.Clean(name)
		switch total += min(member.UncompressedSize64, maxMember); {
		case clean == ".." || strings.HasPrefix(clean, "../") || path.IsAbs(clean) || len(clean) > 1 && clean[1] == ':':
			return nil, fmt.Errorf("the path %q leaves the archive's folder", member.Name)
		case member.Mode()&fs.ModeSymlink != 0:
			return nil, fmt.Errorf("%q is a link, which may leave the archive's folder", member.Name)
		case member.UncompressedSize64 > maxMember:
			return nil, fmt.Errorf("%q is larger than %d MB", member.Name, maxMember>>20)
		case total > maxTotal:
			return nil, fmt.Errorf("it unpacks to more than %d MB", maxTotal>>20)
		case strings.HasSuffix(name, "/"):
			continue
		}
		content, err := inflate(member)
		if err != nil {
			return nil, fmt.Errorf("%q is damaged: %w", member.Name, err)
		}
		files = append(files, file{clean, content})
	}
	return files, nil
}

// inflate relies on package zip to refuse more bytes than the header announced.
func inflate(member *zip.File) ([]byte, error) {
	r, err := member.Open()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	return data, errors.Join(err, r.Close())
}
