package filelist

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"headrace/arrowio/storage"
	"headrace/arrowio/storage/localfs"
)

// What package fileset keeps beside the files that it writes.
const (
	// UnfinishedName is there until all of the files are. It is not hidden, so that people and other programs trip over it.
	UnfinishedName = "UNFINISHED.headrace"
	ManifestName   = ".headrace-files.json"
)

// A Manifest lists the files that the finished ranks have written to a folder.
type Manifest struct {
	Version  int           `json:"version"`
	World    int64         `json:"world_size"`
	Finished []int64       `json:"finished_ranks"`
	Files    []WrittenFile `json:"files"`
}

// A WrittenFile is one entry of a Manifest.
type WrittenFile struct {
	Name    string `json:"name"`
	Rank    int64  `json:"rank"`
	Records int64  `json:"records"`
	Bytes   int64  `json:"bytes"`
}

// ReadManifest returns a local folder's manifest, which is empty if it is absent or cannot be read.
func ReadManifest(folder string) (m Manifest) {
	if text, err := os.ReadFile(join(folder, ManifestName)); err != nil || json.Unmarshal(text, &m) != nil {
		return Manifest{}
	}
	return m
}

func errUnfinished(folder string) error {
	return fmt.Errorf("%s holds only a part of a dataset: it is still being written, or its writing was cut short. "+
		"Wait for every rank, or write it again with overwrite=True. To read that part all the same, delete %s in it", folder, UnfinishedName)
}

// sealWritten seals the local files that a writer has made. It returns an error if any belongs to a set that is not whole.
func sealWritten(files []storage.File) error {
	written := map[string]bool{} // By folder.
	for i := range files {
		if files[i].Remote() {
			continue
		}
		folder, _ := filepath.Split(files[i].Path)
		if _, checked := written[folder]; !checked {
			if localfs.Exists(folder + UnfinishedName) {
				return errUnfinished(filepath.Clean(folder))
			}
			written[folder] = localfs.Exists(folder + ManifestName)
		}
		if written[folder] {
			files[i].Seal()
		}
	}
	return nil
}

// checkWhole returns an error if a folder is unfinished, or has lost a file, as in a copy that was cut short.
func checkWhole(folder string, wanted func(name string) bool) error {
	if localfs.Exists(join(folder, UnfinishedName)) {
		return errUnfinished(folder)
	}
	for _, file := range ReadManifest(folder).Files {
		path := join(folder, filepath.Base(file.Name))
		if (wanted == nil || wanted(file.Name)) && !existsInAnyPacking(path) {
			return fmt.Errorf("%s is missing, though it was written with the others. Copy it again or, to go without its %d records, delete %s beside it",
				path, file.Records, ManifestName)
		}
	}
	return nil
}

func existsInAnyPacking(path string) bool {
	return localfs.Exists(path) || slices.ContainsFunc(compressedSuffixes, func(suffix string) bool { return localfs.Exists(path + suffix) })
}
