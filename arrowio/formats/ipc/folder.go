package ipc

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"headrace/arrowio/storage"
)

// Hugging Face's save_to_disk lists a dataset's files in the first, and its splits in the second.
const stateName, splitsName = "state.json", "dataset_dict.json"

var (
	arrowName = regexp.MustCompile(`(?i)\.(arrows?|feather|ftr|ipc|arrow_file|stream)(\.(gz|zstd?|xz|bz2))?$`)
	// Hugging Face keeps the results of map and shuffle beside the data.
	cacheName = regexp.MustCompile(`^cache-[0-9a-f]{16}`)
)

// Wanted reports whether a file in a folder is one for DataFiles.
func Wanted(name string) bool {
	return name == stateName || name == splitsName || arrowName.MatchString(name) && !cacheName.MatchString(name)
}

// DataFiles returns a listing in which a saved Hugging Face dataset has exactly its own files.
func DataFiles(files []storage.File) ([]storage.File, error) {
	saved := map[string][]string{} // By folder.
	for _, f := range files {
		folder, name := filepath.Split(f.Path)
		if name != stateName && name != splitsName {
			continue
		}
		var described struct {
			Splits []string
			Files  []struct{ Filename string } `json:"_data_files"`
		}
		text := make([]byte, min(f.Size, 64<<20))
		if err := storage.ReadFile(context.Background(), f, text); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		}
		_ = json.Unmarshal(text, &described) // Other programs use these names too.
		if len(described.Splits) > 1 {
			return nil, fmt.Errorf("%s holds the splits %s, which should not be mixed. Give the folder of one, such as %s",
				folder, strings.Join(described.Splits, ", "), folder+described.Splits[0])
		}
		for _, listed := range described.Files {
			saved[folder] = append(saved[folder], listed.Filename)
		}
	}
	byPath := make(map[string]storage.File, len(files))
	for _, f := range files {
		byPath[f.Path] = f
	}
	var data []storage.File
	for _, f := range files {
		switch folder, name := filepath.Split(f.Path); {
		case name == stateName:
			for _, listed := range saved[folder] {
				file, ok := byPath[folder+listed]
				if !ok {
					return nil, fmt.Errorf("%s lists %s, which is missing. Copy or download the dataset again", f.Path, listed)
				}
				data = append(data, file)
			}
		case saved[folder] == nil && !slices.Contains([]string{splitsName, "dataset_info.json"}, name):
			data = append(data, f)
		}
	}
	if len(data) == 0 {
		return nil, fmt.Errorf("no Arrow file is beside %s. Check the path", files[0].Path)
	}
	return data, nil
}
