package diskcache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"headrace/arrowio/storage/objectstore"
	"headrace/arrowio/storage/rooted"
)

// unverifiable is the version of an object that cannot be asked for again without a secret, which is never stored.
const unverifiable = "unverifiable"

// NoteObject records a remote file that an expression has read, or has failed to read through no outage. inner says
// that the expression is of a dataset that a function returned, whose root a later check will not know.
func (r *Recorder) NoteObject(file *rooted.File, contents []byte, failure error, inner bool) {
	o := file.Object
	read := Read{Object, versionOfObject(o), o.Bare()}
	switch {
	case file.OwnQuery || inner && o.Location() != o.Bare():
		read.Version = unverifiable
	case errors.Is(failure, fs.ErrNotExist):
		read.Version = absent
	case failure == nil && (o.Version == "" || o.Provisional):
		hash := sha256.Sum256(contents)
		read.Version = byContent + Digest(hash[:])
	}
	r.Keep(read)
}

func versionOfObject(o *objectstore.Object) string {
	return fmt.Sprintf("%d@%s", o.Size, Digest([]byte(o.Version)))
}

// changeOfObject asks a store whether an object is still as it was read.
func changeOfObject(ctx context.Context, read Read, roots []*rooted.Root) *Change {
	what := fmt.Sprintf("the file %s, which read_file() read", objectstore.Public(read.Path))
	if read.Version == unverifiable {
		return &Change{What: what + " and which cannot be checked, since its URL had a query that may be secret"}
	}
	now, err := currentVersion(ctx, read, roots)
	if errors.Is(err, fs.ErrNotExist) {
		now = absent
	}
	if now == read.Version || objectstore.IsOutage(err) {
		return nil
	}
	return &Change{What: what, Passing: err != nil}
}

func currentVersion(ctx context.Context, read Read, roots []*rooted.Root) (string, error) {
	o, err := objectstore.Parse(read.Path)
	nearest := 0
	for _, root := range roots {
		if file, outside := root.Find(read.Path); outside == nil && len(root.String()) > nearest {
			o, err, nearest = file.Object, nil, len(root.String())
		}
	}
	if err == nil {
		err = o.Stat(ctx)
	}
	if err != nil {
		return "", err
	} else if !strings.HasPrefix(read.Version, byContent) {
		return versionOfObject(o), nil
	}
	defer o.Use()()
	hash, piece := sha256.New(), make([]byte, min(o.Size, mostHashedBytes/4))
	for at := int64(0); at < o.Size; at += int64(len(piece)) {
		piece = piece[:min(int64(len(piece)), o.Size-at)]
		if err := o.Read(ctx, piece, at); err != nil {
			return "", err
		}
		_, _ = hash.Write(piece) // A hash never fails.
	}
	return byContent + Digest(hash.Sum(nil)), nil
}
