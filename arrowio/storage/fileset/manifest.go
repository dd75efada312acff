package fileset

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"headrace/arrowio/storage/filelist"
	"headrace/arrowio/storage/localfs"
)

const manifestVersion = 1

const unfinishedNote = "Headrace has not finished writing this folder, so it holds only a part of a dataset.\n" +
	"This file goes when the last writer finishes. If none is running, write the folder again with overwrite=True.\n"

// markUnfinished takes this rank out of the manifest, and puts the marker in the folder. The caller is alone.
func (s *Set) markUnfinished() error {
	m := filelist.ReadManifest(s.Folder)
	if !localfs.Exists(s.path(filelist.UnfinishedName)) || m.World != s.World {
		m = filelist.Manifest{Version: manifestVersion, World: s.World}
	}
	m.Finished = slices.DeleteFunc(m.Finished, func(rank int64) bool { return rank == s.Rank })
	m.Files = slices.DeleteFunc(m.Files, func(file filelist.WrittenFile) bool { return file.Rank == s.Rank })
	// The manifest goes first, or a kill could leave the ranks of a finished set beside a new marker.
	if err := s.saveManifest(m); err != nil {
		return err
	}
	s.marked = true
	return s.save(filelist.UnfinishedName, []byte(unfinishedNote))
}

// Finish records that this rank has published all of its files. The last rank to do so removes the marker.
// First it calls beside, while no other rank changes the folder.
func (s *Set) Finish(beside func() error) error {
	return s.locks.alone(s.ctx, func() error {
		if err := beside(); err != nil {
			return err
		}
		m := filelist.ReadManifest(s.Folder)
		if m.World != s.World {
			return occupiedf("%s was changed by another writer. Give each job its own folder", s.Folder)
		}
		m.Finished, m.Files = append(m.Finished, s.Rank), append(m.Files, s.Files...)
		slices.Sort(m.Finished)
		slices.SortFunc(m.Files, func(a, b filelist.WrittenFile) int { return cmp.Compare(a.Name, b.Name) })
		if err := s.saveManifest(m); err != nil || int64(len(m.Finished)) < s.World {
			return err
		} else if err := os.Remove(s.path(filelist.UnfinishedName)); err != nil {
			return err
		}
		return s.syncFolder()
	})
}

func (s *Set) saveManifest(m filelist.Manifest) error {
	text, _ := json.Marshal(m) // It holds only numbers and strings.
	return s.save(filelist.ManifestName, text)
}

// save replaces a small file. It and all earlier changes to the folder are then on the disk.
func (s *Set) save(name string, data []byte) error {
	var p Part
	defer p.Discard()
	draft := filepath.Join(s.drafts, name)
	if err := p.open(draft); err != nil {
		return err
	}
	_, _ = p.Writers[0].Write(data) // The buffer keeps its error for close.
	if _, err := p.close(); err != nil {
		return err
	} else if err := os.Rename(draft, s.path(name)); err != nil {
		return err
	}
	return s.syncFolder()
}

func (s *Set) syncFolder() error {
	folder, err := os.Open(s.Folder)
	if err != nil {
		return err
	}
	_ = folder.Sync() // Some network file systems cannot, and need not.
	return folder.Close()
}
